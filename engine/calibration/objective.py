"""The marginal log-likelihood plus an optional prior, as a function of the vector.

    value = Σ_r log Σ_q w[q] p(record r | θ[q]) + log prior

By Fisher's identity its gradient is that of Σ counts × logs, with the expected counts held.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.parameterisation import Decoded, Parameterisation
from ogive.engine.calibration.priors import Prior
from ogive.engine.calibration.sample import Sample
from ogive.engine.design import Block
from ogive.engine.likelihood import EVERY_NODE, expected_counts
from ogive.engine.quadrature import Grid


@dataclass(frozen=True, eq=False)
class Tables:
    """The curves of one vector, on the grid."""

    decoded: Decoded
    logs: Floats  # the rows of `CurveIndex.table`
    derivatives: Floats  # (2, C, M, Q): of the log-probabilities, in the model's parameters


@dataclass(frozen=True, eq=False)
class Point:
    vector: Floats
    value: float
    gradient: Floats
    tables: Tables
    counts: Floats  # expected records at each node, for each table row
    log_likelihoods: Floats  # of the records, in the order of the blocks


@dataclass(frozen=True, eq=False)
class Objective:
    """The grid stands still in the population's standard units, so it follows the mean and SD."""

    sample: Sample
    layout: Parameterisation
    prior: Prior | None
    grid: Grid
    tick: Callable[[], None]  # called after each block; it may raise, to cancel
    windows: Sequence[slice] = ()  # for each block, the nodes at which its records may lie

    @property
    def windowed_blocks(self) -> list[tuple[Block, slice]]:
        return list(zip(self.sample.blocks, self.windows or repeat(EVERY_NODE), strict=False))

    def on(self, grid: Grid) -> "Objective":
        return replace(self, grid=grid, windows=())

    def at(self, vector: Floats) -> Point:
        """One pass over the data."""
        tables = self.tables(vector)
        counts, log_likelihoods = expected_counts(
            self.windowed_blocks, tables.logs, self.grid.log_weights, self.tick
        )
        value, gradient = float(log_likelihoods.sum()), self.gradient(tables, counts)
        if self.prior:
            log_density, of_prior = self.prior.log_density(vector)
            value, gradient = value + log_density, gradient + of_prior
        return Point(vector, value, gradient, tables, counts, log_likelihoods)

    def tables(self, vector: Floats) -> Tables:
        model, decoded = self.layout.model, self.layout.decode(vector)
        a, b, shape = decoded.values[:, :, None]
        distance = decoded.mean + decoded.sd * self.grid.nodes - b
        z = a * distance
        logs = model.logs(z, shape)
        slopes = model.slopes(z, shape, logs)
        derivatives = np.empty((2, len(a), len(model.parameter_names), len(self.grid.nodes)))
        for column, name in enumerate(model.parameter_names):
            if name in ("a", "b"):
                np.multiply(slopes, distance if name == "a" else -a, out=derivatives[:, :, column])
            else:
                derivatives[:, :, column] = model.shape_slopes(z, shape, logs)
        return Tables(
            decoded, self.layout.index.table(logs, self.sample.has_uncounted), derivatives
        )

    def curve_counts(self, tables: Tables, counts: Floats) -> Floats:
        return self.layout.index.by_curve(counts, tables.logs, self.sample.has_uncounted)

    def gradient(self, tables: Tables, counts: Floats) -> Floats:
        """Of Σ counts × logs. At a vector's own counts, that is the likelihood's gradient."""
        layout, decoded = self.layout, tables.decoded
        by_node = np.einsum("ocmq,ocq->cmq", tables.derivatives, self.curve_counts(tables, counts))
        by_free = np.einsum("cms,cm->cs", decoded.jacobian, by_node.sum(axis=2))
        # Raising θ is lowering every b.
        by_theta = -by_node[:, layout.model.parameter_names.index("b")].sum(axis=0)
        by_log_sd = decoded.sd * float(by_theta @ self.grid.nodes)
        return layout.join(layout.index.per_item(by_free), by_theta.sum(), by_log_sd)
