"""A cohort's posteriors and expected counts under fixed curves, for item fit and DIF."""

from collections.abc import Iterator
from itertools import pairwise
from math import sqrt

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import ItemSets
from ogive.engine.calibration.checks import data_warnings
from ogive.engine.calibration.sample import RestScores, Sample
from ogive.engine.curves import RowFinder
from ogive.engine.errors import FitWarning, TooLittleData
from ogive.engine.functions import ModelBlock
from ogive.engine.groups import Mixture
from ogive.engine.likelihood import BlockPosterior, in_single_precision, posterior
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import Grid
from ogive.engine.responses import Responses

_DEPTH = 25.0  # ±7 SD of a normal population
_WIDEST_SPACING, _FINEST_SPACING = 0.25, 0.04  # in SDs
MOST_SURPRISE = 30.0  # in log-odds; beyond it, rounding error in the counts would be magnified


def usable(parameters: Parameters, responses: Responses) -> tuple[Responses, Indices]:
    """Keep the responses to calibrated items that were reached, and the records that have any.

    Also returns the positions of those records.
    """
    kept = responses.only(item.id for item in parameters.items).reached()
    records = np.flatnonzero(kept.lengths)
    return kept if len(records) == len(kept) else kept.take(records), records


def record_logs(parameters: Parameters, responses: Responses, theta: Floats) -> Floats:
    """Return each record's log-likelihood at each θ: (R, Q)."""
    index = parameters.index
    given = RowFinder(index, responses.items).indicators(responses)
    return np.asarray(given @ index.table(parameters.functions.logs(theta)))


class CohortPosteriors:
    """A cohort's posteriors of ability under given curves, on one grid.

    The grid is fine enough for sums over records, though not for scores.
    """

    def __init__(
        self, parameters: Parameters, responses: Responses, mixture: Mixture | None = None
    ) -> None:
        self.parameters, self.index = parameters, parameters.index
        self.responses, records = usable(parameters, responses)
        if not len(records):
            raise TooLittleData(
                "None of the records has a response to a calibrated item. Choose other records, "
                "or another version."
            )
        self.population = pooled = parameters.population  # it may be moved, and the grid follows
        group = mixture.membership[records] if mixture else np.zeros_like(records)
        self._sample = Sample(
            self.responses,
            ItemSets.from_responses(self.responses),
            self.index,
            parameters.functions,
            group,
        )
        self.finder, self.given = self._sample.finder, self._sample.given
        moments = [(each.mean, each.sd) for each in mixture.groups] if mixture else []
        means, sds = np.array(moments or [(pooled.mean, pooled.sd)]).T
        grid = _grid(parameters, int(self.responses.lengths.max()), sds.min() / pooled.sd)
        self._standard_nodes = grid.nodes
        self._log_weights = grid.log_weights_of((means - pooled.mean) / pooled.sd, sds / pooled.sd)

    @property
    def nodes(self) -> Floats:
        """The grid on the scale of θ, (Q,). It follows `population`."""
        return self.population.theta(self._standard_nodes)

    def warnings(self) -> list[FitWarning]:
        """List the warnings that a calibration would give about these responses' data."""
        held = np.ones(len(self.index.items), dtype=bool)
        return list(data_warnings(self._sample, RestScores.from_sample(self._sample), held))

    def expected_counts(self, logs: Floats, rough: bool = False) -> tuple[Floats, Floats, Floats]:
        """Return each category's expected counts, (K, Q), and each record's mean θ and SD.

        `logs` are the categories' log-probabilities at `nodes`. `rough` works in single precision.
        """
        index = self.index
        table = index.table(logs, self._sample.has_uncounted)
        counts = np.zeros_like(table)
        theta, se = np.empty((2, len(self.responses)))
        used = in_single_precision(table) if rough else table
        for block, weights, _ in self._posteriors(used):
            theta[block.records] = mean = self.nodes @ weights
            se[block.records] = np.sqrt(np.maximum(self.nodes**2 @ weights - mean**2, 0))
            block.add_counts(weights, counts)
        by_row = index.by_category(counts, table, self._sample.has_uncounted)
        # A complete block finds one category's counts by subtraction, which can leave −1e-17.
        return np.maximum(by_row, 0), theta, se

    def averages(
        self, logs: Floats, block: ModelBlock, terms: Floats
    ) -> Iterator[tuple[Indices, Floats]]:
        """Yield the posterior means of (m + 1, n, X, Q) `terms`, for responses on a block's curves.

        Each response takes the terms of its own category. They come many at a time, as their
        curves and an (E, X) array, and without the responses that have no count.
        """
        table = self.index.table(logs, self._sample.has_uncounted)
        place = np.full(self.index.row_count, -1)
        place[block.rows.ravel()] = np.arange(block.rows.size)
        by_place = terms.reshape(-1, *terms.shape[2:])
        for part, weights, _ in self._posteriors(table):
            batch, by_record = self.responses.take(part.records), weights.T.copy()
            places = place[self.finder.rows(batch)]
            order = places.argsort()[np.count_nonzero(places < 0) :]
            places, records = places[order], batch.record[order]
            means = np.empty((len(order), terms.shape[2]))
            starts = np.flatnonzero(np.diff(places, prepend=-1)).tolist()
            for start, end in pairwise([*starts, len(order)]):
                own = by_record.take(records[start:end], axis=0)
                np.dot(own, by_place[places[start]].T, out=means[start:end])
            yield block.curves[places % len(block.curves)], means

    def _posteriors(self, table: Floats) -> Iterator[BlockPosterior]:
        for block, group in zip(self._sample.blocks, self._sample.block_groups, strict=True):
            yield posterior(block, table, self._log_weights[group])


def _grid(parameters: Parameters, length: int, narrowest: float) -> Grid:
    """Nodes about one posterior SD apart."""
    population = parameters.population
    probes = population.theta(np.linspace(-3, 3, 13))
    typical = parameters.functions.information(probes).max(axis=1).mean()
    spacing = 1 / sqrt(narrowest**-2 + length * typical * population.sd**2)
    spacing = min(max(spacing, _FINEST_SPACING), _WIDEST_SPACING)
    return Grid.covering(population.standard, *population.standard.span(_DEPTH), spacing)
