"""Columns of small numbers that may be no items: totals, constants and other facts of a sitting."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from ogive.service.domain.files.items.keys_across import Doubts
from ogive.service.domain.files.responses.cell_codes import MARK_ROUNDING
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.table import Column

_ROWS = 500  # that are enough to tell a total by
_MOST_TOTALS = 30
# Rows, for a pattern to be no accident. It takes more where a column is named as others are.
_FEWEST, _FEWEST_IN_SERIES = 3, 20
_CLOSE = 0.98  # as a correlation with the rest, which no item has


def first_numbers(columns: Collection[Column]) -> NDArray[np.float64]:
    """Give the numbers in the first rows, by row and column. Any other cell is NaN."""
    return np.column_stack([column.numbers[column.codes[:_ROWS]] for column in columns])


def doubts(named: dict[Column, str], stated: Collection[Column]) -> Doubts:
    """Say why some columns may be no items, and which option is then likely.

    The `stated` ones have headers that show them to be items, whatever their cells hold.
    """
    loners, unnumbered = (find([*named.values()]) for find in (names.loners, names.unnumbered))
    totals, found = _totals([*named]), Doubts()
    for column, name in named.items():
        filled = [times for text, times in column.tally() if times and not cells.is_missing(text)]
        is_alone, rows = name in loners, len(column.codes)
        fewest, likely = (_FEWEST, "ignore") if is_alone else (_FEWEST_IN_SERIES, "keep_columns")
        if totals.get(column, 0) >= fewest:
            found[column] = "This column seems to be a total of others.", "ignore"
        elif column not in stated and not filled and rows >= (1 if is_alone else fewest):
            found[column] = "This column is empty.", likely
        elif column not in stated and len(filled) == 1 and filled[0] >= max(fewest, rows / 2):
            found[column] = "This column has the same value in every row.", likely
        elif name in unnumbered:
            found[column] = "This column is not named as the items are.", None
    return found


def _totals(columns: list[Column]) -> dict[Column, int]:
    """Find each column that sums some adjacent ones, or nearly all, and how many rows show it."""
    if len(columns) < 3 or not len(columns[0].codes):
        return {}
    values, found = np.nan_to_num(first_numbers(columns), posinf=0, neginf=0).clip(-1e6, 1e6), {}
    for at in np.argsort(-values.max(axis=0), kind="stable")[:_MOST_TOTALS]:
        own, others = values[:, at], np.delete(values, at, axis=1)
        so_far = np.pad(others, ((0, 0), (1, 0))).cumsum(axis=1)
        # Only a run with the right mean can be right in every row.
        means = so_far.mean(axis=0)
        ends = np.searchsorted(means[:-1], means + own.mean() - 2 * MARK_ROUNDING)
        starts = np.flatnonzero(ends - np.arange(len(ends)) > 1)
        gaps = abs(so_far[:, ends[starts]] - so_far[:, starts] - own[:, None])
        is_sum = own.max() > 1 and (gaps <= 5 * MARK_ROUNDING).all(axis=0).any()
        rest = so_far[:, -1]
        is_varied = len(own) >= _FEWEST_IN_SERIES and np.ptp(own) > 1 and np.ptp(rest)
        if is_sum or (is_varied and np.corrcoef(own, rest)[0, 1] > _CLOSE):
            found[columns[at]] = int(np.count_nonzero(own))
    return found
