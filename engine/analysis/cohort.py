"""A group of examinees seen through given curves: where on θ their right and wrong answers lie."""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.checks import FitWarning, data_warnings
from ogive.engine.calibration.sample import RestScores, Sample
from ogive.engine.design import Forms
from ogive.engine.errors import TooLittleData
from ogive.engine.likelihood import posteriors
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import Grid
from ogive.engine.responses import Responses

_DEPTH = 25.0  # ±7 SD of a normal population
_WIDEST_SPACING, _FINEST_SPACING = 0.25, 0.04  # in SDs
_MOST_SURPRISE = 30.0  # in log-odds; beyond it, rounding error in the counts would be magnified
_GATHERED = 2048  # responses


def usable(parameters: Parameters, responses: Responses) -> Responses:
    """The responses that say something of these curves, without the records that have none."""
    kept = responses.only(item.id for item in parameters.items).reached()
    return kept if kept.lengths.all() else kept.take(kept.lengths > 0)


class Cohort:
    """Records on one grid, which is fine enough for sums over records though not for scores."""

    def __init__(self, parameters: Parameters, responses: Responses) -> None:
        self.parameters, self.index = parameters, parameters.index
        self.responses = responses = usable(parameters, responses)
        if not len(responses):
            raise TooLittleData("No record has a response to an item that has curves.")
        self._sample = Sample(responses, Forms.of(responses), self.index, parameters.model)
        self.finder, self.given = self._sample.finder, self._sample.given
        grid = _grid(parameters, int(responses.lengths.max()))
        self._standard_nodes, self._log_weights = grid.nodes, grid.log_weights
        self.population = parameters.population  # it may be moved, and the grid follows

    @property
    def nodes(self) -> Floats:
        return self.population.theta(self._standard_nodes)

    def warnings(self) -> list[FitWarning]:
        """What a calibration would say of these responses, whatever the curves."""
        held = np.ones(len(self.index), dtype=bool)
        return list(data_warnings(self._sample, RestScores.of(self._sample), held))

    def weigh(self, logs: Floats) -> tuple[Floats, Floats, Floats]:
        """Expected counts in the shape of `logs`, (2, C, Q), and each record's mean θ and SD."""
        index = self.index
        table = index.table(logs, self._sample.has_uncounted)
        counts = np.zeros_like(table)
        theta, se = np.empty((2, len(self.responses)))
        for block, weights, _ in posteriors(self._sample.blocks, table, self._log_weights):
            theta[block.records] = mean = self.nodes @ weights
            se[block.records] = np.sqrt(np.maximum(self.nodes**2 @ weights - mean**2, 0))
            block.add_counts(weights, counts)
        by_curve = index.by_curve(counts, table, self._sample.has_uncounted)
        # A complete block finds one outcome's counts by subtraction, which can leave −1e-17.
        return np.maximum(by_curve, 0), theta, se

    def averages(self, logs: Floats, terms: Floats) -> Iterator[tuple[Indices, Floats]]:
        """Each response's curve, and the posterior means of its own row of (2, C, K, Q) `terms`.

        They come a few at a time, and without the responses that have no count.
        """
        index, by_row = self.index, terms.reshape(-1, *terms.shape[2:])
        table = index.table(logs, self._sample.has_uncounted)
        for block, weights, _ in posteriors(self._sample.blocks, table, self._log_weights):
            batch = self.responses.take(block.records)
            rows, records = self.finder.rows(batch), np.arange(len(batch)).repeat(batch.lengths)
            counted, by_record = np.flatnonzero(rows < index.ignored_row), weights.T.copy()
            for part in np.array_split(counted, 1 + len(counted) // _GATHERED):
                means = np.einsum("ekq,eq->ek", by_row[rows[part]], by_record[records[part]])
                yield rows[part] % len(index), means


def odds(logs: Floats) -> Floats:
    """For each outcome, the odds on the other one: (2, C, Q)."""
    return np.exp(np.clip(logs[::-1] - logs, -_MOST_SURPRISE, _MOST_SURPRISE))


def _grid(parameters: Parameters, length: int) -> Grid:
    """Nodes about one posterior SD apart."""
    population = parameters.population
    probes = population.theta(np.linspace(-3, 3, 13))
    typical = parameters.model.information(parameters.values, probes).max(axis=1).mean()
    spacing = 1 / sqrt(1 + length * typical * population.sd**2)
    spacing = min(max(spacing, _FINEST_SPACING), _WIDEST_SPACING)
    return Grid.covering(population.standard, *population.standard.span(_DEPTH), spacing)
