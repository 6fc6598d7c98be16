"""Workbooks: xlsx, xls and ods."""

import zipfile
from functools import partial
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ogive.service.kit.errors import Cure
from ogive.service.kit.files import cells, names, refusals, sheet_xml
from ogive.service.kit.files.assembly import assemble, encoded
from ogive.service.kit.files.table import Table
from ogive.service.kit.files.upload import ZIP
from ogive.service.kit.schema import composed


def read(content: bytes, search: names.Search, sheet: str | None, max_bytes: int) -> Table:
    """Read the named sheet, or else the only one that can be meant, as a table."""
    with refusals.refusing_damage("workbook", CalamineError, ParseError, LookupError):
        unsaved = {}
        if content.startswith(ZIP):  # an .xls has at most 65,536 rows and 256 columns
            with zipfile.ZipFile(BytesIO(content)) as archive:
                unsaved = sheet_xml.survey(archive, max_bytes)
        with CalamineWorkbook.from_filelike(BytesIO(content)) as workbook:
            chosen = _choose(workbook, search, sheet)
            rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
            found = _header(chosen, search)
    if found.merit <= (0, 1):
        raise refusals.not_a_table(f"The sheet {chosen.name!r} has no header row.")
    header, *body = rows[found.row :]
    columns = (encoded([_text(row[at]) for row in body]) for at in range(len(header)))
    numbers = np.arange(len(body), dtype=np.int32) + found.row + 2
    table = assemble(list(map(_text, header)), columns, numbers, found.row + 1)
    table.above = [list(map(_text, row)) for row in rows[: found.row]]
    table.unsaved = [cell for cell in unsaved.get(chosen.name, ()) if cell[0] >= table.header_row]
    return table


def _choose(workbook: CalamineWorkbook, search: names.Search, wanted: str | None) -> CalamineSheet:
    """The sheet that was asked for, or the only one that can be meant."""
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        fitting = [load(s.name) for s in sheets if composed(s.name).casefold() == wanted.casefold()]
    else:
        visible = (load(s.name) for s in sheets if s.visible == SheetVisibleEnum.Visible)
        filled = [sheet for sheet in visible if sheet.height]
        if not filled:
            raise refusals.not_a_table("The workbook is empty.")
        fitting = [sheet for sheet in filled if _header(sheet, search).known] or filled
    if len(fitting) != 1:
        listing = ", ".join(repr(sheet.name) for sheet in sheets[:50])
        cures = (Cure("sheet", sheet.name, "to read that one") for sheet in sheets[:50])
        message = f"The workbook has the sheets {listing}."
        raise refusals.unreadable("choose_sheet", message, *cures, path="query.sheet")
    return fitting[0]


def _header(sheet: CalamineSheet, search: names.Search) -> names.Header:
    rows = sheet.to_python(skip_empty_area=False, nrows=names.HEADER_WITHIN_ROWS)
    return names.find_header([list(map(_text, row)) for row in rows], search)


def _text(cell: Any) -> str:
    """Write a cell as text. An error such as #REF! must not pass for an empty cell."""
    return cell.value if isinstance(cell, CellError) else cells.text_of(cell)
