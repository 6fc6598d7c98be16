"""Names for the kinds of array that the engine passes around.

Shapes in comments use these letters: R records, I items, C curves, T steps from one category of a
curve to the next, K = C + T categories, G groups, Q nodes of an ability grid, and M parameters of
a step. A right-or-wrong curve has one step, so without partial credit T = C.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Precision: TypeAlias = type[np.float32] | type[np.float64]


def runs(starts: Indices, lengths: Indices) -> Indices:
    """Concatenate `range(start, start + length)` for each start and length."""
    found: Indices = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    found += np.arange(len(found))
    return found


def sample_positions(length: int, most: int) -> Indices:
    """Draw at most `most` positions below `length`, in rising order, with a fixed seed."""
    return np.sort(np.random.default_rng(0).choice(length, min(most, length), replace=False))


def slices(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into consecutive slices of `step`, which is taken to be at least 1."""
    step = max(step, 1)
    return [slice(start, start + step) for start in range(0, length, step)]
