"""Signs that a whole set of scores should not be trusted, whatever its items look like."""

from collections.abc import Iterator

import numpy as np
from scipy.special import pdtrc

from ogive.engine.arrays import Indices, Mask
from ogive.engine.calibration.warnings import FitWarning
from ogive.engine.responses import Responses

MIN_RELIABILITY = 0.5  # below it, most of the variance in scores is error

_ZEROS_LEVEL, _ZEROS_SHARE = 0.001, 0.01


def reliability_warnings(reliability: float) -> Iterator[FitWarning]:
    if reliability < MIN_RELIABILITY:
        yield FitWarning(
            "low_reliability",
            None,
            f"The reliability is only {reliability:.2f}, so differences between scores are mostly "
            "error. Do not decide anything by them. Check that the keys and columns line up and "
            "that the items measure one thing, or give each examinee more items.",
        )


def zero_score_warnings(responses: Responses) -> Iterator[FitWarning]:
    """Absentees marked as wrong make a spike at 0, which a hard test's floor does not.

    The model is no judge of this, since it bends to fit them. So the zeros are tested against a
    Poisson count of twice as many as got just one item.
    """
    reached = responses.reached()
    credited = _items_with_points(reached)[reached.lengths > 1]
    zeros, ones = (int(np.count_nonzero(credited == count)) for count in (0, 1))
    if zeros > _ZEROS_SHARE * len(credited) and pdtrc(zeros - 1, 2 * ones + 1) < _ZEROS_LEVEL:
        yield FitWarning(
            "zero_scores",
            None,
            f"{zeros:,} of {len(credited):,} records earned no point at all, while only {ones:,} "
            "got just one item. If those examinees were absent, they inflate the slopes and the "
            "reliability. Void them, or ask again with without_zero_scores.",
        )


def has_zero_score(responses: Responses) -> Mask:
    return np.equal(_items_with_points(responses), 0)


def _items_with_points(responses: Responses) -> Indices:
    by_chunk = (
        np.diff(np.flatnonzero(c.points).searchsorted(c.offsets)) for c in responses.chunks()
    )
    return np.concatenate([np.empty(0, np.intp), *by_chunk])
