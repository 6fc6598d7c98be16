"""From the mode to draws of the vector, on a grid that is shown to suit them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf, isfinite

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.mcmc.chains import Chains, run_chains
from ogive.engine.calibration.mcmc.coordinates import Coordinates
from ogive.engine.calibration.mcmc.settings import McmcSettings
from ogive.engine.calibration.mode import Mode, grid_errors, refine_grid
from ogive.engine.calibration.objective import Objective
from ogive.engine.calibration.priors import SampledPrior
from ogive.engine.calibration.progress import Progress
from ogive.engine.errors import NotConverged

# An error in the log-density with this root mean square moves no posterior mean by more than
# that many of its SDs.
_GRID_ERROR, _ROUNDING_ERROR = 0.01, 0.003
_END_RECORDS = 0.01  # how many records may be expected at an end of the grid
_TRIAL_DRAWS, _CHECKED_DRAWS = 50, 200
_ROUNDS = 12
_FAR = 200.0  # no prior has mass out here, and exponentials would overflow


def draw_vectors(
    mode: Mode, settings: McmcSettings, seed: int, progress: Progress
) -> tuple[Objective, Chains]:
    """Sample the free parameters, and return the draws with the objective whose grid passed.

    The grid is first tried, to a stricter standard, on draws from the normal approximation, so
    that the chains seldom have to run again.
    """
    layout, rng = mode.objective.layout, np.random.default_rng(seed)
    objective = replace(mode.objective, prior=SampledPrior(layout))
    coordinates, size = Coordinates(mode.objective, mode.point), layout.size

    def vectors(positions: Floats) -> Floats:
        return np.apply_along_axis(lambda each: coordinates.vector(each)[0], -1, positions)

    trial = vectors(rng.standard_normal((_TRIAL_DRAWS, size)))
    for _ in range(_ROUNDS):
        better = _better_grid(objective, trial, leeway=0.3)
        if better is None:
            rough = _rounding_error(objective, trial) < _ROUNDING_ERROR
            density = partial(log_density, objective, coordinates, rough=rough)
            chains = run_chains(density, size, settings, int(rng.integers(2**63)), progress)
            drawn = vectors(chains.draws)
            flat = drawn.reshape(-1, size)
            better = _better_grid(objective, flat[:: len(flat) // _CHECKED_DRAWS], leeway=1.0)
            if better is None:
                return objective, chains._replace(draws=drawn)
        objective = better
    raise NotConverged(
        "The draws range too widely to integrate over ability. Add records, or use the "
        "estimator map."
    )


def log_density(
    objective: Objective,
    coordinates: Coordinates,
    position: Floats,
    tick: Callable[[], None],
    rough: bool = False,
) -> tuple[float, Floats]:
    """Return a position's log-posterior and its gradient. NUTS takes −inf for a divergence."""
    with np.errstate(all="ignore"):
        vector, log_jacobian, pull_back = coordinates.vector(position)
        if np.abs(vector).max() < _FAR:
            point = replace(objective, tick=tick).at(vector, rough)
            value, gradient = point.value + log_jacobian, pull_back(point.gradient)
            if isfinite(value + gradient.sum()):
                return value, gradient
    return -inf, np.zeros_like(position)


def _rounding_error(objective: Objective, vectors: Floats) -> float:
    """Return the SD of the log-density's error in single precision, whose mean moves nothing."""
    gaps = [objective.at(each, rough=True).value - objective.at(each).value for each in vectors]
    return float(np.std(gaps))


def _better_grid(objective: Objective, vectors: Floats, leeway: float) -> Objective | None:
    squares, ends = 0.0, np.zeros(2)
    for vector in vectors:
        gaps, at_ends = grid_errors(objective, objective.at(vector))
        squares += (gaps.sum() / 2) ** 2  # the truth lies halfway to the midpoints' sum
        ends += at_ends
    short = ends / len(vectors) > leeway * _END_RECORDS
    if short.any() or squares / len(vectors) > (leeway * _GRID_ERROR) ** 2:
        return refine_grid(objective, vectors.mean(axis=0), short)
    return None
