"""Which record each row of a table belongs to, and what the table says of each record."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ogive.service.domain.files.responses import moments, usual_names
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.usual_names import ATTRIBUTE_PREFIX
from ogive.service.domain.records import validation
from ogive.service.domain.records.submission import NamedForms, RecordDetails
from ogive.service.kit.database import at_offset
from ogive.service.kit.errors import Cure, Described, Place
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Codes, Column, Table, grouped
from ogive.service.kit.schema import MAX_ATTRIBUTES, AttributeName, Id, Text, adapter, fits

ID_JOINER = ":"
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?[eE]\+\d\d")
_check_id = adapter(Id).validator.validate_python
_check_offset = adapter(Annotated[int, Field(gt=-86_400, lt=86_400)]).validate_python


class RecordColumns:
    """Takes the columns that name a record or describe it, and then reads them."""

    def __init__(self, table: Table, options: RecordFileOptions, *, is_long: bool) -> None:
        self.table, self.options, self.is_long = table, options, is_long
        self.attributes = kept = {n: table.named(n)[0] for n in table.listed(options.attributes)}
        for column in table.free:
            prefix, dot, name = column.name.partition(".")
            is_attribute = prefix.casefold() + dot == ATTRIBUTE_PREFIX
            if is_attribute and kept.setdefault(name, column) is not column:
                raise table.twice(column)
        self.examinee = table.take(usual_names.EXAMINEE, options.examinee_column)
        # There are none in a wide file that does not name its records.
        self.ids = [table.named(name)[0] for name in table.listed(options.id_columns)]
        if not self.ids and (found := _usual_id(table, self.examinee, is_long)):
            self.ids = [found]
        if not (self.ids or is_long) and (found := table.find(usual_names.WIDE_RECORD)):
            self.ids = [found] if found not in kept.values() else []
        if not self.ids and is_long:
            why = "A file with a row per response must say which record each row belongs to."
            raise table.missing("record_id", why, Cure("id_columns", None, "to name that column"))
        self.taken_at = table.take(["taken_at"], options.taken_at_column)
        self.offset = table.take(["utc_offset_seconds"] * bool(self.taken_at))  # as Parquet has it
        table.mark_read([*self.ids, *kept.values()])
        self.form = table.take(["form_id"], options.form_column)
        table.ignore(filter(None, [table.index()]))
        for name, column in kept.items():
            if not fits(AttributeName, name):
                message = "An attribute's name has 1 to 200 characters, and no slash or quote."
                raise table.refuse("invalid_name", message, column)

    def read(self, max_records: int) -> tuple[RecordDetails, NamedForms, Codes]:
        """Read what the table says of each record, its form, and which record each row is in.

        With no id column, records are numbered from 1.
        """
        table = self.table
        if self.is_long:
            record, first_rows = grouped([(c.codes, len(c.texts)) for c in self.ids])
        else:
            record = first_rows = np.arange(len(table), dtype=np.int32)
        validation.check_count(len(first_rows), max_records)  # before each becomes Python objects

        def by_record(column: Column | None, parse: Callable[[str], Any]) -> list[Any]:
            if column is None:
                return [None] * len(first_rows)
            parsed = [*table.parse(column, parse), None]
            codes = column.codes[first_rows]
            if self.is_long and column not in self.ids:
                codes = _agreed(table, column, record, len(first_rows))
            return [parsed[code] for code in codes.tolist()]

        def place(position: int) -> Place:
            return table.place(first_rows[position], (self.ids or table.columns)[0])

        def no_id(column: Column, row: int) -> Described:
            cure = table.skipping(row, "if the row is not an examinee")
            return "This row has no record id. Fill it in.", table.place(row, column), cure

        for column in self.ids:
            blank = np.flatnonzero(column.codes == column.blank)
            table.faults.add_each("missing_id", blank, partial(no_id, column))
        id_parts = {column: by_record(column, _id) for column in self.ids}
        ids = _joined(list(id_parts.values()), len(first_rows))
        if len(id_parts) > 1:
            too_long = [position for position, text in enumerate(ids) if len(text) > 200]
            message = "Joined, the ids come to over 200 characters. Choose fewer columns."
            table.faults.add_each("invalid_cell", too_long, lambda at: (message, place(at)))

        examinee = self.examinee
        examinee_ids = id_parts[examinee] if examinee in id_parts else by_record(examinee, _id)
        taken_at = by_record(self.taken_at, partial(moments.read, self.options))
        if self.offset:
            taken_at = list(map(at_offset, taken_at, by_record(self.offset, _check_offset)))
        values = [by_record(column, _attribute) for column in self.attributes.values()]
        attributes = [
            {name: value for name, value in zip(self.attributes, row, strict=True) if value} or None
            for row in zip(*values, strict=True)
        ] or [None] * len(ids)
        crowded = [at for at, own in enumerate(attributes) if own and len(own) > MAX_ATTRIBUTES]
        message = f"A record can have at most {MAX_ATTRIBUTES} attributes."
        cure = Cure("ignore", None, "to leave some columns out")
        table.faults.add_each("too_many_attributes", crowded, lambda at: (message, place(at), cure))
        forms = NamedForms(
            by_record(self.form, cells.optional(_check_id)),
            lambda at: table.place(first_rows[at], self.form or "form_id"),
        )
        return RecordDetails(ids, examinee_ids, taken_at, attributes, place), forms, record


def _usual_id(table: Table, examinee: Column | None, is_long: bool) -> Column | None:
    if record := table.find(usual_names.RECORD):
        return record
    if plain := table.find(["id"]):
        # A database's dump numbers every response, which would make each a record.
        names_rows = is_long and examinee and len(examinee.texts) < len(table) <= len(plain.texts)
        return examinee if names_rows else plain
    if examinee or is_long:
        return examinee
    index = table.index()
    if index is None or index.counts_rows:
        return None
    if all(text.isdigit() for text in index.values if text):
        message = "These numbers could be ids, or row numbers left by sorting or filtering."
        as_ids = Cure("id_columns", index.label, "if they are ids")
        raise table.refuse("ambiguous_column", message, index, as_ids, index.ignoring())
    return index


def _id(text: str) -> str:
    if _SCIENTIFIC.fullmatch(text):
        raise ValueError("This id was rounded, so people may share it. Export the ids as text.")
    return str(_check_id(text))


def _attribute(text: str) -> str | None:
    return cells.read_escaped(text, cells.optional(adapter(Text).validator.validate_python))


def _joined(parts: Sequence[list[str | None]], count: int) -> list[str]:
    if not parts:
        return list(map(str, range(1, count + 1)))
    # What stands in for a refused id must not look like a repeat of another.
    return [
        ID_JOINER.join(texts) if all(texts) else f"/{position}"
        for position, texts in enumerate(zip(*parts, strict=True))
    ]


def _agreed(table: Table, column: Column, record: Codes, count: int) -> Codes:
    """Each record's one value, which need not be repeated on all its rows; or -1."""
    filled = column.codes != column.blank
    first_rows = np.full(count, len(table))
    np.minimum.at(first_rows, record[filled], np.flatnonzero(filled))
    codes: Codes = np.append(column.codes, np.int32(-1))[first_rows]
    differs = filled & (codes[record] != column.codes)
    message = "An earlier row of this record has another value in this column."
    as_id = Cure("id_columns", None, "to add this column to the ids, if the rows are two sittings")
    unread = Cure("ignore", None, "to leave this column out, if they are one")
    table.refuse_rows(differs, column, "varies_within_record", message, as_id, unread)
    return codes
