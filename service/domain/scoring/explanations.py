"""What `include` adds to scores. All but the domains are taken at the EAP."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from scipy.special import ndtr

from ogive.engine import Responses, Scorer
from ogive.engine.arrays import Floats
from ogive.engine.scoring.influence import theta_without
from ogive.engine.scoring.luck import luck
from ogive.engine.scoring.person_fit import lz_star
from ogive.engine.scoring.reporting import Scale
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.scoring.numbers import estimate, listed
from ogive.service.domain.scoring.schemas import ItemContribution, Luck, Part, PersonFit

DECIMALS = 4


class Explainer:
    def __init__(self, scorer: Scorer, catalogue: Catalogue, scale: Scale | None) -> None:
        self._scorer, self._items, self._scale = scorer, catalogue.items, scale
        # By slot, the place of its domain among the sorted names. Items with none come first.
        names, self._domain = np.unique(
            [item.domain or "" for item in self._items], return_inverse=True
        )
        self._names: list[str] = names.tolist()

    def add(
        self, scores: list[Any], parts: Collection[Part], responses: Responses, eap: Floats
    ) -> None:
        makers: dict[Part, Callable[[Responses, Floats], list[Any]]] = {
            "domains": lambda chunk, _: self._domains(chunk, scores[0]["method"]),
            "luck": self._luck,
            "person_fit": self._person_fit,
            "items": self._contributions,
        }
        start = 0
        for chunk in responses.chunks():
            these = slice(start, start := start + len(chunk))
            for part in filter(parts.__contains__, makers):
                for score, explanation in zip(
                    scores[these], makers[part](chunk, eap[these]), strict=True
                ):
                    score[part] = explanation

    def _domains(self, responses: Responses, method: str) -> list[list[dict[str, Any]]]:
        domains: list[list[dict[str, Any]]] = [[] for _ in range(len(responses))]
        places = self._domain[responses.item]
        for place in np.unique(places).tolist():
            if not (domain := self._names[place]):
                continue
            found = self._scorer.score(responses.without(places != place), method)
            columns = found.theta, found.se, found.items_scored, found.raw_score
            for listing, theta, se, items, right in zip(
                domains, *(c.tolist() for c in columns), strict=True
            ):
                if items:
                    listing.append(
                        {"domain": domain} | estimate(theta, se, items, right, self._scale)
                    )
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
        for record, slot, count, right, chance, shift in zip(
            points.record.tolist(),
            responses.item[points.entries].tolist(),
            responses.scheduled[points.entries].tolist(),
            points.right.tolist(),
            listed(points.chances(eap), DECIMALS),
            listed(eap[points.record] - without, DECIMALS),
            strict=True,
        ):
            contributions[record].append(
                {
                    "item_id": self._items[slot].id,
                    "scheduled_options": count or None,
                    "correct": right,
                    "probability": chance,
                    "contribution": shift,
                }
            )
        return contributions
