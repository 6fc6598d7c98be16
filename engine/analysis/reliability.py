"""How precisely the sittings that were really taken measure, whatever their design.

Coefficient alpha, which on right-or-wrong items is KR-20, is for n items with total X

    alpha = n / (n − 1) × (1 − Σ var(x_i) / var(X))

The conditional standard error at θ is 1 / √I(θ) for a score that uses the pattern of responses,
and sd(X | θ) / (dE[X | θ] / dθ) for one that uses the raw score alone.
"""

import numpy as np
from scipy.special import softmax

from ogive.engine.analysis.cohort import record_logs, usable
from ogive.engine.arrays import Floats
from ogive.engine.calibration.rest_abilities import follows_ability
from ogive.engine.curves import RowFinder
from ogive.engine.parameters import Parameters
from ogive.engine.pool import item_information
from ogive.engine.quadrature import weighted_abilities
from ogive.engine.responses import Responses
from ogive.engine.scoring.scorer import NUMBER_CORRECT, Scorer, log_likelihoods

_SITTINGS = 500  # forms differ little in precision, so a sample of the records is enough


def coefficient_alpha(responses: Responses) -> float | None:
    """Return coefficient alpha, or None unless all records have one form and totals vary.

    Records with no responses are ignored.

    As in scoring, an item that was not reached earns nothing.
    """
    records, given = np.count_nonzero(responses.lengths), np.bincount(responses.item)
    items = int(np.count_nonzero(given))
    if items < 2 or records * items != len(responses.item):
        return None
    points = responses.points.reshape(records, items)
    if not (total := points.sum(axis=1).var()):
        return None
    return float(items / (items - 1) * (1 - sum(column.var() for column in points.T) / total))


def reliability_as_taken(parameters: Parameters, responses: Responses) -> float:
    """Average `marginal_reliability` over the records, each on the items that it reached."""
    sittings = usable(parameters, responses)[0].sample(_SITTINGS)
    index, sd = parameters.index, parameters.population.sd
    theta, weights = weighted_abilities(parameters.population, spacing=0.05)
    by_row = item_information(parameters, theta)[index.row_item]
    information = RowFinder(index, sittings.items).indicators(sittings) @ by_row
    by_record = information / (information + sd**-2)
    return float((_shares(parameters, sittings, theta) * by_record).sum(axis=0) @ weights)


def conditional_se(
    parameters: Parameters, responses: Responses, theta: float, method: str
) -> float | None:
    """Return the standard error of `method` at θ, or None if it is infinite.

    It is the root mean square over the records' own items and counts.
    """
    sittings = responses.sample(_SITTINGS)
    points = Scorer(parameters, responses.items).pointwise(sittings)
    at = np.full(len(sittings), theta)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if method in NUMBER_CORRECT:
            _, variance, slope = points.raw_score_moments(at)
            squares = variance / slope**2
        else:
            squares = 1 / points.test_information(at)
        error = float(np.sqrt(squares @ _shares(parameters, sittings, at[:1])[:, 0]))
    return error if np.isfinite(error) else None


def _shares(parameters: Parameters, sittings: Responses, theta: Floats) -> Floats:
    """Weigh each record by how typical its items are of those given at each θ: (R, Q).

    The weights sum to 1 over the records.

    A fixed form could be given to anyone. But an adaptive or multistage test gives hard items
    only to the able, so there a record speaks for each θ in proportion to its posterior density.
    """
    if not follows_ability(parameters, sittings):
        return np.full((len(sittings), len(theta)), 1 / len(sittings))
    logs = record_logs(parameters, sittings, theta)
    return np.asarray(softmax(logs - log_likelihoods(parameters, sittings)[:, None], axis=0))
