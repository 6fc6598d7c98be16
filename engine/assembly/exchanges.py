"""Making forms parallel, by exchanging items within a stratum.

Each item has a row of M figures, such as its information at some abilities. A form's are their
sum. The search lowers Σ_f |figures_f − target|² by the best exchange, between two forms or between
a form and the pool. Where no one exchange helps, it tries sets of two, four and eight, which can
cancel all but a little of each other. As in a lattice sieve, it finds those by pairing the best
sets of half the size. Where they fail too, it shakes the forms and starts again.

Integer programs prove their answers, but take many seconds to come as close as this does at once.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.assembly.specification import Constraints

Tick = Callable[[], object]
Partners = Sequence[tuple[int, int | None]]  # a form, and another form or else the pool

_AIM = 0.8  # of the tolerance, so that forms agree between the chosen abilities too
_KEPT = 400  # sets of exchanges, at each doubling
_DOUBLINGS = 3
_HEADWAY = 0.9  # a round that leaves more of the loss than this calls for larger sets
_TRIED = 20
_STARTS = 8
_FLOOR = 0.3  # of the tolerance: a spread below this is not worth magnifying
_GAIN = 1e-12


class _Moves(NamedTuple):
    """Exchanges that keep every constraint. With a `partner`, that form makes the opposite one."""

    form: int
    partner: int | None
    items: Indices  # (moves, 2): the one that leaves the form, and the one that joins it
    changes: Floats  # (moves, M) in the form's figures
    excess: Floats  # (M,) that a change should cancel

    def made(self, forms: Mask, items: Indices) -> Mask:
        after = forms.copy()
        for form in {self.form, self.form if self.partner is None else self.partner}:
            after[form, items] = ~after[form, items]
        return after


def make_parallel(
    constraints: Constraints, forms: Mask, figures: Floats, target: Floats, tick: Tick
) -> Mask:
    """Exchange items until the (F, I) forms' sums of (I, M) `figures` agree within tolerance.

    Returns the best forms that were found, even if they miss the tolerance.
    """
    # A target that is only the forms' own mean need not be met, so long as they agree.
    to_match, tolerance = target[None][: len(constraints.existing)], constraints.asked.tolerance

    def difference(forms: Mask) -> float:
        return float(np.ptp(np.vstack([forms @ figures, to_match]), axis=0).max())

    def is_done(forms: Mask) -> bool:
        tick()
        return difference(forms) <= _AIM * tolerance

    # Where items differ little, only many exchanges together can close a gap, and each alone would
    # cost more elsewhere. So the search starts in units of the items' own spread.
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(figures[forms.any(axis=0)].T, ddof=0)))
    whitening = axes / np.sqrt(variances.clip(0) + (_FLOOR * tolerance) ** 2)
    between: Partners = list(combinations(range(len(forms)), 2))
    every: Partners = [*between, *((form, None) for form in range(len(forms)))]
    # Exchanges between forms cost no information, and are all that it takes to near their mean.
    rough = _Search(
        constraints, every if len(to_match) else between, figures @ whitening, target @ whitening
    )
    fine = _Search(constraints, every, figures, target)
    rng, best = np.random.default_rng(0), forms
    for _ in range(_STARTS):
        forms = fine.descend(rough.descend(forms, 1, is_done), _DOUBLINGS, is_done)
        best = min(best, forms, key=difference)
        if difference(best) <= tolerance:
            break
        forms = fine.shaken(best, rng)
    return best


class _Search:
    def __init__(
        self, constraints: Constraints, partners: Partners, figures: Floats, target: Floats
    ) -> None:
        self._constraints, self._partners = constraints, partners
        self._figures, self._target = figures, target

    def descend(self, forms: Mask, most_doublings: int, is_done: Callable[[Mask], bool]) -> Mask:
        doublings = 0
        while doublings <= most_doublings:
            before = self._loss(forms)
            for form, partner in self._partners:
                if is_done(forms):
                    return forms
                forms = self._exchanged(forms, self._moves(forms, form, partner), doublings)
            # Single exchanges go on while they help at all, since they cost so little.
            if self._loss(forms) >= before * (_HEADWAY if doublings else 1):
                doublings += 1
        return forms

    def _loss(self, forms: Mask) -> float:
        return float(np.square(forms @ self._figures - self._target).sum())

    def _exchanged(self, forms: Mask, moves: _Moves, doublings: int) -> Mask:
        """After the best set of 2 ** doublings exchanges that can be found, if it helps."""
        # Each carries its share of the excess, so a set's sum is the excess that it would leave.
        left, items = _shortest(moves.changes + moves.excess / 2**doublings, moves.items)
        for _ in range(doublings):
            left, items = _paired(left, items)
        helps = np.square(left[:_TRIED]).sum(axis=1) < moves.excess @ moves.excess - _GAIN
        for exchanged in items[:_TRIED][helps]:
            after = moves.made(forms, exchanged)
            if self._constraints.keeps_apart(after):  # as each exchange does alone
                return after
        return forms

    def shaken(self, forms: Mask, rng: np.random.Generator) -> Mask:
        for form, partner in self._partners:
            if len((moves := self._moves(forms, form, partner)).items):
                forms = moves.made(forms, rng.choice(moves.items))
        return forms

    def _moves(self, forms: Mask, form: int, partner: int | None) -> _Moves:
        rules, own = self._constraints, forms[form]
        excess = own @ self._figures - self._target
        if partner is None:
            leaving, joining = np.flatnonzero(own & ~rules.is_anchor), np.flatnonzero(~own)
        else:
            theirs = forms[partner]
            leaving, joining = np.flatnonzero(own & ~theirs), np.flatnonzero(theirs & ~own)
            excess = (excess - (theirs @ self._figures - self._target)) / 2
        out, into = np.nonzero(rules.strata[leaving, None] == rules.strata[joining])
        leaves, joins = leaving[out], joining[into]
        allowed = self._allows(forms, form, partner, leaves, joins)
        if partner is not None:
            allowed &= self._allows(forms, partner, form, joins, leaves)
        leaves, joins = leaves[allowed], joins[allowed]
        changes = self._figures[joins] - self._figures[leaves]
        return _Moves(form, partner, np.column_stack([leaves, joins]), changes, excess)

    def _allows(
        self, forms: Mask, form: int, partner: int | None, leaves: Indices, joins: Indices
    ) -> Mask:
        rules = self._constraints
        items, enemies = np.vstack([rules.enemies, rules.enemies[:, ::-1]]).T
        present = forms[form, enemies]
        count = np.bincount(items[present], minlength=forms.shape[1])
        only = np.zeros_like(count)  # an item's enemy on the form, if it has just one
        only[items[present]] = enemies[present]
        allowed: Mask = (count[joins] == 0) | ((count[joins] == 1) & (only[joins] == leaves))
        at_the_limit = rules.overlaps(forms)[form] >= rules.asked.max_overlap
        for at, other in enumerate([*forms, *rules.existing]):
            if at_the_limit[at] and at not in (form, partner):
                allowed &= other[leaves] | ~other[joins]
        return allowed


def _shortest(vectors: Floats, items: Indices) -> tuple[Floats, Indices]:
    kept = _least(np.einsum("ij,ij->i", vectors, vectors))
    return vectors[kept], items[kept]


def _paired(vectors: Floats, items: Indices) -> tuple[Floats, Indices]:
    """The shortest sums of two vectors whose sets have no item in common, shortest first."""
    distinct, columns = np.unique(items, return_inverse=True)
    holds = np.zeros((len(items), len(distinct)), np.float32)
    np.put_along_axis(holds, columns, 1, axis=1)
    products = vectors @ vectors.T
    sizes = products.diagonal()
    first, second = np.nonzero(np.triu(holds @ holds.T == 0))
    kept = _least(sizes[first] + sizes[second] + 2 * products[first, second], 2 * _KEPT)
    joined = np.sort(np.hstack([items[first[kept]], items[second[kept]]]), axis=1)
    # One set can be paired up in several ways.
    salts = np.random.default_rng(0).integers(2**62, size=joined.shape[1])
    own = np.sort(np.unique(joined @ salts, return_index=True)[1])[:_KEPT]
    return vectors[first[kept[own]]] + vectors[second[kept[own]]], joined[own]


def _least(values: Floats, count: int = _KEPT) -> Indices:
    """Return the positions of the least values, rising. Ties go by position on every machine."""
    bound = np.partition(values, count)[count] if len(values) > count else np.inf
    near = np.flatnonzero(values <= bound)
    return near[values[near].argsort(kind="stable")[:count]]
