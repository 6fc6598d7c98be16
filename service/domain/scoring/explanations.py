"""What `include` adds to scores. It explains the score that is shown, by its own method."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from scipy.special import ndtr

from ogive.engine import Responses, Scorer
from ogive.engine.arrays import Floats
from ogive.engine.points import exact
from ogive.engine.scoring.domains import domain_scores
from ogive.engine.scoring.influence import contributions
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
        """Add the `parts` to each score. `theta` is that of the scores, before rounding."""
        explainers: dict[Part, Callable[[Responses, Floats, list[Score]], list[Any]]] = {
            "domains": self._domains,
            "luck": self._luck,
            "person_fit": self._person_fit,
            "items": self._contributions,
        }
        start = 0
        for chunk in responses.chunks():
            span = slice(start, start := start + len(chunk))
            for part in (part for part in explainers if part in parts):
                explanations = explainers[part](chunk, theta[span], scores[span])
                for score, explanation in zip(scores[span], explanations, strict=True):
                    score[part] = explanation

    def _domains(self, responses: Responses, theta: Floats, scores: list[Score]) -> list[Any]:
        """Score each domain. Items with none are listed too, so that the parts make the total."""
        found = domain_scores(self._scorer, responses, self._domain, theta, scores[0]["method"])
        domains: list[list[dict[str, Any]]] = [[] for _ in scores]
        columns = (
            found.record,
            found.domain,
            found.theta,
            found.se,
            found.items_scored,
            found.raw_score,
        )
        for record, place, own, se, items, right in zip(
            *(c.tolist() for c in columns), strict=True
        ):
            if domains[record] or self._names[place] != NO_DOMAIN:
                figures = estimate(own, se, items, right, self._scale)
                domains[record].append({"domain": self._names[place]} | figures)
        return domains

    def _luck(self, responses: Responses, theta: Floats, scores: list[Score]) -> list[Luck | None]:
        theta, _ = self._finite(responses, theta, scores)
        drawn, averaged = (self._scorer.pointwise(responses, averaged=mix) for mix in (False, True))
        points, expected = (listed(column, DECIMALS) for column in luck(drawn, averaged, theta))
        return [
            None if empty else {"raw_points": given, "expected_raw_score": fair}
            for empty, given, fair in zip(np.isnan(theta), points, expected, strict=True)
        ]

    def _person_fit(
        self, responses: Responses, theta: Floats, scores: list[Score]
    ) -> list[PersonFit]:
        """Work out lz*. It judges the pattern and not the score, so it is taken at the EAP."""
        eap = theta if scores[0]["method"] == "eap" else self._scorer.score(responses).theta
        statistic = lz_star(self._scorer.pointwise(responses), eap)
        pairs = zip(listed(statistic, DECIMALS), listed(ndtr(statistic), DECIMALS), strict=True)
        return [{"lz_star": value, "p_value": chance} for value, chance in pairs]

    def _contributions(
        self, responses: Responses, theta: Floats, scores: list[Score]
    ) -> list[list[ItemContribution]]:
        points = self._scorer.pointwise(responses)
        theta, method = self._finite(responses, theta, scores)
        se = np.array([score["se"] for score in scores], float)
        shifts = contributions(self._scorer, responses, points, theta, se, method)
        by_record: list[list[ItemContribution]] = [[] for _ in scores]
        for record, slot, count, earned, expected, shift in zip(
            points.record.tolist(),
            responses.item[points.entries].tolist(),
            responses.scheduled[points.entries].tolist(),
            points.points.tolist(),
            listed(points.expected(theta), DECIMALS),
            listed(shifts, DECIMALS),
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
            if item.has_points:
                found["probability"] = round(expected / item.max_score, DECIMALS)
                found["score"], found["expected_score"] = exact(earned), expected
            by_record[record].append(found)
        return by_record

    def _finite(
        self, responses: Responses, theta: Floats, scores: list[Score]
    ) -> tuple[Floats, str]:
        """The scores' θ and method, but the EAP for `ml`, which many patterns have no θ under."""
        method = scores[0]["method"]
        return (self._scorer.score(responses).theta, "eap") if method == "ml" else (theta, method)
