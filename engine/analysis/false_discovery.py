"""False discovery control: the i-th smallest of m p-values has q = min over j ≥ i of m p_j / j."""

import numpy as np

from ogive.engine.arrays import Floats


def q_values(p_values: Floats, tests: int | None = None) -> Floats:
    """Return Benjamini and Hochberg's adjusted p-values. NaN marks an untested one, and stays.

    `tests` is how many there were in all, if only the promising ones are given.
    """
    tested = np.flatnonzero(~np.isnan(p_values))
    order = tested[np.argsort(p_values[tested])]
    scaled = p_values[order] * (tests or len(order)) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return adjusted
