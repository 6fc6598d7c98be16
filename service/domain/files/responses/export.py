"""Stored records as a long file, which uploads again unchanged."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from ogive.engine.responses import is_score, points_of
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import MAX_RESPONSES
from ogive.service.domain.files.responses import cell_answers
from ogive.service.domain.files.responses.cell_codes import Codes
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.usual_names import ATTRIBUTE_PREFIX
from ogive.service.domain.records import packing, queries
from ogive.service.domain.records.option_logs import Log
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.sheets import Sheets
from ogive.service.domain.records.submission import UNTIMED, WHY_UNANSWERED
from ogive.service.kit.files import writing
from ogive.service.kit.files.table import grouped

_HEAD = ("record_id", "examinee_id", "taken_at")
_RESPONSE = ("scheduled_options", "unanswered", "answer", "schedule", "answers", "order")
_DELIVERY = ("counted", "seconds", "item_position")
_CELLS_PER_PART = 4_000_000


def to_csv(
    connection: sa.Connection, query: sa.Select[Any], catalogue: Catalogue, attributes: list[str]
) -> Iterator[bytes]:
    header = [
        *_HEAD,
        "item_id",
        "score" if catalogue.has_points else "correct",
        *_RESPONSE,
        *_DELIVERY,
        "form_id",
        *(ATTRIBUTE_PREFIX + name for name in attributes),
    ]
    yield writing.header(header)
    for rows in queries.records_in_parts(connection, query):
        longest = max(len(row.responses) for row in rows) // packing.ENTRY.itemsize + 1
        step = _CELLS_PER_PART // (longest * len(header)) + 1
        for start in range(0, len(rows), step):
            yield _lines(rows[start : start + step], attributes, catalogue)


def _lines(rows: Sequence[StoredRecord], attributes: list[str], catalogue: Catalogue) -> bytes:
    sheets = queries.sheets_as_sent(rows)
    lengths = np.diff(sheets.offsets)
    # A record with no responses gets one line that names no item.
    record = np.arange(len(rows)).repeat(np.maximum(lengths, 1))
    gaps = sheets.offsets[:-1][lengths == 0]
    heads: list[list[Any]] = [
        [row.id for row in rows],
        [row.examinee_id for row in rows],
        [row.local_time for row in rows],
    ]
    kept = [[row.form_id for row in rows]]
    kept += [[(row.attributes or {}).get(name) for row in rows] for name in attributes]
    responses = [*_responses(sheets, catalogue), *_delivery(sheets)]
    if sheets.position is not None:
        shown = sheets.as_shown
        responses = [(codes[shown], values) for codes, values in responses]
    return writing.lines(
        [
            *(writing.coded(record, values) for values in heads),
            *(writing.coded(np.insert(c.astype(np.int32), gaps, -1), v) for c, v in responses),
            *(writing.coded(record, values) for values in kept),
        ]
    )


def _responses(sheets: Sheets, catalogue: Catalogue) -> list[tuple[Any, list[Any]]]:
    """The item, the score and the columns of _RESPONSE, as codes and values."""
    outcomes = range(int(sheets.outcome.max(initial=0)) + 1)
    columns: list[tuple[Any, list[Any]]] = [
        (sheets.slot, [item.id for item in catalogue.items]),
        (sheets.outcome, [int(points_of(code)) if is_score(code) else None for code in outcomes]),
        (sheets.scheduled, [None, *range(1, 256)]),
        (sheets.outcome, list(map(WHY_UNANSWERED.get, outcomes))),
    ]
    if sheets.detail is None:
        return columns + [(np.full(len(sheets.slot), -1), [])] * 4
    detail, codes = sheets.detail, Codes(RecordFileOptions())
    pair, firsts = grouped([(sheets.slot, 0), (detail.codes + 1, len(detail.values) + 1)])

    def cells(entry: int) -> tuple[str | None, ...]:
        text, slot = detail.at(entry), sheets.slot[entry]
        if not text:
            return None, None, None, None
        if catalogue.most[slot]:
            return None, *(part or None for part in Log.read(text))
        return cell_answers.cell_for(codes, catalogue.keys[slot], text), None, None, None

    return columns + [(pair, list(values)) for values in zip(*map(cells, firsts), strict=True)]


def _delivery(sheets: Sheets) -> list[tuple[Any, list[Any]]]:
    """The columns of _DELIVERY."""
    size = len(sheets.slot)
    is_seed = np.zeros(size, bool) if sheets.is_seed is None else sheets.is_seed
    seconds: tuple[Any, list[Any]] = (np.full(size, -1), [])
    if sheets.milliseconds is not None:
        times, which = np.unique(sheets.milliseconds, return_inverse=True)
        seconds = which, [None if time == UNTIMED else time / 1000 for time in times.tolist()]
    position = packing.in_order_of_slot(sheets) if sheets.position is None else sheets.position
    return [(is_seed, [None, False]), seconds, (position, list(range(1, MAX_RESPONSES + 1)))]
