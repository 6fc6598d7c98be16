"""A cohort as a mixture of two classes: those who knew old items beforehand, and the others.

A knower earns full marks on old item j for certain with chance k_j, and otherwise answers as
anyone would. Every item's curves may shift and tilt, as in `dif/shifts.py`, so neither drift nor
the error of the given curves can pass for knowledge. What is left to show it is a class of
examinees who miss far fewer of some old items than their other answers predict.

A table here has the nodes twice over: for the others, and then for the knowers.
"""

from collections.abc import Callable
from copy import copy

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import ItemSets
from ogive.engine.calibration.sample import Sample
from ogive.engine.likelihood import in_single_precision, posterior
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import Grid
from ogive.engine.responses import Responses

_DEPTH, _SPACING = 12.0, 0.25  # of the grid; the spacing is in SDs
_PRIOR_SDS = np.array([2.0, 0.5])  # of a shift and a tilt, in z; they steady thin items
_LONGEST_STEP = 1.0  # in z
_SETTLED, _MOST_CYCLES = 0.02, 150  # EM stops at this gain in log-likelihood
_LEAST, _MOST = 1e-3, 0.999  # of a chance, since EM could never leave 0 or 1
_GAP_RECORDS = 4.0  # the prior of the knowers' mean counts as so many at the others' mean


