"""Two stray quotes make one cell of all the rows between them, and the file still parses."""

import re

import numpy as np
import pyarrow.compute as pc

from ogive.service.kit.files.table import Column, Table

_BEYOND = "\0"  # stands for a cell that comes after the closing quote
_MESSAGE = (
    "A quote opens in this cell and closes only in a later row, so the rows between would be lost. "
    "Remove the quote, or close it in this row."
)


def refuse_swallowed_rows(table: Table, separator: str) -> None:
    """The table's cells must be untrimmed, since a lone quote starts one with a line end."""
    width = len(table.columns)

    def is_row(cells: list[str]) -> bool:
        """Prose can have as many commas as a row, but not the cells that the columns have."""
        return len(cells) == width and any(
            len(text) < 2 or text in table.columns[at].distinct
            for at, text in enumerate(map(str.strip, cells))
            if text != _BEYOND
        )

    def holds_rows(text: str, column: Column) -> bool:
        _, *later = (line.split(separator) for line in re.split(r"[\r\n]+", text))
        later[-1] += [_BEYOND] * (width - 1 - column.position)
        if column.position == 0:  # the last line has only a first cell, so judge by the first line
            later[-1] = re.split(r"[\r\n]", text)[0].split(separator)
        return 2 * sum(map(is_row, later)) >= len(later)

    for column in table.columns:
        broken = np.flatnonzero(np.asarray(pc.match_substring_regex(column.texts, r"[\r\n]")))
        if codes := [at for at in broken.tolist() if holds_rows(column.values[at], column)]:
            wrong = np.isin(column.codes, codes)
            table.refuse_rows(wrong, column, "stray_quote", _MESSAGE)
