"""What `include` adds to scores. All but the domains are taken at the EAP."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from scipy.special import ndtr

from ogive.engine import Responses, Scorer
from ogive.engine.arrays import Floats
from ogive.engine.scoring.domains import domain_scores
from ogive.engine.scoring.influence import theta_without
from ogive.engine.scoring.luck import luck
from ogive.engine.scoring.person_fit import lz_star
from ogive.engine.scoring.reporting import Scale
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.scoring.numbers import estimate, listed
from ogive.service.domain.scoring.schemas import ItemContribution, Luck, Part, PersonFit, Score

DECIMALS = 4
NO_DOMAIN = "(no domain)"


class Explainer:
    def __init__(self, scorer: Scorer, catalogue: Catalogue, scale: Scale | None) -> None:
        self._scorer, self._items, self._scale = scorer, catalogue.items, scale
        named = [item.domain or NO_DOMAIN for item in self._items]
        self._names = sorted(set(named), key=lambda name: (name == NO_DOMAIN, name))
        places = {name: place for place, name in enumerate(self._names)}
        self._domain = np.array([places[name] for name in named])

    def add(
        self, scores: list[Any], parts: Collection[Part], responses: Responses, theta: Floats
    ) -> None:
        """`theta` is that of the scores, before rounding."""
        at_the_eap: dict[Part, Callable[[Responses, Floats], list[Any]]] = {
            "luck": self._luck,
            "person_fit": self._person_fit,
            "items": self._contributions,
        }
        start = 0
        for chunk in responses.chunks():
            span = slice(start, start := start + len(chunk))
            these, is_eap = scores[span], scores[0]["method"] == "eap"
            found = {"domains": self._domains(chunk, these)} if "domains" in parts else {}
            if others := [part for part in at_the_eap if part in parts]:
                eap = theta[span] if is_eap else self._scorer.score(chunk).theta
                found |= {part: at_the_eap[part](chunk, eap) for part in others}
            for part, explanations in found.items():
                for score, explanation in zip(these, explanations, strict=True):
                    score[part] = explanation

    def _domains(self, responses: Responses, scores: list[Score]) -> list[Any]:
        """Items with no domain are listed too, or the domains could not agree with the total."""
        total = np.array([score["theta"] for score in scores], float)
        found = domain_scores(self._scorer, responses, self._domain, total, scores[0]["method"])
        domains: list[list[dict[str, Any]]] = [[] for _ in scores]
        columns = (
            found.record,
            found.domain,
            found.theta,
            found.se,
            found.items_scored,
            found.raw_score,
        )
        for record, place, theta, se, items, right in zip(
            *(c.tolist() for c in columns), strict=True
        ):
            if domains[record] or self._names[place] != NO_DOMAIN:
                figures = estimate(theta, se, items, right, self._scale)
                domains[record].append({"domain": self._names[place]} | figures)
        return domains

    def _luck(self, responses: Responses, eap: Floats) -> list[Luck | None]:
        drawn, averaged = (self._scorer.pointwise(responses, averaged=mix) for mix in (False, True))
        points, expected = (listed(column, DECIMALS) for column in luck(drawn, averaged, eap))
        return [
            None if empty else {"raw_points": given, "expected_raw_score": fair}
            for empty, given, fair in zip(np.isnan(eap), points, expected, strict=True)
        ]

    def _person_fit(self, responses: Responses, eap: Floats) -> list[PersonFit]:
        statistic = lz_star(self._scorer.pointwise(responses), eap)
        pairs = zip(listed(statistic, DECIMALS), listed(ndtr(statistic), DECIMALS), strict=True)
        return [{"lz_star": value, "p_value": chance} for value, chance in pairs]

    def _contributions(self, responses: Responses, eap: Floats) -> list[list[ItemContribution]]:
        points = self._scorer.pointwise(responses)
        without = theta_without(self._scorer, responses, points.entries)
        contributions: list[list[ItemContribution]] = [[] for _ in eap]
        for record, slot, count, earned, expected, shift in zip(
            points.record.tolist(),
            responses.item[points.entries].tolist(),
            responses.scheduled[points.entries].tolist(),
            points.points.astype(int).tolist(),
            listed(points.expected(eap), DECIMALS),
            listed(eap[points.record] - without, DECIMALS),
            strict=True,
        ):
            item = self._items[slot]
            found: ItemContribution = {
                "item_id": item.id,
                "scheduled_options": count or None,
                "correct": earned == item.max_score,
                "probability": expected,
                "contribution": shift,
            }
            if item.max_score > 1:
                found["probability"] = round(expected / item.max_score, DECIMALS)
                found["score"], found["expected_score"] = earned, expected
            contributions[record].append(found)
        return contributions
