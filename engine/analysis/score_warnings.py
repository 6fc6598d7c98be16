"""Signs that a whole set of scores should not be trusted, whatever its items look like."""

from collections.abc import Iterator

import numpy as np
from scipy.special import pdtrc

from ogive.engine.arrays import Indices, Mask
from ogive.engine.errors import FitWarning
from ogive.engine.responses import Responses

MIN_RELIABILITY = 0.5  # below it, most of the variance in scores is error

_ZEROS_LEVEL, _ZEROS_SHARE = 0.001, 0.01


def reliability_warnings(reliability: float) -> Iterator[FitWarning]:
    """Yield a warning if the reliability is too low for the scores to be used."""
    if reliability < MIN_RELIABILITY:
        yield FitWarning(
            "low_reliability",
            None,
            f"The reliability is only {reliability:.2f}, so differences between scores are mostly "
            "error. Do not decide anything by them. Check that the keys and columns line up and "
            "that the items measure one thing, or give each examinee more items.",
        )


def absentees(responses: Responses) -> Mask:
    """Mark the records that earned no point, if there are too many for all to have tried.

    Absentees marked as wrong make a spike at 0, which a hard test's floor does not. The model is no
    judge of this, since it bends to fit them. So the zeros are tested against a Poisson count of
    twice as many as got just one item.
    """
    reached = responses.reached()
    credited = np.where(reached.lengths > 1, _items_with_points(reached), -1)
    zeros, ones = (int(np.count_nonzero(credited == count)) for count in (0, 1))
    is_spike = (
        zeros > _ZEROS_SHARE * np.count_nonzero(credited >= 0)
        and pdtrc(zeros - 1, 2 * ones + 1) < _ZEROS_LEVEL
    )
    return np.asarray((credited == 0) & is_spike)


def zero_score_warnings(responses: Responses, left_out: bool = False) -> Iterator[FitWarning]:
    """Yield a warning if there are `absentees`. `left_out` says that the caller drops them."""
    if count := np.count_nonzero(absentees(responses)):
        outcome = (
            "They were left out, since they would inflate the slopes and the reliability. If they "
            "did sit the exam, ask again with without_zero_scores set to false."
            if left_out
            else "They inflate the slopes and the reliability. If they were absent, void their "
            "records, or ask again with without_zero_scores set to true."
        )
        message = (
            f"{count:,} records earned no point at all. That is far more than got just one item "
            f"right, so these examinees were probably absent. {outcome}"
        )
        yield FitWarning("zero_scores", None, message)


def has_zero_score(responses: Responses) -> Mask:
    """Mark the records that earned no point: (R,)."""
    return np.equal(_items_with_points(responses), 0)


def _items_with_points(responses: Responses) -> Indices:
    by_chunk = (
        np.diff(np.flatnonzero(c.points).searchsorted(c.offsets)) for c in responses.chunks()
    )
    return np.concatenate([np.empty(0, np.intp), *by_chunk])
