"""Finding the mode: a grid that suits the starting values, and a check of the grid after."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import log, sqrt

import numpy as np

from ogive.engine.arrays import Floats, Mask
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.calibration.optimiser import maximise
from ogive.engine.calibration.parameterisation import Parameterisation
from ogive.engine.calibration.sample import Sample
from ogive.engine.errors import NotConverged
from ogive.engine.likelihood import BlockTask, in_single_precision, posterior
from ogive.engine.models.base import A
from ogive.engine.parallel import parallel_map
from ogive.engine.quadrature import Grid

_SE_SPACING = 1.1  # times the smallest standard error of a typical record
_STEEPNESS_SPACING = 1.0  # over the largest a
_END_RECORDS = 1e-3  # how many records may be expected at an end of the grid
_DISAGREEMENT = 5e-3  # in log-likelihood, between the grid and its midpoints
_WINDOW_WEIGHT = 1e-10  # the least posterior weight for which a block keeps a node
_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Mode:
    """The maximum of an objective, on a grid that has passed its check."""

    objective: Objective  # on the grid that passed the check
    point: Point
    log_likelihood: float  # on that grid and its midpoints together


def suitable_grid(sample: Sample, layout: Parameterisation, vector: Floats) -> Grid:
    """Choose a grid that is long and fine enough for the curves and groups of `vector`."""
    decoded, family = layout.decode(vector), layout.population.standard
    probes = decoded.mean + decoded.sd * np.linspace(-3, 3, 13)
    functions = replace(layout.functions, values=decoded.values)
    information = (sample.by_curve / len(sample) @ functions.information(probes)).max()
    means, sds, _ = decoded.groups
    spacing = min(
        _SE_SPACING / sqrt(sds.min() ** -2 + information * decoded.sd**2),
        _STEEPNESS_SPACING / (decoded.values[A].max() * decoded.sd),
        1.5 * family.max_spacing * sds.min(),
    )
    low, high = family.span(log(len(sample)) + 7)
    return Grid.covering(family, (means + sds * low).min(), (means + sds * high).max(), spacing)


def find_mode(objective: Objective, vector: Floats, watch: Callable[[float], None]) -> Mode:
    """Maximise the objective from `vector`, refining the grid until it passes its check."""
    for _ in range(_ROUNDS):
        objective = _narrowed(objective, vector)
        point = maximise(objective, vector, watch)
        vector, (errors, ends) = point.vector, grid_errors(objective, point)
        short = ends > _END_RECORDS
        # Errors that cancel in the sum would still pull on the estimates.
        coarse = max(abs(errors.sum()), np.linalg.norm(errors)) > _DISAGREEMENT
        if not (coarse or short.any()):
            both = point.log_likelihoods + np.logaddexp(0, errors) - log(2)
            return Mode(objective, point, float(both.sum()))
        objective = refine_grid(objective, vector, short)
    raise NotConverged(
        "Some records lie too far from the population to integrate. "
        "Check the anchors, and leave the population's mean and SD free."
    )


def _narrowed(objective: Objective, vector: Floats) -> Objective:
    """Give each block a window of the grid, leaving out the nodes where it has no weight.

    Its window then stands still like the grid, and is checked with it.
    """
    if not objective.sample.is_ranked:
        return objective
    logs, log_weights = objective.logs(objective.layout.decode(vector))
    logs = in_single_precision(logs)

    def window(task: BlockTask) -> slice:
        weights = posterior(task.block, logs, log_weights[task.group]).weights
        used = np.flatnonzero(weights.max(axis=1) > _WINDOW_WEIGHT)
        return slice(used[0], used[-1] + 1)

    windows = []
    for found in parallel_map(window, objective.tasks):
        windows.append(found)
        objective.tick()
    return replace(objective, windows=windows)


def grid_errors(objective: Objective, point: Point) -> tuple[Floats, Floats]:
    """Return each record's change in log-likelihood on the midpoints, and the mass at each end.

    That mass, (2,), is the number of records expected at the first and the last node.
    """
    logs, log_weights = objective.on(objective.grid.midpoints()).logs(point.tables.decoded)

    def of_block(task: BlockTask) -> tuple[Floats, Floats]:
        _, weights, log_likelihoods = posterior(task.block, logs, log_weights[task.group])
        return log_likelihoods, weights[[0, -1]].sum(axis=1)

    again, ends = [], np.zeros(2)
    for log_likelihoods, at_ends in parallel_map(of_block, objective.tasks):
        again.append(log_likelihoods)
        ends += at_ends
        objective.tick()
    return np.concatenate(again) - point.log_likelihoods, ends


def refine_grid(objective: Objective, vector: Floats, short: Mask) -> Objective:
    """Return the objective on a grid that is longer at its `short` ends, or else finer."""
    grid = objective.grid
    spacing = suitable_grid(objective.sample, objective.layout, vector).spacing
    spacing = min(spacing, grid.spacing * (1 if short.any() else 0.7))
    low, high = grid.nodes[[0, -1]] * (1 + 0.5 * short)
    return objective.on(Grid.covering(grid.family, low, high, spacing))
