"""The one reader: a body is told by what it holds, since clients guess at its media type."""

import re
from dataclasses import dataclass
from typing import Annotated, TypeVar

from pydantic import Field

from ogive.service.kit.files import delimited, json_lines, names, refusals, unpacking, workbook
from ogive.service.kit.files.table import Table
from ogive.service.kit.files.upload import ZIP, Upload
from ogive.service.kit.schema import COMPOSED, Label, Schema, parse_json

T = TypeVar("T")

Listed = Annotated[list[Annotated[str, Field(max_length=5000), COMPOSED]], Field(max_length=500)]

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


class FileOptions(Schema):
    sheet: Label | None = Field(None, description="The sheet of a workbook that has several.")
    ignore: Listed = Field([], description="Columns of the file to leave unread.")


class FileReport(Schema):
    """What a reply adds about a file. A field is left out where it has nothing to say."""

    dry_run: bool = Field(False, exclude_if=lambda dry: not dry, description="Nothing was stored.")
    ignored_columns: list[str] | None = Field(None, exclude_if=lambda found: found is None)


@dataclass(frozen=True)
class Content:
    """What an upload holds, unwrapped: a workbook, or else text in UTF-8."""

    upload: Upload
    data: bytes

    @classmethod
    def of(cls, upload: Upload) -> "Content":
        data = unpacking.unpack(upload)
        if data.startswith(_OLD_EXCEL):
            raise refusals.not_a_table("This is an old .xls workbook, or one with a password.")
        if not data.startswith(ZIP):
            data = unpacking.as_utf8(data)
        if not data or data.isspace():
            raise refusals.not_a_table("The file is empty.")
        return cls(upload, data)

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

    def table(self, knows: names.Knows, options: FileOptions) -> Table:
        table = self._whole_table(knows, options.sheet)
        table.ignore(c for name in table.listed(options.ignore) for c in table.named(name))
        return table

    def _whole_table(self, knows: names.Knows, sheet: str | None) -> Table:
        if self.data.startswith(ZIP):
            return workbook.read(self.data, knows, sheet, self.upload.max_bytes)
        if re.match(rb'\s*\{\s*("|\Z)', self.data):
            return json_lines.read(self.data)
        if re.match(rb"\s*\[\s*[{\]]", self.data):
            message = 'Put the list in an object, as in {"records": [...]}, or send JSON Lines.'
            raise refusals.unreadable("bare_list", message, path="")
        if "urlencoded" in self.upload.content_type and not re.search(rb"[\r\n]", self.data):
            raise refusals.unreadable(
                "no_line_ends",
                "The body is one line. curl -d drops a file's line ends: use --data-binary @FILE.",
            )
        return delimited.read(self.data, knows)
