"""The estimator mcmc: draws, their diagnostics, and the one set of curves that stands for them."""

from dataclasses import replace

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.information import MAX_PARAMETERS
from ogive.engine.calibration.mcmc.criteria import averages, conditional_deviance
from ogive.engine.calibration.mcmc.diagnostics import Diagnostics, check_convergence
from ogive.engine.calibration.mcmc.posterior import draw_vectors
from ogive.engine.calibration.mcmc.result import McmcResult
from ogive.engine.calibration.mcmc.settings import McmcSettings
from ogive.engine.calibration.mode import Mode
from ogive.engine.calibration.parameterisation import Parameterisation
from ogive.engine.calibration.progress import Progress, stage
from ogive.engine.errors import EngineError, FitWarning, TooLarge
from ogive.engine.groups import Mixture
from ogive.engine.parameters import Parameters

MAX_VALUES = 50_000_000  # of all draws of all curves: 0.4 GB, and a few copies at the peak

_SAMPLED, _DIAGNOSED = 0.92, 0.95  # shares of the work


def check_run(layout: Parameterisation, settings: McmcSettings, seed: int) -> None:
    """Refuse a run with a bad seed, with nothing to sample, or that would not fit in memory."""
    if seed < 0:
        raise EngineError("The seed must not be negative.")
    if not layout.size:
        raise EngineError("The anchors and the population are all fixed: nothing can be sampled.")
    if layout.size > MAX_PARAMETERS:
        raise TooLarge(
            f"MCMC takes at most {MAX_PARAMETERS:,} parameters, not {layout.size:,}. Calibrate "
            "fewer items at a time, or choose a simpler schedule effect or the estimator map."
        )
    steps, values = settings.chains * (settings.warmup + settings.draws), layout.linear[..., 0].size
    if steps * values > MAX_VALUES:
        raise TooLarge(
            f"{steps:,} draws of {values:,} values would not fit in memory; the limit is "
            f"{MAX_VALUES:,} in all. Ask for fewer draws, or calibrate fewer items at a time."
        )


def estimate(
    mode: Mode, settings: McmcSettings, seed: int, progress: Progress
) -> tuple[Parameters, Mixture, McmcResult, list[FitWarning]]:
    """Sample the posterior, check the chains, and return the curves that stand for the draws.

    With them come the groups, the draws and their figures, and any warnings.
    """
    objective, chains = draw_vectors(mode, settings, seed, stage(progress, 0, _SAMPLED))
    layout, shape = objective.layout, chains.draws.shape[:2]
    vectors = chains.draws.reshape(-1, layout.size)
    curves = np.empty((len(vectors), *layout.estimated.shape))
    population = np.empty((len(vectors), 2))
    for draw, decoded in enumerate(map(layout.decode, vectors)):
        curves[draw], population[draw] = decoded.values[layout.rows].T, (decoded.mean, decoded.sd)
    centre = layout.decode(vectors.mean(axis=0))
    parameters = _plug_in(layout, layout.parameters(centre), curves)
    curves[:, ~layout.estimated] = np.nan

    step, column = _distinct(layout)
    shared = vectors[:, layout.item_size :]
    quantities = np.hstack([curves[:, step, column], shared]).reshape(*shape, -1)
    owners = [layout.index.items[item].id for item in layout.index.step_item[step]]
    owners += ["a shared slope"] * layout.families.shape[1]
    owners += ["the population"] * (layout.size - layout.slope_places.stop)
    diagnostics = Diagnostics.from_draws(quantities, stage(progress, _SAMPLED, _DIAGNOSED))
    warnings = check_convergence(diagnostics, owners, chains.divergences, len(vectors))

    mean = averages(objective, vectors, stage(progress, _DIAGNOSED, 1))
    result = McmcResult(
        draws=curves.reshape(*shape, *curves.shape[1:]),
        population_draws=population.reshape(*shape, 2),
        theta=mean.theta,
        max_r_hat=float(diagnostics.r_hat.max()),
        min_ess=float(diagnostics.bulk_ess.min()),
        min_tail_ess=float(diagnostics.tail_ess.min()),
        divergences=chains.divergences,
        gradients=chains.gradients,
        d_bar=mean.deviance,
        d_hat=conditional_deviance(parameters, objective.sample.responses, mean.theta),
        waic=-2 * (mean.log_density - mean.variance),
        p_waic=mean.variance,
    )
    return parameters, layout.mixture(centre), result, warnings


def _plug_in(layout: Parameterisation, centre: Parameters, curves: Floats) -> Parameters:
    """Return the posterior means, taking a and xi in logs, as plain means lie off the ridge."""
    values = centre.values.copy()
    for column, name in enumerate(layout.names):
        free = layout.estimated[:, column]
        own = curves[:, free, column]
        mean = np.exp(np.log(own).mean(axis=0)) if name in ("a", "xi") else own.mean(axis=0)
        values[layout.rows[column], free] = mean
    return replace(centre, values=values)


def _distinct(layout: Parameterisation) -> tuple[Indices, Indices]:
    """The step and column of each item's own parameters, once where its steps share one."""
    jacobian = layout.decode(np.zeros(layout.size)).jacobian
    differs = np.ones(jacobian.shape[:2], dtype=bool)
    differs[1:] = (jacobian[1:] != jacobian[:-1]).any(axis=2)
    differs[layout.first_step] = True
    step, column = np.nonzero(differs & jacobian.any(axis=2))
    return step, column
