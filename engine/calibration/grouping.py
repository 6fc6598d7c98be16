"""Which records share a population.

One population for two cohorts would put their difference into the items, so by default each form
has its own. But where the responses chose the items, as in a multistage test, a population for
each path would count that choice twice. Such forms give themselves away: the score on the items
that two of them share all but tells which one an examinee took.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.blocks import ItemSets
from ogive.engine.errors import EngineError, FitWarning, TooLarge
from ogive.engine.responses import Responses

Labels = Sequence[str | None]

MIN_GROUP_RECORDS = 20  # a form with fewer has its own mean, and borrows its SD
MIN_FORM_RECORDS = 5
MAX_GROUPS = 60
LEAST_FIXED_SHARE = 0.5  # of a fixed form, unlike an adaptive test; see `fixed_share`

_LARGE_FORM_RECORDS = 50
_CORE_SHARE = 0.8  # of a form's records, who must all have an item for it to be a fixed part
_COMPARED_RECORDS = 1000  # of each form
# The chance that a record of the weaker form outscores one of the abler, on their common items.
# Between cohorts it is this low only if they lie some 2.5 SDs apart.
_ROUTED_OVERLAP = 0.05
_UNCLEAR_OVERLAP = 0.025, 0.12
_CHANCE_OVERLAP = 0.3  # over a small form's records: how far chance may have lowered its overlap


@dataclass(frozen=True, eq=False)
class Grouping:
    """The first `estimated` groups have their own population. One more may follow them all."""

    labels: tuple[str | None, ...]
    number: Indices  # (R,) each record's group
    estimated: int
    warnings: tuple[FitWarning, ...] = ()

    @classmethod
    def single(cls, records: int, warnings: tuple[FitWarning, ...] = ()) -> "Grouping":
        return cls((None,), np.zeros(records, np.intp), 1, warnings)

    @property
    def sizes(self) -> Indices:
        return np.bincount(self.number, minlength=len(self.labels))

    def take(self, records: Indices | Mask) -> "Grouping":
        return replace(self, number=self.number[records])


def find_groups(
    responses: Responses,
    groups: Labels | None = None,
    forms: Labels | None = None,
    equivalent_groups: bool = False,
) -> Grouping:
    """`groups` and `forms` have a label, or None, for each record."""
    for name, labels in (("group", groups), ("form", forms)):
        if labels is not None and len(labels) != len(responses):
            raise EngineError(
                f"There are {len(labels)} {name} labels for {len(responses)} records."
            )
    if groups is not None and equivalent_groups:
        raise EngineError(
            "equivalent_groups asks for one population, so it cannot be given together with groups."
        )
    if equivalent_groups or not len(responses) or (groups is forms is None and responses.is_matrix):
        return Grouping.single(len(responses))
    usable = responses.reached().lengths > 0
    return _by_form(responses, forms, usable) if groups is None else _by_label(groups, usable)


def fixed_share(responses: Responses, forms: Labels | None = None) -> float:
    """The share of responses that are to items which nearly all of a record's cohort had.

    It is 1 on fixed forms, and low in an adaptive, multistage or very sparse test.
    """
    number, lengths = find_groups(responses, forms=forms).number, responses.lengths
    members = [np.flatnonzero((number == at) & (lengths > 0)) for at in set(number[lengths > 0])]
    fixed = sum(_Form(responses, own).fixed_share * lengths[own].sum() for own in members)
    return float(fixed / lengths.sum()) if members else 1.0


def _by_label(groups: Labels, usable: Mask) -> Grouping:
    names, number = _numbered(groups)
    sizes = np.bincount(number[usable & (number >= 0)], minlength=len(names))
    large = sorted(np.flatnonzero(sizes >= MIN_GROUP_RECORDS).tolist(), key=names.__getitem__)
    if len(large) > MAX_GROUPS:
        raise TooLarge(
            f"The records fall into {len(large)} groups, but the limit is {MAX_GROUPS}. Choose "
            "fewer or broader groups."
        )
    found = _grouping([names[at] for at in large], _renumbered(number, large, len(names)), usable)
    # They are counted and not named, since the label of a small group can be a person's name.
    if small := np.count_nonzero((sizes > 0) & (sizes < MIN_GROUP_RECORDS)):
        message = (
            f"A group needs {MIN_GROUP_RECORDS} records to get its own mean and SD. Those with "
            f"fewer ({small:,} in all) were pooled with the records that are in no group."
        )
        return replace(found, warnings=(FitWarning("small_groups", None, message),))
    return found


def _by_form(responses: Responses, declared: Labels | None, usable: Mask) -> Grouping:
    """A declared form is known by its id, and any other by its items, reached or not."""
    names, number = _numbered(declared) if declared is not None else ([], np.full(len(usable), -1))
    undeclared = number < 0
    number[undeclared] = len(names) + ItemSets.from_responses(responses).number[undeclared]
    _, firsts, sizes = np.unique(number[usable], return_index=True, return_counts=True)
    are_many = np.count_nonzero(sizes >= MIN_FORM_RECORDS) > MAX_GROUPS
    fewest = _LARGE_FORM_RECORDS if are_many else MIN_FORM_RECORDS
    candidates = number[usable][np.sort(firsts[sizes >= fewest])].tolist()
    if not 2 <= len(candidates) <= MAX_GROUPS:
        return Grouping.single(len(responses))
    seen = {at: _Form(responses, np.flatnonzero(usable & (number == at))) for at in candidates}
    forms = {
        at: form
        for at, form in seen.items()
        # A few records with some of another form's items are that form's, with the same gaps.
        if form.fixed_share >= LEAST_FIXED_SHARE
        and (at < len(names) or form.is_large or not any(map(form.is_part_of, seen.values())))
    }
    if len(forms) < 2:
        return Grouping.single(len(responses))
    number = _renumbered(number, list(forms), number.max() + 1)
    strays = np.flatnonzero(undeclared & usable & (number < 0))
    if len(strays):
        number[strays] = _only_form(responses.take(strays), list(forms.values()))
    if (number[usable] < 0).mean() > 0.5:  # a very sparse design
        return Grouping.single(len(responses))

    overlap = _least_overlap(list(forms.values()))
    is_routed = overlap < _ROUTED_OVERLAP
    warnings = (_unclear(is_routed),) * (_UNCLEAR_OVERLAP[0] < overlap < _UNCLEAR_OVERLAP[1])
    if is_routed:
        return Grouping.single(len(responses), warnings)
    labels = [names[at] if at < len(names) else f"form {n}" for n, at in enumerate(forms, 1)]
    return replace(_grouping(labels, number, usable), warnings=warnings)


class _Form:
    """Some of a form's records, and their points on the items that nearly all of them have."""

    def __init__(self, responses: Responses, records: Indices) -> None:
        own = responses.take(records[:: 1 + len(records) // _COMPARED_RECORDS])
        counts = np.bincount(own.item, minlength=len(own.items))
        self.records, self.is_large = len(records), len(records) >= _LARGE_FORM_RECORDS
        self.items: Mask = counts > 0
        self.core: Mask = counts >= _CORE_SHARE * len(own)
        self.fixed_share = counts[self.core].sum() / counts.sum()
        own = own.without(~self.core.take(own.item))
        points = own.points
        self._points = np.zeros((len(own), np.count_nonzero(self.core)), points.dtype)
        if len(own.item) == self._points.size:  # no record has a gap
            self._points.ravel()[:] = points
        else:
            columns = (self.core.cumsum() - 1)[own.item]
            self._points[np.arange(len(own)).repeat(own.lengths), columns] = points

    def is_part_of(self, other: "_Form") -> bool:
        """Whether the other form has all of these items, and more."""
        return bool((other.items >= self.items).all() and (other.items > self.items).any())

    def overlap(self, other: "_Form") -> float:
        """Mann and Whitney's U as a share, on the smaller side; ties count a half."""
        ours, theirs = self._scores(other.core), np.sort(other._scores(self.core))
        beaten = theirs.searchsorted(ours, "left") + theirs.searchsorted(ours, "right")
        share = float(beaten.mean()) / (2 * len(theirs))
        return min(share, 1 - share)

    def _scores(self, items: Mask) -> Floats:
        return np.asarray(self._points[:, items[self.core]].sum(axis=1), float)


def _least_overlap(forms: Sequence[_Form]) -> float:
    """Two small forms can lie far apart by chance, so those are only set against the largest."""
    largest = max(forms, key=lambda form: form.records)
    return min(
        one.overlap(other)
        + _CHANCE_OVERLAP * max(1 / min(one.records, other.records) - 1 / _LARGE_FORM_RECORDS, 0)
        for one, other in combinations(forms, 2)
        if largest in (one, other) or (one.is_large and other.is_large)
    )


def _only_form(strays: Responses, forms: Sequence[_Form]) -> Indices:
    """For records with gaps, the one form that holds all their items, or else −1."""
    holds = np.array([strays.without(form.items[strays.item]).lengths == 0 for form in forms])
    return np.where(holds.sum(axis=0) == 1, holds.argmax(axis=0), -1)


def _unclear(is_routed: bool) -> FitWarning:
    verdict = (
        "The forms were treated as paths through one multistage test, with one population. If "
        "they were given to separate cohorts, name those as groups."
        if is_routed
        else (
            "The forms were treated as given to separate cohorts, each with its own population. "
            "If examinees were routed to them by their responses, set equivalent_groups."
        )
    )
    message = (
        "The examinees who took two of the forms differ greatly on the items that those forms "
        f"share. {verdict}"
    )
    return FitWarning("unclear_forms", None, message)


def _numbered(labels: Labels) -> tuple[list[str], Indices]:
    """The distinct labels, and each record's place among them: −1 for None, or a frame's NaN."""
    places: dict[Hashable, int] = {}
    number = [
        -1 if label is None or label != label else places.setdefault(label, len(places))
        for label in labels
    ]
    return list(map(str, places)), np.array(number, np.intp)


def _renumbered(number: Indices, kept: Sequence[int], count: int) -> Indices:
    places = np.full(count + 1, -1)
    places[list(kept)] = np.arange(len(kept))
    return places[number]


def _grouping(labels: Sequence[str], number: Indices, usable: Mask) -> Grouping:
    """The records at −1 make a last group, which follows the whole if it is small."""
    if not labels:
        return Grouping.single(len(number))
    others = np.count_nonzero(number[usable] < 0)
    return Grouping(
        (*labels, None) if others else tuple(labels),
        np.where(number < 0, len(labels) if others else 0, number),
        len(labels) + int(others >= MIN_GROUP_RECORDS),
    )
