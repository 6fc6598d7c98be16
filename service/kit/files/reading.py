"""The one reader: a body is told by what it holds, since clients guess at its media type."""

import re
from collections.abc import Callable
from itertools import compress
from typing import TypeVar

from ogive.service.kit.files import (
    decoding,
    delimited,
    json_lines,
    names,
    parquet,
    refusals,
    workbook,
)
from ogive.service.kit.files.options import FileOptions, among
from ogive.service.kit.files.table import Table
from ogive.service.kit.files.upload import OLD_EXCEL, PARQUET, ZIP, Upload, is_json
from ogive.service.kit.schema import parse_json

T = TypeVar("T")

_XML = re.compile(rb"[^ -~]*\s*<(\?xml|!--|[\w:! -]*assessment)")  # after any byte-order mark


class SentFile:
    """What an upload holds, unwrapped: a zip, a workbook, Parquet, XML, or else text in UTF-8."""

    def __init__(self, upload: Upload, options: FileOptions) -> None:
        self.upload, self.options, self.data = upload, options, upload.unpack()
        self.encoding: str | None = None  # that a text had
        self.is_xml = bool(_XML.match(self.data[:200].replace(b"\0", b"")))  # UTF-16 too
        if not (self.is_xml or self.data.startswith((ZIP, OLD_EXCEL, PARQUET))):
            text, self.encoding = decoding.as_utf8(self.data, options.encoding)
            self.data = text.removesuffix(b"\x1a")  # DOS's end of file, which scanners still write
        if not self.data or self.data.isspace():
            raise refusals.not_a_table("The file is empty.")

    def first_line_has(self, field: str) -> bool:
        """Tell whether the first line is a JSON object with a list in this field."""
        return bool(re.match(rb'\s*\{[^\r\n]*?"%b"\s*:\s*\[' % field.encode(), self.data))

    def is_document(self, field: str) -> bool:
        """Tell whether the file is one JSON value, such as {"records": [...]}, and not lines."""
        if re.match(rb'\s*\{[ \t]*("%b"|\}|[\r\n])' % field.encode(), self.data):
            return True
        is_labelled = is_json(self.upload.content_type) and re.match(rb"\s*\{", self.data)
        return bool(is_labelled and not re.match(rb"\s*\{.*\}[ \t\r]*\n\s*\{", self.data))

    def document(self, shape: type[T], max_bytes: int) -> T:
        """Parse the file as JSON of this shape."""
        refusals.check_bytes(len(self.data), max_bytes, "JSON")
        return parse_json(shape, self.data)

    def table(
        self,
        knows: names.Knows,
        spared: names.Knows = lambda _: False,
        header: Callable[[int], list[str]] | None = None,
    ) -> Table:
        """Read the file as a table, whose header is found by the names that the reader `knows`.

        If the file has none, `header` names the columns, given their number.
        """
        is_chosen, aside = names.knowing(self.options.chosen_columns), self.options.rows_set_aside
        table = self._parsed(names.Search(lambda n: knows(n) or is_chosen(n), aside, bool(header)))
        if header:
            table.name_columns(header(len(table.columns)))
        return self.trimmed(table, spared)

    def trimmed(self, table: Table, spared: names.Knows = lambda _: False) -> Table:
        """Set aside the rows and columns that the caller wants unread.

        No pattern in `ignore` matches a `spared` name.
        """
        options, table.encoding = self.options, self.encoding
        table.ignore(table.all_named(options.ignore, spared))
        if options.skip_rows:
            table.skip(among(options.skip_rows, table.row_numbers), "You asked to leave it out.")
        _refuse_unsaved_formulas(table, options)
        return table

    def _parsed(self, search: names.Search) -> Table:
        if self.is_xml:
            raise refusals.not_a_table("The file is XML.")
        if self.data.startswith(PARQUET):
            return parquet.read(self.data, self.upload.max_bytes)
        if self.encoding is None:
            return workbook.read(self.data, search, self.options.sheet, self.upload.max_bytes)
        if re.match(rb'\s*\{\s*("|\Z)', self.data):
            return json_lines.read(self.data)
        if re.match(rb"\s*\[\s*[{\]]", self.data):
            message = 'Put this JSON list in an object, as in {"records": [...]}.'
            raise refusals.unreadable("bare_list", message, path="")
        if "urlencoded" in self.upload.content_type and not re.search(rb"[\r\n]", self.data):
            message = "curl -d has dropped the file's line ends. Use --data-binary @FILE instead."
            raise refusals.unreadable("no_line_ends", message)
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
