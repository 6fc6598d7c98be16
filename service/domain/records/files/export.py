"""Stored records as a long file, which uploads again unchanged."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.records import packing, queries
from ogive.service.domain.records.files.cell_codes import Codes
from ogive.service.domain.records.files.options import RecordFileOptions
from ogive.service.domain.records.files.usual_names import ATTRIBUTE_PREFIX
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.sheets import Sheets
from ogive.service.domain.records.submission import CHOSEN, UNANSWERED
from ogive.service.kit.files import writing
from ogive.service.kit.files.table import grouped

_HEAD = ("record_id", "examinee_id", "taken_at")
_RESPONSE = (
    "item_id",
    "correct",
    "scheduled_options",
    "unanswered",
    "answer",
    "schedule",
    "answers",
)
_CELLS_PER_PART = 4_000_000


def to_csv(
    connection: sa.Connection, query: sa.Select[Any], catalogue: Catalogue, attributes: list[str]
) -> Iterator[bytes]:
    header = [
        *_HEAD,
        *_RESPONSE,
        "counted",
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
    sheets = queries.sheets_of(rows)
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
    is_seed = np.zeros(len(sheets.slot), bool) if sheets.is_seed is None else sheets.is_seed
    responses = [*_responses(sheets, catalogue), (is_seed, [None, False])]
    return writing.lines(
        [
            *(writing.coded(record, values) for values in heads),
            *(writing.coded(np.insert(c.astype(np.int32), gaps, -1), v) for c, v in responses),
            *(writing.coded(record, values) for values in kept),
        ]
    )


def _responses(sheets: Sheets, catalogue: Catalogue) -> list[tuple[Any, list[Any]]]:
    """The columns of _RESPONSE, as codes and values."""
    outcomes = range(CHOSEN + 1)
    reasons = {int(outcome): name for name, outcome in UNANSWERED.items()}
    columns: list[tuple[Any, list[Any]]] = [
        (sheets.slot, [item.id for item in catalogue.items]),
        (sheets.outcome, [outcome if outcome <= Outcome.RIGHT else None for outcome in outcomes]),
        (sheets.scheduled, [None, *range(1, 256)]),
        (sheets.outcome, list(map(reasons.get, outcomes))),
    ]
    if sheets.detail is None:
        return columns + [(np.full(len(sheets.slot), -1), [])] * 3
    detail, codes = sheets.detail, Codes(RecordFileOptions())
    pair, firsts = grouped([(sheets.slot, 0), (detail.codes + 1, len(detail.values) + 1)])

    def cells(entry: int) -> tuple[str | None, ...]:
        text, slot = detail.at(entry), sheets.slot[entry]
        if not text:
            return None, None, None
        if catalogue.most[slot]:
            return None, *text.split("/")
        return codes.cell_for_answer(catalogue.answer_keys[slot], text), None, None

    return columns + [(pair, list(values)) for values in zip(*map(cells, firsts), strict=True)]
