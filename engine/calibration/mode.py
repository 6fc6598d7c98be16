"""Finding the mode: starting values, a grid that suits them, and a check of the grid after."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import log, pi, sqrt

import numpy as np

from ogive.engine.arrays import Floats, Mask
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.calibration.optimiser import maximise
from ogive.engine.calibration.parameterisation import Parameterisation
from ogive.engine.calibration.sample import RestScores, Sample
from ogive.engine.design import Block
from ogive.engine.errors import NotConverged
from ogive.engine.likelihood import posterior
from ogive.engine.parallel import each
from ogive.engine.quadrature import Grid

_SE_SPACING = 1.1  # times the smallest standard error of a typical record
_STEEPNESS_SPACING = 1.0  # over the largest a
_END_RECORDS = 1e-3  # how many records may be expected at an end of the grid
_DISAGREEMENT = 5e-3  # in log-likelihood, between the grid and its midpoints
_WINDOW_WEIGHT = 1e-10  # the least posterior weight for which a block keeps a node
_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Mode:
    objective: Objective  # on the grid that passed the check
    point: Point
    log_likelihood: float  # on that grid and its midpoints together


def starting_vector(
    sample: Sample, rest: RestScores, layout: Parameterisation, centre: Floats
) -> Floats:
    """Slopes from biserial correlations, then difficulties that give the observed proportions."""
    model, index, population = layout.model, layout.index, layout.population
    free = centre * (layout.kind != "b")
    values = layout.decode(layout.join(free, 0, 0)).values
    # Near its middle, each curve is like a normal ogive with this slope in z.
    shape = values[2]
    middle = np.nan_to_num(model.quantile(np.full(len(index), 0.5), shape))
    probit = sqrt(pi / 2) * model.slopes(middle, shape, model.logs(middle, shape))[1]

    p = (sample.right + 1) / (sample.given + 2)
    to_biserial = 1.25 * (4 * p * (1 - p)) ** -0.25
    reliability = 1 / (1 + 5 * len(sample) / sample.given.sum())
    loadings = np.nan_to_num(rest.by_item, nan=0.3) * to_biserial / sqrt(reliability)
    typical = np.average(loadings, weights=sample.given)
    loadings = np.clip(
        typical + (loadings - typical) * sample.given / (sample.given + 50), 0.1, 0.85
    )
    spread = (loadings / np.sqrt(1 - loadings**2))[index.item] / probit  # the SD of z
    sd = population.sd
    if model.has_slope:
        free += (layout.kind == "a") * (np.log(spread / sd)[index.first, None] - free)
    elif layout.estimates_sd:
        sd = float(spread.mean())
    a, b, _ = layout.decode(layout.join(free, 0, 0)).values

    given = sample.by_curve.sum(axis=0)
    observed = (sample.by_curve[1] + 2 * p[index.item]) / (given + 2)
    z = np.nan_to_num(model.quantile(observed, shape), nan=-3.0)
    z = middle + (z - middle) * np.sqrt(1 + (probit * a * sd) ** 2)
    weights = layout.linear[:, model.parameter_names.index("b")] * (given[:, None] + 0.01)
    wanted = population.mean + np.clip(-z / a, -6 * max(sd, 1), 6 * max(sd, 1)) - b
    free += index.per_item(weights * wanted[:, None]) / (index.per_item(weights) + 1e-12)
    return layout.join(free, population.mean, log(sd))


def suitable_grid(sample: Sample, layout: Parameterisation, vector: Floats) -> Grid:
    decoded, family = layout.decode(vector), layout.population.standard
    probes = decoded.mean + decoded.sd * np.linspace(-3, 3, 13)
    per_record = sample.by_curve.sum(axis=0) / len(sample)
    information = (per_record @ layout.model.information(decoded.values, probes)).max()
    spacing = min(
        _SE_SPACING / sqrt(1 + information * decoded.sd**2),
        _STEEPNESS_SPACING / (decoded.values[0].max() * decoded.sd),
        1.5 * family.max_spacing,
    )
    return Grid.covering(family, *family.span(log(len(sample)) + 7), spacing)


def find_mode(objective: Objective, vector: Floats, watch: Callable[[float], None]) -> Mode:
    """Maximise on a grid that stands still; while it fails its check, mend it and go on."""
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
        objective = mended(objective, vector, short)
    raise NotConverged(
        "Some records lie too far from the population to integrate. "
        "Check the anchors, and leave the population's mean and SD free."
    )


def _narrowed(objective: Objective, vector: Floats) -> Objective:
    """A block of records of like ability has no use for most of the grid.

    Its window then stands still like the grid, and is checked with it.
    """
    if not objective.sample.is_ranked:
        return objective
    logs, log_weights = objective.tables(vector).logs, objective.grid.log_weights

    def window(block: Block) -> slice:
        heaviest = posterior(block, logs, log_weights).weights.max(axis=1)
        used = np.flatnonzero(heaviest > _WINDOW_WEIGHT)
        return slice(used[0], used[-1] + 1)

    windows = []
    for found in each(window, objective.sample.blocks):
        windows.append(found)
        objective.tick()
    return replace(objective, windows=windows)


def grid_errors(objective: Objective, point: Point) -> tuple[Floats, Floats]:
    """How each record's log-likelihood differs on the midpoints, and the records at each end."""
    between = objective.on(objective.grid.midpoints())
    logs, log_weights = between.tables(point.vector).logs, between.grid.log_weights

    def of_block(block: Block) -> tuple[Floats, Floats]:
        _, weights, log_likelihoods = posterior(block, logs, log_weights)
        return log_likelihoods, weights[[0, -1]].sum(axis=1)

    again, ends = [], np.zeros(2)
    for log_likelihoods, at_ends in each(of_block, objective.sample.blocks):
        again.append(log_likelihoods)
        ends += at_ends
        objective.tick()
    return np.concatenate(again) - point.log_likelihoods, ends


def mended(objective: Objective, vector: Floats, short: Mask) -> Objective:
    """On a grid that is longer at its short ends, or else finer."""
    grid = objective.grid
    spacing = suitable_grid(objective.sample, objective.layout, vector).spacing
    spacing = min(spacing, grid.spacing * (1 if short.any() else 0.7))
    low, high = grid.nodes[[0, -1]] * (1 + 0.5 * short)
    return objective.on(Grid.covering(grid.family, low, high, spacing))
