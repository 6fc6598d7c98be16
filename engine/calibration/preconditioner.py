"""A cheap inverse Hessian, good enough that the optimiser needs few passes over the data.

If abilities were known, the information would have a small block per item. The great error in
that is to think that it is hard to move, stretch or bend all the curves together, when abilities
would just follow. So a few such warps of θ join as further unknowns, as do the prior's effects
of the bank, and Woodbury's identity takes them out again.
"""

from collections.abc import Callable
from functools import lru_cache, reduce

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from ogive.engine.arrays import Floats
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.calibration.priors import Curvature
from ogive.engine.functions import fisher_factors
from ogive.engine.quadrature import Grid

_DAMPING = 0.5
_WARPS = 4
# What the normal population resists each Hermite polynomial with: E g² + E g'² = (k + 1)!
_STIFFNESS = np.diag(np.cumprod(np.arange(1.0, _WARPS + 1)))

Solver = Callable[[Floats], Floats]


def preconditioner(objective: Objective, point: Point) -> Solver:
    """Return a function that multiplies a gradient by an approximate inverse of the information."""
    layout, records = objective.layout, len(objective.sample)
    (blocks, loadings, core), about_slopes = _of_data(objective, point)
    # Adding the gradient keeps steps near 1 where there is no information, and fades at the mode.
    diagonal = np.arange(blocks.shape[1])
    blocks[:, diagonal, diagonal] *= 1 + 1e-9
    blocks[:, diagonal, diagonal] += _DAMPING * np.abs(layout.spread(point.gradient)) + 1e-10
    if objective.prior:
        prior = objective.prior.curvature(point.vector)
        blocks += prior.blocks
        loadings = np.concatenate([loadings, prior.loadings], axis=2)
        apart = np.zeros((len(core), len(prior.core)))
        core = np.block([[core, apart], [apart.T, prior.core]])

    inverse = np.linalg.inv(blocks)
    solved = (inverse @ loadings)[layout.free]
    shared = np.linalg.solve(core - loadings[layout.free].T @ solved, solved.T)
    sd, of_groups = point.tables.decoded.sd, layout.groups.variances
    variances = layout.join(
        np.zeros(layout.free.shape), 1 / about_slopes, sd**2 / records, 0.5 / records, of_groups
    )

    def solve(gradient: Floats) -> Floats:
        step = variances * gradient
        step[: layout.item_size] = (
            np.einsum("ist,it->is", inverse, layout.spread(gradient))[layout.free]
            + gradient[: layout.item_size] @ solved @ shared
        )
        return step

    return solve


def _of_data(objective: Objective, point: Point) -> tuple[Curvature, Floats]:
    """Return the data's curvature at the expected counts, and the information on shared slopes."""
    layout, tables, decoded = objective.layout, point.tables, point.tables.decoded
    b, warps = layout.names.index("b"), decoded.sd * _warps(objective.grid)
    counts = layout.index.categories.per_curve(objective.category_counts(tables, point.counts))
    width, size = layout.free.shape[1], len(layout.names)
    blocks, loadings = np.empty((len(counts), width, width)), np.empty((len(counts), width, _WARPS))
    about_theta, about_slopes = np.zeros(len(warps)), np.ones(layout.families.shape[1])
    for block, derivatives in zip(layout.functions.blocks, tables.derivatives, strict=True):
        # One axis holds the parameters of all a curve's steps, so each recurs at every M-th place.
        flat = derivatives.reshape(*block.rows.shape, -1, len(warps))
        logs = tables.logs.take(block.rows, axis=0)[:, :, None]
        left, right = fisher_factors(logs, flat, counts.take(block.curves, axis=0)[:, None])
        jacobian = decoded.jacobian.take(block.steps.T, axis=0).reshape(
            len(block.curves), -1, width
        )
        products = reduce(np.add, left @ right.mT)
        blocks[block.curves] = jacobian.mT @ products @ jacobian
        by_theta = reduce(np.add, right.transpose(2, 0, 1, 3)[b::size])  # as lowering every b
        with_theta = reduce(np.add, left * by_theta[:, :, None])
        loadings[block.curves] = jacobian.mT @ (with_theta @ warps)
        about_theta += with_theta[:, b::size].sum(axis=(0, 1))
        if len(about_slopes):
            about_a = products[:, ::size, ::size].sum(axis=(1, 2))
            about_slopes += about_a @ decoded.slope_jacobian[block.steps[0]] ** 2
    core = warps.T * about_theta @ warps + len(objective.sample) * _STIFFNESS
    per_item = layout.index.per_item
    return Curvature(per_item(blocks), per_item(loadings), core), about_slopes


@lru_cache(maxsize=4)
def _warps(grid: Grid) -> Floats:
    return np.asarray(hermevander(grid.nodes, _WARPS - 1), float)
