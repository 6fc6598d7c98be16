"""Adaptive sittings that ran out of time.

A sender says so with `timed_out`, or by sending the item on the screen as not reached. What the
form makes of it is then written into the record, as responses that were not reached: that one
item if the sitting is judged as it stands, or else all that would have followed.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from ogive.engine.adaptive.form import AdaptiveForm, Lot, PoolExhausted
from ogive.engine.errors import InvalidResponses
from ogive.engine.responses import Outcome
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import replays, starts
from ogive.service.domain.records import packing
from ogive.service.domain.records.response_fields import EXTRAS, take
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import Coded
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.kit.errors import Conflict

Given = tuple[int, int]  # an item's slot, and its scheduled count or 0


def completed(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    record_ids: Sequence[str],
    sheets: AnswerSheets,
    version: int | None,
    timed_out: Collection[int] = (),
) -> AnswerSheets:
    """Add what each such sitting did not reach. `timed_out` has the positions that say so."""
    if not sheets.form_ids:
        return sheets
    ended = {*timed_out, *sheets.record[sheets.outcome == Outcome.NOT_REACHED].tolist()}
    by_form, added = defaultdict(list), {}
    adaptive = scorers.catalogue(connection, bank).adaptive_forms if ended else ()
    for at in sorted(ended):
        if (form_id := sheets.form_ids[at]) and form_id in adaptive:
            by_form[form_id].append(at)
    for form_id, places in by_form.items():
        begun = starts.find(connection, bank, form_id, [record_ids[at] for at in places])
        for at in places:
            if start := starts.under(begun.get(record_ids[at], ()), version):
                scorer = scorers.get(connection, bank, start.version)
                with suppress(Conflict, InvalidResponses, PoolExhausted):  # it stays incomplete
                    frozen = replays.as_begun(connection, bank, scorer, form_id, start)
                    lot = frozen.lot(record_ids[at], start.earlier)
                    added[at] = list(_rest(scorer, frozen.form, sheets.between(at, at + 1), lot))
    return _with_unreached(sheets, added)


def _rest(
    scorer: VersionScorer, form: AdaptiveForm, sheet: AnswerSheets, lot: Lot
) -> Iterator[Given]:
    """The items that follow while none is reached, if the sitting had its `min_items` first."""
    sitting = scorer.mark(sheet)
    counts = form.stop_check.check(sitting)[0] & (sitting.outcome != Outcome.NOT_REACHED)
    if np.count_nonzero(counts) < form.rules.min_items:
        return
    while (step := form.next_with(sitting, lot)).item:
        yield (given := (scorer.catalogue.slots[step.item.id], step.scheduled_options or 0))
        sitting = scorer.mark(sheet := _with_unreached(sheet, {0: [given]}))


def _with_unreached(sheets: AnswerSheets, added: Mapping[int, Sequence[Given]]) -> AnswerSheets:
    """Put responses that were not reached at the ends of some records."""
    lengths = np.diff(sheets.offsets)
    rows = [
        (at, turn, *given)
        for at, own in added.items()
        for turn, given in enumerate(own, int(lengths[at]))
    ]
    if not rows:
        return sheets
    record, turn, slot, scheduled = np.array(rows).T
    record = np.append(sheets.record, record)
    order = np.lexsort((np.append(sheets.slot, slot), record))

    def joined(old: np.ndarray, new: np.ndarray | int) -> np.ndarray:
        return np.append(old, np.broadcast_to(new, len(rows)).astype(old.dtype))[order]

    position = packing.in_order_of_slot(sheets) if sheets.position is None else sheets.position
    unstated = {extra.kept_as: extra.encode([None] * len(rows)) for extra in EXTRAS}
    extras = {name: np.append(old, unstated[name]) for name, old in sheets.extras.items()}
    return replace(
        sheets,
        offsets=record[order].searchsorted(np.arange(len(sheets) + 1)),
        slot=joined(sheets.slot, slot),
        scheduled=joined(sheets.scheduled, scheduled),
        outcome=joined(sheets.outcome, Outcome.NOT_REACHED),
        detail=sheets.detail and Coded(joined(sheets.detail.codes, -1), sheets.detail.values),
        extras=take(extras, order),
        position=joined(position, turn),
    )
