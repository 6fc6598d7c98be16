"""Sections of a test that must each be passed, whatever the total.

A minimum is kept as a θ, and carries to any set of items by true-score equating: a sitting needs
the points that are expected at that θ on its own items of the section. DOMC items are averaged over
their counts, so everyone on one form needs the same raw score.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Mask
from ogive.engine.items import Item
from ogive.engine.parameters import Parameters
from ogive.engine.points import exact, parts_of
from ogive.engine.responses import Outcome, Responses
from ogive.engine.scoring.assessment import Assessor
from ogive.engine.scoring.characteristic import EXTREME_ADJUSTMENT
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.raw_scores import possible_scores
from ogive.engine.scoring.reporting import Scale
from ogive.engine.scoring.scorer import NUMBER_CORRECT

_REMEMBERED = 2048  # sets of items


@dataclass(frozen=True)
class Section:
    """Some items, and the θ that each cut needs on them. That never falls, and is −∞ for none."""

    name: str
    item_ids: frozenset[str]
    thetas: tuple[float, ...]
    excluded: frozenset[str] = frozenset()  # its other items, which no longer count

    def can_be_judged(self, counted: int, item_ids: Iterable[str]) -> bool:
        """Whether a test has some of the section, and has not lost most of that to exclusions."""
        return counted >= max(len(self.excluded.intersection(item_ids)), 1)


class Requirement(NamedTuple):
    """What a section takes on one set of its items."""

    items: int
    max_score: float
    needed: tuple[float, ...]  # the least raw score for each cut


class SectionResult(NamedTuple):
    """One record's points in a section, and what it needed."""

    raw_score: float
    items: int
    max_score: float
    needed: tuple[float, ...]

    @property
    def cuts_met(self) -> int:
        """How many cuts, from the lowest, this section allows."""
        return sum(self.raw_score >= needed for needed in self.needed)


def place(section: Parameters, raw_score: float) -> tuple[float, float]:
    """Find a minimum's θ as a raw cut's is found, and the least score that meets it here."""
    conversion = Conversion(section, "tcc", Scale())
    conversion.is_exact = True  # a minimum counts points, wherever the DOMC keys fell
    found = conversion.place(raw_score)
    return found.score, found.raw_score


def missing_sections(sections: Sequence[Section], item_ids: Sequence[str]) -> list[str]:
    """Name the sections that a test cannot judge. Its `item_ids` include any excluded ones."""
    return [
        section.name
        for section in sections
        if not section.can_be_judged(len(section.item_ids.intersection(item_ids)), item_ids)
    ]


def true_thresholds(thresholds: Floats, sections: Sequence[Section]) -> Floats:
    """Return the least true θ that satisfies each cut and all its minimums."""
    return np.asarray(np.vstack([thresholds, *(each.thetas for each in sections)]).max(axis=0))


class Minimums:
    """Judges responses to `items` in each section. Threads may share one."""

    def __init__(
        self, sections: Sequence[Section], parameters: Parameters, items: Sequence[Item]
    ) -> None:
        self.sections = sections
        self._judges = [_Judge(each, parameters.only(each.item_ids), items) for each in sections]

    def on_all_items(self) -> list[Requirement]:
        """Work out what each section takes on a form that has all the items."""
        return [judge.requirement(judge.whole.item.tobytes()) for judge in self._judges]

    def results(self, responses: Responses) -> list[tuple[SectionResult, ...]]:
        """Return each record's result in each section."""
        return list(zip(*(judge.results(responses) for judge in self._judges), strict=True))

    def met(self, responses: Responses) -> Mask:
        """Tell whether each record meets all the minimums of each cut: (cuts, R).

        A section of which a record has no item needs nothing here.
        """
        allowed = [min(each.cuts_met for each in own) for own in self.results(responses)]
        return np.arange(len(self.sections[0].thetas))[:, None] < np.array(allowed, np.intp)

    def chances(self, responses: Responses, method: str) -> Floats:
        """Return the probability that each record truly meets each cut's minimums: (R, cuts).

        A minimum is set because a section's ability may differ from the rest. So each section has a
        posterior from its own responses alone, and they are taken to be independent.
        """
        return np.asarray(np.prod([j.chances(responses, method) for j in self._judges], axis=0))


class _Judge:
    """One section. `parameters` has only its items."""

    def __init__(self, section: Section, parameters: Parameters, items: Sequence[Item]) -> None:
        self._thetas = np.array(section.thetas)
        self._applies = self._thetas > -inf
        self._assessor = Assessor(parameters, items, self._thetas[self._applies])
        known = {item.id for item in parameters.items}
        self._is_outside = np.array([item.id not in known for item in items])
        own = np.flatnonzero(~self._is_outside).astype(np.uint16)
        unanswered = np.zeros(len(own), np.uint8), np.full(len(own), Outcome.OMITTED, np.uint8)
        self.whole = Responses(self._assessor.items, np.array([0, len(own)]), own, *unanswered)
        self.requirement = lru_cache(_REMEMBERED)(self._requirement)

    def results(self, responses: Responses) -> list[SectionResult]:
        own = self._within(responses)
        raw_scores = np.bincount(own.record, own.points, len(own))
        spans = zip(raw_scores.tolist(), pairwise(own.offsets.tolist()), strict=True)
        return [
            SectionResult(exact(raw_score), *self.requirement(own.item[start:end].tobytes()))
            for raw_score, (start, end) in spans
        ]

    def chances(self, responses: Responses, method: str) -> Floats:
        own, found = self._within(responses), np.ones((len(responses), len(self._thetas)))
        if len(given := np.flatnonzero(own.lengths)):
            posterior = "summed_eap" if method in NUMBER_CORRECT else "eap"
            assessed = self._assessor.assess(own.take(given), posterior)
            found[np.ix_(given, self._applies)] = [each.above for each in assessed]
        return found.clip(0, 1)

    def _within(self, responses: Responses) -> Responses:
        return responses.without(self._is_outside[responses.item])

    @cached_property
    def _expected(self) -> Floats:
        """The points expected of each item at each cut's minimum: (cuts, items)."""
        found = np.zeros((len(self._thetas), len(self._is_outside)))
        points = self._assessor.pointwise(self.whole, averaged=True)
        for cut in np.flatnonzero(self._applies):
            found[cut, self.whole.item] = points.expected(self._thetas[[cut]])
        return found

    def _requirement(self, positions: bytes) -> Requirement:
        if not len(given := np.frombuffer(positions, np.uint16)):
            return Requirement(0, 0, (0,) * len(self._thetas))
        possible = possible_scores(self._assessor.items[at] for at in given)
        expected = self._expected[:, given].sum(axis=1)
        # As under tcc, no points at all count as a little more. Otherwise a few items that are far
        # too hard for the standard, as an able examinee's adaptive ones are, would need a point.
        expected[expected <= EXTREME_ADJUSTMENT / parts_of(possible.tolist())] = 0
        needed = possible.take(possible.searchsorted(expected), mode="clip")
        return Requirement(len(given), exact(possible[-1]), tuple(map(exact, needed.tolist())))
