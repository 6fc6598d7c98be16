"""The times of a bank's items, how many sittings ran short of time, and one sitting's pace."""

from collections.abc import Iterable, Iterator, Sequence
from math import isnan
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from ogive.engine import Outcome
from ogive.engine.analysis import times
from ogive.engine.arrays import Floats, Indices
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.forms import forms
from ogive.service.domain.records import packing, queries, selection
from ogive.service.domain.records.response_fields import UNTIMED
from ogive.service.domain.records.selection import RecordSelection
from ogive.service.domain.records.tables import records
from ogive.service.kit.files import writing
from ogive.service.kit.schema import example

NEIGHBOURS = 1000  # on each side of a record, so that its pace does not read the whole bank

_SLOTS = 2**16  # as many as a stored response can name
_COLUMNS = records.c["responses", "positions", "durations"]
_RUSH = (
    f"{times.FEWEST_RUSHED} or more items in a row, each in under {times.RUSHED_SHARE:.0%} of "
    "its median time"
)


class TimesRequest(RecordSelection):
    model_config = example({"first_attempts": True})


class ItemTime(BaseModel):
    item_id: str
    n: int = Field(description="Responses that have `seconds`, of those who reached the item.")
    median_seconds: float | None
    not_reached: int


class Times(BaseModel):
    records: int
    records_timed: int = Field(description="Those with `seconds` on any response.")
    median_seconds: float | None = Field(description="Of a timed record, over all its items.")
    ran_short: int = Field(description="Records that were `unfinished` or `rushed`, or both.")
    unfinished: int = Field(description="Records with an item that was not reached.")
    rushed: int = Field(description=f"Records that ended with {_RUSH}.")
    items: list[ItemTime] = Field(description="Those on any of the records.")

    def to_table(self) -> Iterator[writing.Part]:
        """Write a row for each item."""
        return writing.from_rows([list(map(dict, self.items))], ItemTime.model_fields)


class Pace(BaseModel):
    """A description of one sitting. It is no evidence of misconduct."""

    seconds: float | None = Field(description="Over all its items. Null if none was timed.")
    pace: float | None = Field(
        description="Its time on a typical item, over the item's median. 2 is twice as slow. Null "
        f"unless one of its items has {times.FEWEST_TIMES} times."
    )
    not_reached: int = Field(description="Items.")
    rushed_items: int = Field(description=f"At its end, if there were {_RUSH}.")
    ran_short: bool = Field(description="Whether either of those is above 0.")


class _Sittings(NamedTuple):
    """Some records' reached responses in the order given, and then those that were not reached."""

    size: int
    record: Indices
    slot: NDArray[np.uint16]
    seconds: Floats
    missed_record: Indices
    missed_slot: NDArray[np.uint16]

    def paces(self, usual: Floats) -> times.Paces:
        return times.paces(self.record, self.seconds, usual[self.slot], self.size)


def of_records(connection: sa.Connection, bank: Bank, chosen: RecordSelection) -> Times:
    """Describe the times of the chosen records and of their items."""
    selection.check(connection, bank, chosen)
    catalogue, query = forms.catalogue(connection, bank), selection.studied(bank, chosen)
    medians, counts = _item_medians(_read(connection, _timed(query)))
    reached, missed = np.zeros((2, _SLOTS), int)
    totals, size, tally = [np.zeros(0)], 0, np.zeros(3, int)
    for part in _read(connection, query):
        paces = part.paces(_usual(medians, counts))
        unfinished = np.bincount(part.missed_record, minlength=part.size) > 0
        tally += np.sum([unfinished | paces.ended_in_a_rush, unfinished, paces.ended_in_a_rush], 1)
        reached += np.bincount(part.slot, minlength=_SLOTS)
        missed += np.bincount(part.missed_slot, minlength=_SLOTS)
        totals.append(paces.seconds[~np.isnan(paces.seconds)])
        size += part.size
    if not size and chosen.form_id not in catalogue.forms:  # a new form is no misspelling
        selection.require_matches(connection, bank, chosen)
    timed = np.concatenate(totals)
    return Times(
        records=size,
        records_timed=len(timed),
        median_seconds=_rounded(np.median(timed)) if len(timed) else None,
        **dict(zip(("ran_short", "unfinished", "rushed"), tally.tolist(), strict=True)),
        items=[
            ItemTime(
                item_id=catalogue.items[slot].id,
                n=counts[slot],
                median_seconds=_rounded(medians[slot]),
                not_reached=missed[slot],
            )
            for slot in np.flatnonzero(reached + missed).tolist()
        ],
    )


def of_record(connection: sa.Connection, bank: Bank, record_id: str) -> Pace:
    """Set a record's times against those of the records of its form that were stored around it."""
    record = queries.find(connection, bank, record_id)
    own = _sittings([(record.responses, record.positions, record.durations)])
    peers, number = _timed(selection.studied(bank, RecordSelection())), records.c.number
    peers = peers.where(records.c.form_id.is_not_distinct_from(record.form_id)).limit(NEIGHBOURS)
    sides = (
        peers.where(number <= record.number).order_by(number.desc()),
        peers.where(number > record.number).order_by(number),
    )
    parts = (part for side in sides if record.durations for part in _read(connection, side))
    paces = own.paces(_usual(*_item_medians(parts)))
    rushed = int(paces.rushed[0]) if paces.ended_in_a_rush[0] else 0
    return Pace(
        seconds=_rounded(paces.seconds[0]),
        pace=_rounded(paces.pace[0]),
        not_reached=len(own.missed_slot),
        rushed_items=rushed,
        ran_short=bool(rushed or len(own.missed_slot)),
    )


def _timed(query: sa.Select[Any]) -> sa.Select[Any]:
    return query.where(records.c.durations.is_not(None))


def _read(connection: sa.Connection, query: sa.Select[Any]) -> Iterator[_Sittings]:
    return map(_sittings, queries.in_parts(connection, query.with_only_columns(*_COLUMNS)))


def _sittings(rows: Sequence[Sequence[Any]]) -> _Sittings:
    responses, positions, durations = zip(*rows, strict=True)
    sheets = packing.unpack(responses, ())
    packing.unpack_delivery(sheets, positions, durations)
    record, missed, shown = sheets.record, sheets.outcome == Outcome.NOT_REACHED, sheets.as_shown
    shown = shown[~missed[shown]]
    milliseconds = sheets.extras.get("milliseconds", np.full(len(record), UNTIMED))[shown]
    seconds = np.where(milliseconds == UNTIMED, np.nan, milliseconds / 1000)
    slot = sheets.slot
    return _Sittings(len(rows), record[shown], slot[shown], seconds, record[missed], slot[missed])


def _item_medians(parts: Iterable[_Sittings]) -> tuple[Floats, Indices]:
    slots, seconds = [np.zeros(0, np.uint16)], [np.zeros(0, np.float32)]
    for part in parts:
        timed = ~np.isnan(part.seconds)
        slots.append(part.slot[timed])
        seconds.append(part.seconds[timed].astype(np.float32))
    return times.medians(np.concatenate(slots), np.concatenate(seconds), _SLOTS)


def _usual(medians: Floats, counts: Indices) -> Floats:
    return np.where(counts >= times.FEWEST_TIMES, medians, np.nan)


def _rounded(value: Any) -> float | None:
    return None if isnan(value) else round(float(value), 3)
