"""Wald tests of each item's shift and tilt, against those of the items that show none.

With (I, D) differences d and their (I, D, D) precisions W, item i's contrast is
d_i − (Σ W_j)⁻¹ Σ W_j d_j, over the other anchors j. The anchors are found by purification.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ogive.engine.arrays import Floats, Mask

_SHIFT_SHARE = 0.8  # of the error rate; the rest goes to the test of slopes
_SUSPECT = 0.01  # an item with a smaller p-value helps to judge no other


class Allowance(NamedTuple):
    """The shift of each item that misfit alone could explain, and its variance.

    To be significant, an item's shift must lie beyond both this and 0, on the same side.
    """

    shifts: Floats
    variances: Floats


class Contrasts:
    """Wald tests of each item's difference against the weighted mean of the other anchors.

    `steady` marks the anchors.
    """

    def __init__(
        self, differences: Floats, covariances: Floats, steady: Mask, allowance: Allowance | None
    ) -> None:
        self.steady = steady
        weights = np.linalg.inv(covariances) * steady[:, None, None]
        weighted = weights @ differences[:, :, None]
        self.shared: Floats = (np.linalg.inv(weights.sum(axis=0)) @ weighted.sum(axis=0))[:, 0]
        of_others = np.linalg.inv(weights.sum(axis=0) - weights)
        self.values: Floats = differences - (of_others @ (weighted.sum(axis=0) - weighted))[:, :, 0]
        # Taken where the item tells most, the shift is independent of the tilt.
        covariance = covariances + of_others
        precision = np.linalg.inv(covariance)[:, 0]
        self.shifts: Floats = (precision * self.values).sum(axis=1) / precision[:, 0]
        self.shift_errors: Floats = precision[:, 0] ** -0.5
        self.z: Floats = np.abs(self.shifts) / self.shift_errors
        if allowance:
            beyond = np.sign(self.shifts) * (self.shifts - allowance.shifts)
            self.z = np.clip(
                beyond / np.sqrt(self.shift_errors**2 + allowance.variances), 0, self.z
            )
        self.p_values: Floats = 2 * ndtr(-self.z)
        self.has_tilts = differences.shape[1] > 1
        if self.has_tilts:
            z = np.abs(self.values[:, 1]) / np.sqrt(covariance[:, 1, 1])
            either = np.minimum(self.p_values / _SHIFT_SHARE, 2 * ndtr(-z) / (1 - _SHIFT_SHARE))
            self.z, self.p_values = np.maximum(self.z, z), np.minimum(either, 1)


def purified(
    differences: Floats, covariances: Floats, steady: Mask, allowance: Allowance | None
) -> Contrasts:
    """Test the items, dropping the worst anchors a few at a time while a majority is left."""
    steady, fewest = steady.copy(), steady.sum() // 2 + 1
    while True:
        found = Contrasts(differences, covariances, steady, allowance)
        suspects = np.flatnonzero(steady & (found.p_values < _SUSPECT))
        count = min(-(-len(suspects) // 10), steady.sum() - fewest)
        if not count:
            return found
        steady[suspects[np.argsort(-found.z[suspects])[:count]]] = False
