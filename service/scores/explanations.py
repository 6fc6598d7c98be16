"""What `include` adds to scores. All but the domains are taken at the EAP."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from ogive.engine import Responses
from ogive.engine.arrays import Floats
from ogive.engine.scoring.assessment import Assessor
from ogive.engine.scoring.influence import theta_without
from ogive.engine.scoring.luck import luck
from ogive.engine.scoring.person_fit import lz_star
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.reporting import Scale
from ogive.service.banks.catalogue import Catalogue
from ogive.service.scores.numbers import estimates, listed
from ogive.service.scores.schemas import ItemContribution, Luck, Part, PersonFit

DECIMALS = 4


class Explainer:
    def __init__(
        self, assessor: Assessor, catalogue: Catalogue, responses: Responses, theta: Floats
    ) -> None:
        self._assessor, self._items = assessor, catalogue.items
        self._responses, self._theta = responses, theta

    def add(
        self, scores: list[Any], parts: Collection[Part], method: str, scale: Scale | None
    ) -> None:
        makers: dict[Part, Any] = {
            "domains": lambda: self._domains(method, scale),
            "luck": self._luck,
            "person_fit": self._person_fit,
            "items": self._contributions,
        }
        for part, make in makers.items():
            if part in parts:
                for score, explanation in zip(scores, make(), strict=True):
                    score[part] = explanation

    @cached_property
    def _points(self) -> Pointwise:
        return self._assessor.pointwise(self._responses)

    def _domains(self, method: str, scale: Scale | None) -> list[list[dict[str, Any]]]:
        members = defaultdict(list)
        for item in self._items:
            if item.domain is not None:
                members[item.domain].append(item.id)
        domains: list[list[dict[str, Any]]] = [[] for _ in self._theta]
        for domain, ids in sorted(members.items()):
            found = self._assessor.estimate(self._responses.only(ids), method)
            for listing, estimate in zip(domains, estimates(found, scale), strict=True):
                if estimate["items_scored"]:
                    listing.append({"domain": domain} | estimate)
        return domains

    def _luck(self) -> list[Luck | None]:
        averaged = self._assessor.pointwise(self._responses, averaged=True)
        points, expected = (listed(x, DECIMALS) for x in luck(self._points, averaged, self._theta))
        return [
            None if empty else {"raw_points": given, "expected_raw_score": fair}
            for empty, given, fair in zip(np.isnan(self._theta), points, expected, strict=True)
        ]

    def _person_fit(self) -> list[PersonFit]:
        statistic = lz_star(self._points, self._theta)
        pairs = zip(listed(statistic, DECIMALS), listed(ndtr(statistic), DECIMALS), strict=True)
        return [{"lz_star": value, "p_value": chance} for value, chance in pairs]

    def _contributions(self) -> list[list[ItemContribution]]:
        points, responses = self._points, self._responses
        without = theta_without(self._assessor.scorer, responses, points.entries)
        contributions: list[list[ItemContribution]] = [[] for _ in self._theta]
        for record, slot, count, right, chance, shift in zip(
            points.record.tolist(),
            responses.item[points.entries].tolist(),
            responses.scheduled[points.entries].tolist(),
            points.right.tolist(),
            listed(np.exp(points.at(self._theta).logs[1]), DECIMALS),
            listed(self._theta[points.record] - without, DECIMALS),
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
