"""Stored records as a long file, which uploads again unchanged."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from ogive.engine.points import exact
from ogive.engine.responses import is_score, points_of
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import MAX_RESPONSES
from ogive.service.domain.files.responses import cell_answers
from ogive.service.domain.files.responses.cell_codes import Codebook
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.usual_names import ATTRIBUTE_PREFIX
from ogive.service.domain.records import packing, queries
from ogive.service.domain.records.option_logs import Log
from ogive.service.domain.records.response_fields import EXTRAS
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import PENDING, WHY_UNANSWERED
from ogive.service.kit.files import writing
from ogive.service.kit.files.cells import escaped, optional
from ogive.service.kit.files.table import grouped

_CELLS_PER_PART = 4_000_000
_DETAIL = ("answer", "schedule", "answers", "order")
# CSV writes these into the score and the time, but a number and a timestamp cannot hold them.
_IF_TYPED = ("pending", "utc_offset_seconds")
_TYPES = {
    **dict.fromkeys(["correct", "scheduled_options", "item_position", "utc_offset_seconds"], int),
    **{extra.name: bool if extra.shape is bool else float for extra in EXTRAS},
    **{"score": float, "pending": bool, "taken_at": datetime},
}

Columns = dict[str, tuple[Any, list[Any]]]  # by name: a code for each row, and their values


def to_table(
    connection: sa.Connection,
    query: sa.Select[Any],
    catalogue: Catalogue,
    attributes: list[str],
    file_format: writing.Format,
) -> Iterator[writing.Part]:
    """Yield the records of a query in parts, with a row for each response."""
    is_typed = file_format == "parquet"
    header = [
        *("record_id", "examinee_id", "taken_at", "item_id", _score_column(catalogue)),
        *("scheduled_options", "unanswered", *_DETAIL, *(extra.name for extra in EXTRAS)),
        *(_IF_TYPED if is_typed else ()),
        *("item_position", "form_id", *(ATTRIBUTE_PREFIX + name for name in attributes)),
    ]
    yield writing.heading(header, lambda name: _TYPES.get(name, str))
    for rows in queries.records_in_parts(connection, query):
        longest = max(len(row.responses) for row in rows) // packing.ENTRY.itemsize + 1
        step = _CELLS_PER_PART // (longest * len(header)) + 1
        for start in range(0, len(rows), step):
            yield _part(rows[start : start + step], attributes, catalogue, is_typed)


def _score_column(catalogue: Catalogue) -> str:
    return "score" if catalogue.has_points else "correct"


def _part(
    rows: Sequence[StoredRecord], attributes: list[str], catalogue: Catalogue, is_typed: bool
) -> writing.Part:
    sheets = queries.sheets_as_sent(rows)
    lengths = np.diff(sheets.offsets)
    # A record with no responses gets one line that names no item.
    record = np.arange(len(rows)).repeat(np.maximum(lengths, 1))
    gaps = sheets.offsets[:-1][lengths == 0]
    by_record: dict[str, list[Any]] = {
        "record_id": [row.id for row in rows],
        "examinee_id": [row.examinee_id for row in rows],
        "taken_at": [row.local_time for row in rows],
        "utc_offset_seconds": [row.taken_at and (row.utc_offset or 0) for row in rows],
        "form_id": [row.form_id for row in rows],
    }
    for name in attributes:
        given = ((row.attributes or {}).get(name) for row in rows)
        by_record[ATTRIBUTE_PREFIX + name] = [v and escaped(v, optional(str)) for v in given]
    columns = {name: writing.coded(record, values) for name, values in by_record.items()}
    shown = slice(None) if sheets.position is None else sheets.as_shown
    for name, (codes, values) in response_columns(sheets, catalogue, is_typed).items():
        columns[name] = writing.coded(np.insert(codes[shown].astype(np.int32), gaps, -1), values)
    return writing.Part(columns, len(record))


def response_columns(sheets: AnswerSheets, catalogue: Catalogue, is_typed: bool) -> Columns:
    """Make the columns that have an entry per response, but for those that would be empty."""
    outcomes = range(int(sheets.outcome.max(initial=0)) + 1)
    points: list[Any] = [exact(float(points_of(c))) if is_score(c) else None for c in outcomes]
    if not is_typed and PENDING in outcomes:  # a rater can type the mark over this
        points = [None if each is None else str(each) for each in points]
        points[PENDING] = "pending"
    position = packing.in_order_of_slot(sheets) if sheets.position is None else sheets.position
    columns: Columns = {
        "item_id": (sheets.slot, [item.id for item in catalogue.items]),
        _score_column(catalogue): (sheets.outcome, points),
        "scheduled_options": (sheets.scheduled, [None, *range(1, 256)]),
        "unanswered": (sheets.outcome, list(map(WHY_UNANSWERED.get, outcomes))),
        "pending": (sheets.outcome, [code == PENDING for code in outcomes]),
        "item_position": (position, list(range(1, MAX_RESPONSES + 1))),
    }
    for extra in EXTRAS:
        if extra.kept_as in sheets.extras:
            kept, which = np.unique(sheets.extras[extra.kept_as], return_inverse=True)
            columns[extra.name] = which, list(map(extra.decode, kept.tolist()))
    if sheets.detail is None:
        return columns
    detail, codebook = sheets.detail, Codebook(RecordFileOptions())
    pair, firsts = grouped([(sheets.slot, 0), (detail.codes + 1, len(detail.values) + 1)])

    def cells(entry: int) -> tuple[str | None, ...]:
        text, slot = detail.at(entry), sheets.slot[entry]
        if not text:
            return None, None, None, None
        if catalogue.most[slot]:
            return None, *(part or None for part in Log.read(text))
        return cell_answers.cell_for(codebook, catalogue.keys[slot], text), None, None, None

    texts = zip(_DETAIL, zip(*map(cells, firsts), strict=True), strict=True)
    return columns | {name: (pair, list(values)) for name, values in texts}
