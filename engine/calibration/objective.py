"""The marginal log-likelihood plus an optional prior, as a function of the vector.

    value = Σ_r log Σ_q w[group of r, q] p(record r | θ[q]) + log prior

By Fisher's identity its gradient is that of Σ counts × logs, with the expected counts held. In the
shapes of a `ModelBlock`, a curve's derivatives are in the M parameters of each of its m steps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.parameterisation import Decoded, Parameterisation
from ogive.engine.calibration.priors import Prior
from ogive.engine.calibration.sample import Sample
from ogive.engine.functions import ModelBlock
from ogive.engine.likelihood import (
    EVERY_NODE,
    BlockTask,
    Counts,
    expected_counts,
    in_single_precision,
)
from ogive.engine.quadrature import Grid


@dataclass(frozen=True, eq=False)
class Tables:
    """The log-probabilities and derivatives that one vector gives on the grid."""

    decoded: Decoded
    logs: Floats  # the rows of `CurveIndex.table`
    log_weights: Floats  # (G, Q)
    derivatives: list[Floats]  # of the logs; for each model block, (m + 1, n, m, M, Q)


@dataclass(frozen=True, eq=False)
class Point:
    """The objective's value and gradient at one vector, with what the pass over the data found."""

    vector: Floats
    value: float
    gradient: Floats
    tables: Tables
    counts: Counts
    log_likelihoods: Floats  # of the records, in the order of the blocks
    is_rough: bool  # whether the pass over the data was in single precision


@dataclass(frozen=True, eq=False)
class Objective:
    """The function that a calibration maximises.

    The grid is fixed in the population's standard units, so it follows the mean and SD.
    """

    sample: Sample
    layout: Parameterisation
    prior: Prior | None
    grid: Grid
    tick: Callable[[], None]  # called after each block; it may raise, to cancel
    windows: Sequence[slice] = ()  # for each block, the nodes at which its records may lie

    @property
    def tasks(self) -> list[BlockTask]:
        """Each block of records, with its group and its window of the grid."""
        windows = self.windows or repeat(EVERY_NODE)
        return list(map(BlockTask, self.sample.blocks, self.sample.block_groups, windows))

    def on(self, grid: Grid) -> "Objective":
        """Return the same objective on another grid, without windows."""
        return replace(self, grid=grid, windows=())

    def at(self, vector: Floats, rough: bool = False) -> Point:
        """Evaluate the objective in one pass over the data, in single precision if `rough`."""
        tables = self.tables(vector)
        logs = in_single_precision(tables.logs) if rough else tables.logs
        counts, log_likelihoods = expected_counts(self.tasks, logs, tables.log_weights, self.tick)
        value, gradient = float(log_likelihoods.sum()), self.gradient(tables, counts)
        if self.prior:
            log_density, of_prior = self.prior.log_density(vector)
            value, gradient = value + log_density, gradient + of_prior
        return Point(vector, value, gradient, tables, counts, log_likelihoods, rough)

    def tables(self, vector: Floats) -> Tables:
        """Evaluate a vector's curves and their derivatives on the grid."""
        layout, decoded = self.layout, self.layout.decode(vector)
        theta = decoded.mean + decoded.sd * self.grid.nodes
        parts = [self._of_block(block, decoded.values, theta) for block in layout.functions.blocks]
        logs = layout.functions.joined([part[0] for part in parts], len(theta))
        return Tables(
            decoded,
            layout.index.table(logs, self.sample.has_uncounted),
            decoded.groups.log_weights(self.grid),
            [part[1] for part in parts],
        )

    def logs(self, decoded: Decoded) -> tuple[Floats, Floats]:
        """Return the `logs` and `log_weights` of `tables`, without the cost of derivatives."""
        functions = replace(self.layout.functions, values=decoded.values)
        logs = functions.logs(decoded.mean + decoded.sd * self.grid.nodes)
        table = self.layout.index.table(logs, self.sample.has_uncounted)
        return table, decoded.groups.log_weights(self.grid)

    def _of_block(self, block: ModelBlock, values: Floats, theta: Floats) -> tuple[Floats, Floats]:
        model, names, steps = block.model, self.layout.names, block.at(values, theta)
        logs = model.category_logs(steps)
        slopes = model.step_slopes(steps, logs)
        derivatives = np.empty((*logs.shape[:2], len(steps.z), len(names), len(theta)))
        for name, column in zip(names, derivatives.transpose(3, 0, 2, 1, 4), strict=True):
            if name in ("a", "b"):
                np.multiply(slopes, theta - steps.b if name == "a" else -steps.a, out=column)
            elif name in model.parameter_names:
                column[:, 0] = model.shape_slopes(steps.z[0], steps.shape, logs)
            else:
                column[:] = 0
        return logs, derivatives

    def category_counts(self, tables: Tables, counts: Counts) -> Floats:
        """Return the expected counts of each category at each node: (K, Q)."""
        return self.layout.index.by_category(counts.rows, tables.logs, self.sample.has_uncounted)

    def gradient(self, tables: Tables, counts: Counts) -> Floats:
        """Return the gradient of Σ counts × logs in the vector.

        At a vector's own counts, that is the likelihood's gradient.
        """
        layout, decoded = self.layout, tables.decoded
        by_row = self.category_counts(tables, counts)
        by_step, by_theta = np.empty(layout.estimated.shape), np.zeros(len(self.grid.nodes))
        for block, derivatives in zip(layout.functions.blocks, tables.derivatives, strict=True):
            own = by_row.take(block.rows, axis=0)
            by_step[block.steps.T] = np.einsum("kctmq,kcq->ctm", derivatives, own)
            if layout.estimates_mean or layout.estimates_sd:  # raising θ is lowering every b
                by_theta -= np.einsum(
                    "kctq,kcq->q", derivatives[:, :, :, layout.names.index("b")], own
                )
        by_group = 0.0
        if layout.groups.size:
            by_group = np.einsum("gjq,gq->j", decoded.groups.scores(self.grid), counts.groups)
        return layout.join(
            layout.per_item(np.einsum("tms,tm->ts", decoded.jacobian, by_step)),
            by_step[:, 0] @ decoded.slope_jacobian,
            by_theta.sum(),
            decoded.sd * float(by_theta @ self.grid.nodes),
            by_group,
        )
