"""From the cells that a format's reader found to a table, tidied in the same way for all."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.service.kit.errors import Faults
from ogive.service.kit.files.cells import unguard_formulas
from ogive.service.kit.files.table import Codes, Column, Table
from ogive.service.kit.schema import composed

_PANDAS_UNNAMED = re.compile(r"Unnamed: \d+")


def assemble(
    header: Sequence[str],
    cells: Iterable[Any],
    row_numbers: Codes,
    header_row: int,
    faults: Faults | None = None,
) -> Table:
    """Make a table from `encoded` columns, without padding and empty rows or columns."""
    tidy_header = _tidy(pa.array(header, pa.string())).to_pylist()
    tidy_header = ["" if _PANDAS_UNNAMED.fullmatch(name) else name for name in tidy_header]
    columns = [
        _column(name, position, texts)
        for position, (name, texts) in enumerate(zip(tidy_header, cells, strict=True))
    ]
    columns = [column for column in columns if column.name or not column.is_empty]
    if all(column.blank >= 0 for column in columns):
        filled = np.zeros(len(row_numbers), bool)
        for column in columns:
            filled |= column.codes != column.blank
        row_numbers = row_numbers[filled]
        for column in columns:
            column.codes = column.codes[filled]
    return Table(columns, row_numbers, header_row, faults or Faults())


def encoded(texts: Sequence[str]) -> Any:
    """Make an Arrow column that holds each different text once."""
    return pa.array(texts, pa.string()).dictionary_encode()


def _column(name: str, position: int, cells: Any) -> Column:
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    codes, texts = cells.indices.to_numpy(), _tidy(cells.dictionary)
    if not texts.equals(cells.dictionary):
        merged = texts.dictionary_encode()
        codes, texts = merged.indices.to_numpy()[codes], merged.dictionary
    return Column(name, position, codes, texts)


def _tidy(texts: Any) -> Any:
    texts = unguard_formulas(pc.utf8_trim_whitespace(texts))
    accented = pc.invert(pc.string_is_ascii(texts))
    if not accented.true_count:
        return texts
    normalised = pa.array(map(composed, texts.filter(accented).to_pylist()), pa.string())
    return pc.replace_with_mask(texts, accented, normalised)