class Knowers:
    """Fits the mixture by EM. There are no knowers at first; see `with_knowers`.

    `group` numbers each record's cohort, of `groups`, and each has its own share, mean and SD.
    Every record must have responses, and only to the parameters' items. `tick` is called often.
    """

    def __init__(
        self,
        parameters: Parameters,
        responses: Responses,
        group: Indices,
        groups: int,
        tick: Callable[[], None],
    ) -> None:
        self._index = index = parameters.index
        self._functions = functions = parameters.functions
        population, categories, self._tick = parameters.population, index.categories, tick
        self._grid = Grid.covering(population.standard, *population.standard.span(_DEPTH), _SPACING)
        self._theta = population.theta(self._grid.nodes)
        self._basis = np.stack([-np.ones_like(self._theta), self._grid.nodes])
        self._unit = index.averaged(functions.a / functions.typical_slopes)[:, None]
        self._prior = (self._unit / _PRIOR_SDS) ** 2
        self._is_top = categories.points == categories.max_score[categories.curve]
        self._moves = np.zeros((len(index.items), 2))
        self._means, self._sds = np.zeros((groups, 2)), np.ones(groups)
        self.shares: Floats = np.zeros(groups)
        self.known: Floats = np.zeros(len(index.items))  # k
        # The knowers' answers that fall short of full marks, and as many as their θ predicts.
        self.errors, self.expected_errors = np.zeros((2, len(index.items)))
        self.take_up(responses, group)

    def with_knowers(self, share: float, known: Floats) -> "Knowers":
        """Return a copy that starts from these estimates. An item whose k is 0 keeps it."""
        other = copy(self)
        other.shares, other.known = np.full_like(self.shares, share), known
        other.chances = self.chances.copy()  # the one array that a cycle changes in place
        return other

    def take_up(self, responses: Responses, group: Indices) -> None:
        """Go on with other records, from the present estimates."""
        sets = ItemSets.from_responses(responses)
        self._sample = Sample(responses, sets, self._index, self._functions, group)
        self.given: Floats = self._sample.given  # how many responses each item has
        self.chances: Floats = np.zeros(len(responses))  # that each record is a knower's

    def fit(self, cycles: int = _MOST_CYCLES, own_mean: bool = False) -> float:
        """Run EM until it settles, or for so many cycles, and return the log-likelihood.

        With `own_mean`, the knowers may be weaker or abler than the others.
        """
        found = -np.inf
        for _ in range(cycles):
            self._tick()
            before, found = found, self._cycle(own_mean)
            if abs(found - before) < _SETTLED:
                break
        return found

    def shifts(self) -> tuple[Floats, Floats]:
        """Return how much harder each item is than its given curves, and the precision of that.

        It is in θ, where the item tells most, and only differences between items have a meaning.
        """
        about_shift = self._information[:, 0]
        return (about_shift * self._moves).sum(axis=1) / about_shift[:, 0], about_shift[:, 0]

    def whole_cohort(self) -> tuple[float, float]:
        """Return the mean and SD of everyone's ability, where the others' are 0 and 1."""
        u = self._grid.nodes
        (mean, sd), (others_mean, others_sd) = (
            (np.average(u, weights=counts), np.sqrt(np.cov(u, aweights=counts, ddof=0)))
            for counts in (self._at_nodes.sum(axis=(0, 1)), self._at_nodes[:, 0].sum(axis=0))
        )
        return float((mean - others_mean) / others_sd), float(sd / others_sd)

    def _cycle(self, own_mean: bool) -> float:
        index, top = self._index, self._is_top
        moved = self._theta + (self._moves @ self._basis)[index.item]
        logs, slopes, curvatures = self._functions.derivatives(moved)
        known = self.known[index.item][index.categories.curve, None]
        unaided = logs + np.log1p(-known)
        aided = unaided.copy()
        with np.errstate(divide="ignore"):
            aided[top] = np.logaddexp(np.log(known[top]), unaided[top])
        counts, self._at_nodes, log_likelihood = self._expected_counts(np.hstack([logs, aided]))
        others, knowers = np.hsplit(counts, 2)
        worked_out = knowers * np.exp(unaided - aided)
        self._move_items(others + worked_out, logs, slopes, curvatures)
        if self.shares.any():
            self._move_known(knowers, worked_out, logs)
        self._move_cohorts(own_mean)
        return log_likelihood

    def _expected_counts(self, logs: Floats) -> tuple[Floats, Floats, float]:
        """Counts by category, (K, 2Q), and by cohort and class, (G, 2, Q); and the likelihood."""
        sample, nodes = self._sample, len(self._theta)
        with np.errstate(divide="ignore"):
            classes = np.log([1 - self.shares, self.shares])
        priors = np.hstack(
            [
                self._grid.log_weights_of(means, self._sds) + share[:, None]
                for means, share in zip(self._means.T, classes, strict=True)
            ]
        )
        table = self._index.table(logs, sample.has_uncounted)
        rough, counts = in_single_precision(table), np.zeros_like(table)
        at_nodes, log_likelihood = np.zeros_like(priors), 0.0
        for stored, group in zip(sample.blocks, sample.block_groups, strict=True):
            block, weights, found = posterior(stored, rough, priors[group])
            block.add_counts(weights, counts)
            at_nodes[group] += weights.sum(axis=1)
            self.chances[block.records] = weights[nodes:].sum(axis=0)
            log_likelihood += float(found.sum(dtype=float))
        by_category = self._index.by_category(counts, table, sample.has_uncounted)
        return np.maximum(by_category, 0), at_nodes.reshape(-1, 2, nodes), log_likelihood

    def _move_items(self, counts: Floats, logs: Floats, slopes: Floats, curvatures: Floats) -> None:
        """Take one Newton step, from the counts of the answers that were worked out."""
        per_item, categories, basis = self._index.per_item, self._index.categories, self._basis
        about_theta = np.maximum(
            categories.per_curve(counts) * categories.covariance(logs, slopes, slopes),
            -categories.per_curve(counts * curvatures),
        )
        information = np.einsum("iq,dq,eq->ide", per_item(about_theta), basis, basis)
        self._information = information + self._prior[:, :, None] * np.eye(2)
        gradient = per_item(categories.per_curve(counts * slopes)) @ basis.T
        gradient -= self._prior * self._moves
        step = np.linalg.solve(self._information, gradient[:, :, None])[:, :, 0]
        longest = np.abs(step * self._unit).max(axis=1, keepdims=True)
        self._moves = self._moves + step / np.maximum(longest / _LONGEST_STEP, 1)

    def _move_known(self, counts: Floats, worked_out: Floats, logs: Floats) -> None:
        per_curve, missed = self._index.categories.per_curve, ~self._is_top[:, None]
        given = per_curve(counts)
        self.errors = self._per_item(per_curve(counts * missed))
        self.expected_errors = self._per_item(given * per_curve(np.exp(logs) * missed))
        recalled = self._per_item(per_curve(counts - worked_out)) / self._per_item(given).clip(1e-9)
        self.known = (self.known > 0) * recalled.clip(_LEAST, _MOST)

    def _move_cohorts(self, own_mean: bool) -> None:
        u, at_nodes = self._grid.nodes, self._at_nodes
        sizes, sums = at_nodes.sum(axis=2), at_nodes @ u
        records = sizes.sum(axis=1).clip(1e-9)
        self._means = np.outer(sums.sum(axis=1) / records, [1, 1])
        if self.shares.any():
            self.shares = np.clip(sizes[:, 1] / records, 1e-6, _MOST)
        if own_mean:
            self._means[:, 0] = sums[:, 0] / sizes[:, 0].clip(1e-9)
            self._means[:, 1] = (sums[:, 1] + _GAP_RECORDS * self._means[:, 0]) / (
                sizes[:, 1] + _GAP_RECORDS
            )
        squares = (at_nodes * (u - self._means[:, :, None]) ** 2).sum(axis=(1, 2))
        self._sds = np.sqrt(squares / records).clip(_SPACING)

    def _per_item(self, by_curve: Floats) -> Floats:
        return self._index.per_item(by_curve.sum(axis=1))
