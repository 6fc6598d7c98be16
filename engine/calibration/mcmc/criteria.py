"""DIC and WAIC, from one pass over the data for each draw.

DIC = 2 mean(D) − D(means)                      D = −2 log p(responses | curves, θ)
WAIC = −2 Σ_r (log mean(p_r) − var(log p_r))    p_r is record r's marginal likelihood
"""

from dataclasses import dataclass

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.objective import Objective
from ogive.engine.calibration.progress import Progress
from ogive.engine.curves import RowFinder
from ogive.engine.likelihood import posterior
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses
from ogive.engine.scoring.pointwise import Pointwise


@dataclass(frozen=True, eq=False)
class Averages:
    """The means over draws that DIC and WAIC need.

    Abilities are integrated on the grid, which adds no noise of its own.
    """

    theta: Floats  # (R,)
    deviance: float  # conditional on the abilities
    log_density: float  # of each record's mean marginal likelihood, summed
    variance: float  # of each record's marginal log-likelihood, summed


def averages(objective: Objective, vectors: Floats, progress: Progress) -> Averages:
    """Average abilities and likelihoods over the (draws, size) `vectors`."""
    sample, layout, grid = objective.sample, objective.layout, objective.grid
    theta, mean, squares = np.zeros((3, len(sample)))
    total, latest, conditional = np.full(len(sample), -np.inf), np.empty(len(sample)), 0.0
    for count, vector in enumerate(vectors, 1):
        decoded = layout.decode(vector)
        nodes = decoded.mean + decoded.sd * grid.nodes
        table, log_weights = objective.logs(decoded)
        for stored, group in zip(sample.blocks, sample.block_groups, strict=True):
            block, weights, log_likelihoods = posterior(stored, table, log_weights[group])
            theta[block.records] += nodes @ weights
            latest[block.records] = log_likelihoods
            # By Bayes's rule, log p(record | θ) = log p(record) + log posterior − log prior.
            gain = np.vdot(weights, np.log(weights) - log_weights[group, :, None])
            conditional += float(log_likelihoods.sum() + gain)
        np.logaddexp(total, latest, out=total)
        change = latest - mean  # Welford's update
        mean += change / count
        squares += change * (latest - mean)
        progress(count / len(vectors))
    return Averages(
        theta / len(vectors),
        -2 * conditional / len(vectors),
        float((total - np.log(len(vectors))).sum()),
        float(squares.sum() / (len(vectors) - 1)),
    )


def conditional_deviance(parameters: Parameters, responses: Responses, theta: Floats) -> float:
    """Return −2 log p(responses | parameters, θ), given an ability for each record."""
    finder, total, start = RowFinder(parameters.index, responses.items), 0.0, 0
    for chunk in responses.chunks():
        points = Pointwise(parameters, finder, chunk)
        total += float(points.observed(points.at(theta[start : start + len(chunk)]).logs).sum())
        start += len(chunk)
    return -2 * total
