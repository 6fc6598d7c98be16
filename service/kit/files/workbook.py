"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ogive.service.kit.files import cells, names, refusals
from ogive.service.kit.files.assembly import assemble, encoded
from ogive.service.kit.files.table import Table
from ogive.service.kit.schema import composed

MAX_CELLS = 20_000_000  # each is a Python object for a while

# The address of a cell that holds something; one that only has a format closes itself.
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d{1,12})[^<>]*(?<!/)>""")


def read(content: bytes, knows: names.Knows, sheet: str | None, max_bytes: int) -> Table:
    with _refusing_damage():
        _check_size(content, max_bytes)
        with CalamineWorkbook.from_filelike(BytesIO(content)) as workbook:
            chosen = _choose(workbook, knows, sheet)
            rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
            found = _header(chosen, knows)
    if found.merit <= (0, 1):
        raise refusals.not_a_table(f"No row of the sheet {chosen.name!r} names columns.")
    header, *body = rows[found.row :]
    columns = (encoded([_text(row[at]) for row in body]) for at in range(len(header)))
    numbers = np.arange(len(body), dtype=np.int32) + found.row + 2
    return assemble(list(map(_text, header)), columns, numbers, found.row + 1)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    from_zipfile = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
    try:
        yield
    except (CalamineError, *from_zipfile):
        raise refusals.damaged("workbook") from None


def _check_size(content: bytes, max_bytes: int) -> None:
    """Before calamine, which makes room for every cell up to the farthest, or aborts."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        refusals.check_bytes(sum(member.file_size for member in archive.infolist()), max_bytes)
        if "xl/workbook.xml" not in archive.namelist():
            raise refusals.not_a_table("This is a zip archive, but no xlsx workbook.")
        for member in archive.infolist():
            letters, digits, rest = {b""}, {b"0"}, b""
            with archive.open(member) as file:
                while part := file.read(2**22):
                    for column, row in _FILLED_CELL.findall(rest + part):
                        letters.add(column)
                        digits.add(row)
                    rest = part[-1000:]
            width = max(map(_column_number, letters))
            refusals.check_shape(max(map(int, digits)), width, MAX_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters.upper()[:-9:-1]))


def _choose(workbook: CalamineWorkbook, knows: names.Knows, wanted: str | None) -> CalamineSheet:
    """The sheet that was asked for, or the only one that can be meant."""

    def load(name: str) -> CalamineSheet:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)

    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        fitting = [load(s.name) for s in sheets if composed(s.name).casefold() == wanted.casefold()]
    else:
        visible = (load(s.name) for s in sheets if s.visible == SheetVisibleEnum.Visible)
        filled = [sheet for sheet in visible if sheet.height]
        if not filled:
            raise refusals.not_a_table("The workbook is empty.")
        fitting = [sheet for sheet in filled if _header(sheet, knows).known] or filled
    if len(fitting) != 1:
        listing = ", ".join(repr(sheet.name) for sheet in sheets[:50])
        message = f"Choose a sheet with ?sheet=. The workbook has {listing}."
        raise refusals.unreadable("choose_sheet", message, path="query.sheet")
    return fitting[0]


def _header(sheet: CalamineSheet, knows: names.Knows) -> names.Header:
    rows = sheet.to_python(skip_empty_area=False, nrows=names.HEADER_WITHIN_ROWS)
    return names.find_header([list(map(_text, row)) for row in rows], knows)


def _text(cell: Any) -> str:
    """An error such as #REF! must not pass for an empty cell, which means not given."""
    return cell.value if isinstance(cell, CellError) else cells.text_of(cell)
