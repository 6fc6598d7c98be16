"""Linking constants: the slope and shift that carry one set of curves onto another.

With θ' = slope × θ + shift, they minimise a mean over the new population of

    haebara         Σ w (P_old(θ') − P_new(θ))²       over all the categories
    stocking_lord   (Σ w (E_old(θ') − E_new(θ)))²     where E is a curve's expected score

and w is each curve's weight.
"""

from collections.abc import Sequence
from math import exp, log

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.errors import EngineError, NotConverged
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import weighted_abilities

METHODS = ("stocking_lord", "haebara")

_CUT_WEIGHT = 30.0  # of a gap at a cut, beside the root mean square of those elsewhere


def linking_constants(
    old: Parameters,
    new: Parameters,
    method: str,
    weights: Floats | None = None,
    cuts: Sequence[float] = (),
) -> tuple[float, float]:
    """The slope and shift that best carry `new` onto `old`, by the items that both have.

    `weights` has one for each curve of `new`, and is by default P(k). A one-parameter `new` is
    only given the slope of `old` and shifted, unless `old` follows another model. At `cuts`,
    which are on the old scale, the expected scores are made to agree, as far as a line can.
    """
    from scipy.optimize import least_squares  # slow to load, so kept out of start-up

    known = set(old.items)
    common = np.flatnonzero(np.array([item in known for item in new.items])[new.index.item])
    if method not in METHODS or not len(common):
        raise EngineError(
            "Linking constants need the method stocking_lord or haebara, and two sets of curves "
            "that have items in common."
        )
    targets = old.functions.take(new.index.positions_in(old.index)[common])
    own = new.functions.take(common)
    shares = (new.index.probability if weights is None else weights)[common]
    shares, categories = shares / shares.sum(), own.categories
    stretches = not new.has_fixed_unit or old.model is not new.model
    rigid = new.unit / old.unit
    theta, density = weighted_abilities(new.population, depth=18)
    chances = np.exp(own.logs(theta))

    def constants(x: Floats) -> tuple[float, float]:
        return exp(x[1]) if stretches else rigid, float(x[0])

    def gaps(x: Floats) -> Floats:
        slope, shift = constants(x)
        each = (np.exp(targets.logs(slope * theta + shift)) - chances) * np.sqrt(density)
        if method == "stocking_lord":
            return np.asarray(shares @ categories.total_points(each))
        return np.ravel(np.sqrt(shares)[categories.curve] * each.T)

    def with_cuts(x: Floats) -> Floats:
        (slope, shift), at = constants(x), np.array(cuts)
        at_cuts = targets.expected_scores(at) - own.expected_scores((at - shift) / slope)
        return np.append(gaps(x), _CUT_WEIGHT * shares @ at_cuts)

    log_slope = np.median(np.log(own.a / targets.a)) if stretches else log(rigid)
    start = [np.median(targets.b - exp(log_slope) * own.b), log_slope][: 1 + stretches]
    misfit = with_cuts if cuts else gaps
    found = least_squares(misfit, start, xtol=1e-12, ftol=1e-12, gtol=1e-12)  # type: ignore[operator]
    if not found.success:
        raise NotConverged(
            "No linking constants were found. Choose other anchors, or more records."
        )
    return constants(found.x)
