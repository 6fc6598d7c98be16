"""The observed information matrix, by Louis's identity, and the standard errors it gives.

It is the information there would be if abilities were known, less the posterior variance of
each record's score vector, plus the prior's.
"""

import numpy as np
from scipy.linalg import lapack

from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.missing_information import subtract_missing
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.curve_rows import LIMITS
from ogive.engine.errors import NoFiniteEstimate, TooLarge, listed
from ogive.engine.models.base import SHAPE
from ogive.engine.quadrature import pieces

MAX_PARAMETERS = 14_000  # the matrix then takes 1.6 GB

_DIFFERENCE = 1e-5


def check_size(parameters: int) -> None:
    """Refuse standard errors for so many parameters that their matrix would be too large."""
    if parameters > MAX_PARAMETERS:
        raise TooLarge(
            f"Standard errors for {parameters:,} parameters would need {parameters**2 * 8e-9:.1f} "
            f"GB; the limit is {MAX_PARAMETERS:,} parameters. Calibrate fewer items at a time, "
            "choose a simpler schedule effect, or go without standard errors."
        )


def information(objective: Objective, point: Point) -> Floats:
    """Return the observed information, which is minus the Hessian of the objective."""
    matrix = np.zeros((objective.layout.size, objective.layout.size))
    _add_complete(objective, point, matrix)
    subtract_missing(objective, point, matrix)
    if objective.prior:
        objective.prior.add_information(point.vector, matrix)
    return matrix


def information_root(objective: Objective, point: Point) -> Floats:
    """Return the information's Cholesky factor in the upper triangle; the rest is not cleared."""
    layout = objective.layout
    # The transpose is the layout in which LAPACK can work in place.
    root, failed_at = lapack.dpotrf(information(objective, point).T, overwrite_a=True, clean=False)
    if failed_at:
        owners = np.nonzero(layout.free)[0][failed_at - 1 : failed_at]
        names = listed(layout.index.items[item].id for item in owners)
        what = f"item {names}" if names else "the population or a shared slope"
        raise NoFiniteEstimate(
            f"The responses do not determine {what}, so there are no standard errors. Use the "
            "estimator map or a simpler model, or add items and records."
        )
    objective.tick()
    return np.asarray(root)


def curve_errors(objective: Objective, point: Point) -> Floats:
    """Return the standard errors of each step's parameters, (T, M); NaN on those not estimated."""
    layout, decoded = objective.layout, point.tables.decoded
    if not layout.item_size:
        return np.full(layout.estimated.shape, np.nan)
    # The covariance is this triangle times its transpose, and only each item's own block is needed.
    inverse = lapack.dtrtri(information_root(objective, point), overwrite_c=True)[0]
    covariance = np.empty((*layout.places.shape, layout.places.shape[1]))
    for items in pieces(len(covariance), inverse[layout.places[0]].size):
        rows = _upper_rows(inverse, layout.places[items])
        covariance[items] = rows @ rows.mT
    covariance = covariance[layout.index.step_item]
    variances = ((decoded.jacobian @ covariance) * decoded.jacobian).sum(axis=2)
    slopes = _upper_rows(inverse, np.arange(layout.size)[layout.slope_places])
    variances[:, 0] += decoded.slope_jacobian**2 @ (slopes**2).sum(axis=1)
    variances[~layout.estimated] = np.nan
    if "c" in layout.names:  # at an end of its range, c is not nearly normal
        c, (low, high) = decoded.values[SHAPE], LIMITS["c"]
        variances[np.minimum(c - low, high - c) < 1e-3, layout.names.index("c")] = np.nan
    return np.asarray(np.sqrt(variances))


def _upper_rows(triangle: Floats, places: Indices) -> Floats:
    return np.asarray(triangle[places] * (np.arange(len(triangle)) >= places[..., None]))


def _add_complete(objective: Objective, point: Point, matrix: Floats) -> None:
    """Add the information that there would be if abilities were known, by finite differences.

    With the counts held, items do not interact, so one difference serves every item.
    """
    layout = objective.layout

    def response(places: Indices) -> Floats:
        nudge = np.zeros(layout.size)
        nudge[places] = _DIFFERENCE
        down, up = (
            objective.gradient(objective.tables(point.vector + sign * nudge), point.counts)
            for sign in (-1, 1)
        )
        return (down - up) / (2 * _DIFFERENCE)

    for places, free in zip(layout.places.T, layout.free.T, strict=True):
        np.add.at(
            matrix,
            (layout.places, places[:, None]),
            layout.spread(response(places[free])) * free[:, None],
        )
    for place in range(layout.item_size, layout.size):
        matrix[place] = matrix[:, place] = response(np.array([place]))
