"""How long items take, and how sittings compare with that.

These figures describe, and test nothing. Honest examinees differ so much in how they spend their
time that a test of it names many of them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.engine.arrays import Floats, Indices, Mask

FEWEST_TIMES = 5  # for an item's median to be something to compare with
RUSHED_SHARE = 0.2  # of an item's median time
FEWEST_RUSHED = 3  # one or two quick answers at the end are common


class Paces(NamedTuple):
    """Each field has an entry for each record."""

    seconds: Floats  # in all, or NaN if no response was timed
    pace: Floats  # the median of its times over their items' usual times, or NaN
    rushed: Indices  # how many responses it ended with that were very quick

    @property
    def ended_in_a_rush(self) -> Mask:
        """Whether each record's last responses were too quick, and too many, to be considered."""
        return self.rushed >= FEWEST_RUSHED


def medians(group: NDArray[Any], values: NDArray[Any], groups: int) -> tuple[Floats, Indices]:
    """Return the median and the size of each group, in single precision. No value may be negative.

    Such floats sort as their bits do. So one sort of integers orders every group, and that is
    many times faster than `lexsort`.
    """
    keys = group.astype(np.uint64) << np.uint64(32) | values.astype(np.float32).view(np.uint32)
    keys.sort()
    ordered, sizes = keys.astype(np.uint32).view(np.float32), np.bincount(group, minlength=groups)
    found, filled = np.full(groups, np.nan), sizes > 0
    starts, counts = (sizes.cumsum() - sizes)[filled], sizes[filled]
    found[filled] = ordered[[starts + (counts - 1) // 2, starts + counts // 2]].mean(0, float)
    return found, sizes


def paces(record: Indices, seconds: Floats, usual: Floats, records: int) -> Paces:
    """Set each record's times against the `usual` times of the same items.

    The arrays have an entry for each response that was reached, by record and then in the order
    given. A time that is not known is NaN.
    """
    timed = ~np.isnan(seconds)
    counts, sums = (np.bincount(record[timed], each, records) for each in (None, seconds[timed]))
    totals = np.where(counts, sums, np.nan)
    ratios = np.divide(seconds, usual, out=np.full(len(seconds), np.nan), where=usual > 0)
    known = ~np.isnan(ratios)
    lengths = np.bincount(record, minlength=records)
    later = lengths.cumsum()[record] - 1 - np.arange(len(record))  # how many responses follow
    steady, rushed = ~(ratios < RUSHED_SHARE), lengths.copy()
    np.minimum.at(rushed, record[steady], later[steady])
    return Paces(totals, medians(record[known], ratios[known], records)[0], rushed)
