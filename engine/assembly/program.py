"""Choosing items by mixed-integer programming, on HiGHS.

x_fi is 1 if form f has item i. For every form f, and every other form g:

    Σ_(i in stratum d) x_fi + s_fd = quota_d      s is a shortfall, and is usually held at 0
    x_fi + x_fj ≤ 1                               for enemies i and j
    Σ_i y_fgi ≤ max_overlap,  y_fgi ≥ x_fi + x_gi − 1      over the items that are not anchors

One form beside given ones needs no y, and is solved at once. So forms are filled in turn, and
together only if that fails. A search is bounded by its nodes, so the clock never decides a result.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.assembly.specification import CannotAssemble, Constraints
from ogive.engine.errors import EngineError
from ogive.engine.pool import Shortfall

Clock = Callable[[], float]  # gives the seconds that are left, or raises if there are none

_NODES = 200
_GAP = 1e-4
_OPTIMAL = 0


def best_forms(constraints: Constraints, worth: Floats, clock: Clock) -> Mask:
    """Choose (F, I) forms that meet the constraints, each with the most `worth` left to it."""
    forms = np.zeros((constraints.asked.forms, len(worth)), bool)
    if not _fill_in_turn(constraints, forms, worth, clock):
        forms = _fill_together(constraints, clock)
        _fill_in_turn(constraints, forms, worth, clock)
    return forms


def _fill_in_turn(constraints: Constraints, forms: Mask, worth: Floats, clock: Clock) -> bool:
    for at in range(len(forms)):
        others = np.vstack([np.delete(forms, at, axis=0), constraints.existing])
        if (found := _solve(constraints, 1, others, worth, clock)) is None:
            return False
        forms[at] = found[0][0]
    return True


def _fill_together(constraints: Constraints, clock: Clock) -> Mask:
    found = _solve(constraints, constraints.asked.forms, constraints.existing, None, clock)
    if found is None:
        raise EngineError("The search found no forms. Ask for fewer, or allow more overlap.")
    forms, is_proven = found
    short = np.sum([constraints.quotas - constraints.count(form) for form in forms], axis=0)
    if not short.any():
        return forms
    overlap = constraints.asked.max_overlap
    rule, kept = "max_overlap", f"the overlap at most {overlap}"
    if len(constraints.enemies):
        rule, kept = "enemies", f"enemies apart and {kept}"
    raise CannotAssemble(
        [
            Shortfall(
                rule,
                int(short[stratum]),
                f"{constraints.name(stratum)} is {short[stratum]} short over all the forms, with "
                f"{kept}{'' if is_proven else ', in the best that the search found'}. Add items, "
                "allow more overlap, or ask for fewer forms.",
            )
            for stratum in np.flatnonzero(short).tolist()
        ]
    )


def _solve(
    constraints: Constraints, count: int, others: Mask, worth: Floats | None, clock: Clock
) -> tuple[Mask, bool] | None:
    """`count` forms beside the `others`, and whether they are proven best.

    With no `worth`, the quotas may fall short, and do so by as little as can be.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp  # kept out of start-up

    items, strata = len(constraints.strata), len(constraints.quotas)
    overlap, free, enemies = (
        constraints.asked.max_overlap,
        ~constraints.is_anchor,
        constraints.enemies,
    )
    pairs = np.array(list(combinations(range(count), 2)), np.intp).reshape(-1, 2)
    # With no overlap, each item is on one form at most. That is far tighter, and needs no y.
    sharing = _incidence(pairs, count) if overlap else np.ones((1, count))
    shared = len(pairs) * items if overlap else 0
    each, itself = sparse.eye(count), sparse.diags(free * 1.0)

    def rows(x: Any, low: Any, high: Any, s: Any = None, y: Any = None) -> LinearConstraint:
        parts = zip((x, s, y), (count * items, count * strata, shared), strict=True)
        blocks: Any = [sparse.coo_array((x.shape[0], n)) if m is None else m for m, n in parts]
        return LinearConstraint(sparse.hstack(blocks), low, high)

    quotas, by_stratum = (
        np.tile(constraints.quotas, count),
        _incidence(constraints.strata[:, None], strata).T,
    )
    rules = [
        rows(sparse.kron(each, by_stratum), quotas, quotas, s=sparse.eye(count * strata)),
        rows(sparse.kron(each, _incidence(enemies, items)), 0, 1),
        rows(sparse.kron(each, (others & free) * 1.0), 0, overlap),
    ]
    if count > 1:
        minus_y = -sparse.eye(shared) if shared else None
        rules.append(rows(sparse.kron(sharing, itself), -np.inf, 1, y=minus_y))
    if shared:
        sums = sparse.kron(sparse.eye(len(pairs)), np.ones((1, items)))
        rules.append(rows(sparse.coo_array((len(pairs), count * items)), 0, overlap, y=sums))

    def columns(x: Any, s: float, y: float) -> Floats:
        own = np.tile(np.broadcast_to(x, items), count)
        return np.concatenate([own, np.full(count * strata, s), np.full(shared, y)], dtype=float)

    result = milp(
        columns(0, 1, 0) if worth is None else columns(-worth, 0, 0),
        integrality=columns(1, 1, 0).astype(np.intp),
        bounds=Bounds(columns(~free, 0, 0), columns(1, np.inf if worth is None else 0, 1)),
        constraints=rules,
        # Presolve finds nothing to remove here, and takes seconds over a row of thousands of items.
        options={
            "presolve": False,
            "node_limit": _NODES,
            "mip_rel_gap": _GAP,
            "time_limit": clock(),
        },
    )
    clock()  # what a search had when its time ran out could differ from run to run
    if result.x is None:
        return None
    return result.x[: count * items].reshape(count, items) > 0.5, result.status == _OPTIMAL


def _incidence(members: Indices, width: int) -> Any:
    """A sparse row for each row of `members`, with ones in the columns that it lists."""
    row = np.arange(len(members)).repeat(members.shape[1])
    return sparse.coo_array((np.ones(len(row)), (row, members.ravel())), (len(members), width))
