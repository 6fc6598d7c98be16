"""A cheap inverse Hessian, good enough that the optimiser needs few passes over the data.

If abilities were known, the information would have a small block per item. The great error in
that is to think that it is hard to move, stretch or bend all the curves together, when abilities
would just follow. So a few such warps of θ join as further unknowns, as do the prior's effects
of the bank, and Woodbury's identity takes them out again.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from ogive.engine.arrays import Floats
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.calibration.priors import Curvature
from ogive.engine.quadrature import Grid

_DAMPING = 0.5
_WARPS = 4
# What the normal population resists each Hermite polynomial with: E g² + E g'² = (k + 1)!
_STIFFNESS = np.diag(np.cumprod(np.arange(1.0, _WARPS + 1)))

Solver = Callable[[Floats], Floats]


def preconditioner(objective: Objective, point: Point) -> Solver:
    layout, records = objective.layout, len(objective.sample)
    blocks, loadings, core = _of_data(objective, point)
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
    sd = point.tables.decoded.sd
    variances = layout.join(np.zeros(layout.free.shape), sd**2 / records, 0.5 / records)

    def solve(gradient: Floats) -> Floats:
        step = variances * gradient
        step[: layout.item_size] = (
            np.einsum("ist,it->is", inverse, layout.spread(gradient))[layout.free]
            + gradient[: layout.item_size] @ solved @ shared
        )
        return step

    return solve


def _of_data(objective: Objective, point: Point) -> Curvature:
    layout, tables = objective.layout, point.tables
    (wrong, right), decoded = tables.derivatives, tables.decoded
    b = layout.model.parameter_names.index("b")  # raising θ is lowering every b
    warps = decoded.sd * _warps(objective.grid)
    # The Fisher information of a right-or-wrong answer is −∂log(1 − P) ∂log P.
    weighted = -wrong * objective.curve_counts(tables, point.counts).sum(axis=0)[:, None]
    with_theta = weighted * right[:, b, None]
    to_free = decoded.jacobian.transpose(0, 2, 1)
    return Curvature(
        layout.index.per_item(to_free @ (weighted @ right.transpose(0, 2, 1)) @ decoded.jacobian),
        layout.index.per_item(to_free @ (with_theta @ warps)),
        warps.T * with_theta[:, b].sum(axis=0) @ warps + len(objective.sample) * _STIFFNESS,
    )


@lru_cache(maxsize=4)
def _warps(grid: Grid) -> Floats:
    return np.asarray(hermevander(grid.nodes, _WARPS - 1), float)
