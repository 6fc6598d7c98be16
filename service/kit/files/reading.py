"""The one reader: a body is told by what it holds, since clients guess at its media type."""

import re
from dataclasses import dataclass
from itertools import compress
from typing import TypeVar

from ogive.service.kit.files import (
    decoding,
    delimited,
    json_lines,
    names,
    refusals,
    unpacking,
    workbook,
)
from ogive.service.kit.files.options import FileOptions, among
from ogive.service.kit.files.table import Table
from ogive.service.kit.files.upload import OLD_EXCEL, ZIP, Upload
from ogive.service.kit.schema import parse_json

T = TypeVar("T")


@dataclass(frozen=True)
class Content:
    """What an upload holds, unwrapped: a workbook, or else text in UTF-8."""

    upload: Upload
    options: FileOptions
    data: bytes
    encoding: str | None  # that a text had

    @classmethod
    def of(cls, upload: Upload, options: FileOptions) -> "Content":
        data, encoding = unpacking.unpack(upload), None
        if not data.startswith((ZIP, OLD_EXCEL)):
            data, encoding = decoding.as_utf8(data, options.encoding)
            data = data.removesuffix(b"\x1a")  # DOS's end of file, which scanners still write
        if not data or data.isspace():
            raise refusals.not_a_table("The file is empty.")
        return cls(upload, options, data, encoding)

    def first_line_has(self, field: str) -> bool:
        return bool(re.match(rb'\s*\{[^\r\n]*?"%b"\s*:\s*\[' % field.encode(), self.data))

    def is_document(self, field: str) -> bool:
        """One JSON value, such as {"records": [...]} for the `field` records, and not lines."""
        if re.match(rb'\s*\{[ \t]*("%b"|\}|[\r\n])' % field.encode(), self.data):
            return True
        is_labelled = self.upload.is_json and re.match(rb"\s*\{", self.data)
        return bool(is_labelled and not re.match(rb"\s*\{.*\}[ \t\r]*\n\s*\{", self.data))

    def document(self, shape: type[T], max_bytes: int) -> T:
        refusals.check_bytes(len(self.data), max_bytes, "JSON")
        return parse_json(shape, self.data)

    def table(self, knows: names.Knows, spared: names.Knows = lambda _: False) -> Table:
        return self.trimmed(self._parsed(names.Search(knows, self.options.rows_set_aside)), spared)

    def trimmed(self, table: Table, spared: names.Knows = lambda _: False) -> Table:
        """Without what the caller wants unread. No pattern in `ignore` matches a `spared` name."""
        options, table.encoding = self.options, self.encoding
        table.ignore(
            c for name in table.listed(options.ignore) for c in table.matching(name, spared)
        )
        if options.skip_rows:
            table.skip(among(options.skip_rows, table.row_numbers), "It is in skip_rows.")
        _refuse_unsaved_formulas(table, options)
        return table

    def _parsed(self, search: names.Search) -> Table:
        if self.encoding is None:
            return workbook.read(self.data, search, self.options.sheet, self.upload.max_bytes)
        if re.match(rb'\s*\{\s*("|\Z)', self.data):
            return json_lines.read(self.data)
        if re.match(rb"\s*\[\s*[{\]]", self.data):
            message = (
                "The body is a bare JSON list. Put the list in an object, as in "
                '{"records": [...]}, or send JSON Lines.'
            )
            raise refusals.unreadable("bare_list", message, path="")
        if "urlencoded" in self.upload.content_type and not re.search(rb"[\r\n]", self.data):
            raise refusals.unreadable(
                "no_line_ends",
                "The file arrived as a single line. curl -d drops a file's line ends, so use "
                "--data-binary @FILE instead.",
            )
        return delimited.read(self.data, search)


def _refuse_unsaved_formulas(table: Table, options: FileOptions) -> None:
    free = {column.position: column for column in table.free}
    skipped = among(options.skip_rows, [row for row, _ in table.unsaved])
    message = "This formula has no saved value. Open the workbook in a spreadsheet, and save it."
    cells = [(row, free[at]) for row, at in compress(table.unsaved, ~skipped) if at in free]
    for row, column in cells:
        place = {"row": row, "column": column.label}
        table.faults.add("unsaved_formula", message, place, column.ignoring())
    if cells:
        table.faults.raise_any()
