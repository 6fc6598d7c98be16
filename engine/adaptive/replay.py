"""Whether an adaptive form could have given a sitting, found by choosing its items again."""

from typing import Literal

import numpy as np

from ogive.engine.adaptive import draws
from ogive.engine.adaptive.form import AdaptiveForm, Lot
from ogive.engine.adaptive.stopping import GOES_ON
from ogive.engine.arrays import Indices
from ogive.engine.responses import Outcome, Responses

Fault = Literal["items", "schedule", "length"]


def fault(form: AdaptiveForm, sitting: Responses, shown: Indices, lot: Lot) -> Fault | None:
    """Say how a sitting departs from the form, if it does. Ending early is no departure.

    `shown` lists its entries in the order given. A wrong order only makes the check slower, since
    files get sorted. Pretest items count for nothing, so it is enough that they were drawn.
    """
    rows, places = form.stop_check.rows(sitting), form.places(sitting)
    counts = rows != form.stopping.pool.index.ignored_row
    if not set(lot.seeds).issuperset(places[~counts].tolist()):
        return "items"
    entries = shown[counts[shown]]
    if not _follows(form, places[entries], rows[entries], lot):
        found, entries = _one_by_one(form, entries, places, rows, lot)
        if found:
            return found
    if form.rules.judged_as_it_stands:
        is_unreached = sitting.outcome == Outcome.NOT_REACHED
        if np.count_nonzero(is_unreached) > 1 or is_unreached[entries[:-1]].any():
            return "length"
    for entry in entries[sitting.scheduled[entries] > 0].tolist():
        if sitting.scheduled[entry] != draws.scheduled_count(lot.key, form.items[places[entry]]):
            return "schedule"
    return None


def _follows(form: AdaptiveForm, had: Indices, rows: Indices, lot: Lot) -> bool:
    """Whether the form chooses these items in this order. All the turns are worked out at once."""
    stopping, selection, turns = form.stopping, form.selection, np.arange(len(had))
    if not 0 < len(had) <= form.rules.max_items:
        return False
    now = stopping.estimate(np.vstack([stopping.prior, stopping.table[rows[:-1]]]).cumsum(axis=0))
    if stopping.stops_within(now):
        return False
    ruled_out = selection.rules_out[had]
    ruled_out_at = np.where(ruled_out.any(axis=0), ruled_out.argmax(axis=0), len(had))
    barred = lot.barred | (turns[:, None] > ruled_out_at)
    strata = np.eye(len(form.rules.blueprint) + 1, dtype=np.intp)[selection.strata[had]]
    so_far = strata.cumsum(axis=0) - strata
    chosen = selection.choose(turns, now, so_far, barred, lot.margins, lot.seen)
    return bool((chosen == had).all() and not barred[turns, chosen].any())


def _one_by_one(
    form: AdaptiveForm, entries: Indices, places: Indices, rows: Indices, lot: Lot
) -> tuple[Fault | None, Indices]:
    """Put the entries in the form's own order, or find where they leave it.

    The sums are those that chose the items, so that no near tie can fall the other way.
    """
    left, order = {int(places[entry]): entry for entry in entries.tolist()}, list[int]()
    while left:
        so_far = np.array(sorted(order), np.intp)
        now = form.stop_check.estimate(rows[so_far])
        if form.stopping.reason(len(order), now) != GOES_ON:
            return "length", entries
        if (chosen := form.choose(places[so_far], now, lot)) is None or chosen not in left:
            return "items", entries
        order.append(left.pop(chosen))
    return None, np.array(order, np.intp)
