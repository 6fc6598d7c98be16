"""Posteriors of ability on grids that have been checked, and the search for such a grid."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.parameters import Parameters
from ogive.engine.points import exact
from ogive.engine.population import Population
from ogive.engine.quadrature import exponentiate, pieces

_AGREEMENT = 1e-8  # strict, as the search does not know how sharp the posterior's edges are
_DEPTH = 40.0  # the search keeps all that may be within this much of the log-posterior's peak
_STEEPNESS_SPACING = 0.25  # over the steepest slope
_FINEST_SPACING = 1e-7  # in θ: what lies between two such nodes is placed well enough

Number = TypeVar("Number", float, Floats)


@dataclass(frozen=True, eq=False)
class Posterior:
    """The posteriors of some records, on one even grid that integrates each of them exactly."""

    records: Indices
    nodes: Floats  # (Q,) values of θ
    block_heights: Floats  # these records are its `columns`
    columns: slice | Mask
    theta: Floats
    se: Floats
    log_likelihood: Floats
    items_scored: Indices
    raw_score: Indices | Floats

    @cached_property
    def heights(self) -> Floats:
        """The posteriors up to a factor, (Q, R). They are copied out only when they are needed."""
        return self.block_heights[:, self.columns]

    @property
    def peaks(self) -> Floats:
        """The node at which each posterior is highest; NaN where nothing was scored."""
        return np.where(self.items_scored, self.nodes[self.heights.argmax(axis=0)], np.nan)

    def shared_by(self, records: Indices) -> "Posterior":
        """Repeat a single record's posterior for these records, which have the same responses."""
        first = np.zeros(len(records), np.intp)
        return Posterior(
            records,
            self.nodes,
            np.broadcast_to(self.heights, (len(self.nodes), len(records))),
            slice(None),
            self.theta[first],
            self.se[first],
            self.log_likelihood[first],
            self.items_scored[first],
            self.raw_score[first],
        )


def moment_rows(nodes: Floats) -> Floats:
    """Return the (5, Q) matrix that turns heights into the sums that `moments` takes."""
    signs = (-1.0) ** np.arange(len(nodes))
    return np.stack([np.ones_like(nodes), nodes, nodes**2, signs, signs * nodes])


def moments(
    agreement: float,
    mass: Number,
    first: Number,
    second: Number,
    odd_mass: Number,
    odd_first: Number,
) -> tuple[Number, Number, Number]:
    """Return the mean, the variance, and a margin that is positive if the grid is fine enough.

    They must agree with the rest to within `agreement`, as a share of the mass and of the SD.
    """
    mean = first / mass
    variance = second / mass - mean * mean
    # Mass and mean are a quarter-wave apart, so they cannot both agree by chance.
    disagreement = odd_mass**2 * abs(variance) + (odd_first - mean * odd_mass) ** 2
    return mean, variance, (agreement * mass) ** 2 * variance - disagreement


class Likelihood(Protocol):
    """One record's likelihood, in the form that `search` needs."""

    items: int
    raw_score: float
    steepest: float  # as in `ResponseFunctions`

    def at(self, theta: Floats) -> Floats:
        """Return its log, and a falling and a rising function whose sum is no less: (3, Q)."""


def search(population: Population, likelihood: Likelihood) -> Posterior:
    """Find the posterior of any record, however narrow, remote or many-peaked.

    The likelihood's falling and rising parts bound the posterior between any two nodes. The grid
    closes in on all that the bounds cannot rule out, and is then refined until every second node
    agrees with the rest.
    """
    family = population.standard
    # A likelihood is at most 1, so the prior alone rules out everything beyond this.
    low, high = family.span(_DEPTH - likelihood.at(population.theta(np.array([family.mode])))[0, 0])
    widest = min(_STEEPNESS_SPACING / (likelihood.steepest * population.sd), family.max_spacing / 2)
    size = 65
    while True:
        u, spacing = np.linspace(low, high, size, retstep=True)
        logs, falling, rising = likelihood.at(population.theta(u))
        heights = logs + family.log_density(u)
        bounds = falling[:-1] + rising[1:] + family.log_density(np.clip(family.mode, u[:-1], u[1:]))
        top = heights.argmax()
        possible = np.flatnonzero(bounds >= heights[top] - _DEPTH - 1e-12 * abs(heights[top]))
        low, high = u[possible[0]], u[possible[-1] + 1]
        peak = exponentiate(heights)
        sums = moment_rows(u - u[top]) @ heights
        mean, variance, margin = moments(_AGREEMENT, *sums[:, None])
        if spacing * population.sd < _FINEST_SPACING or (spacing <= widest and margin[0] > 0):
            return Posterior(
                np.array([0]),
                population.theta(u),
                heights[:, None],
                slice(None),
                population.theta(u[top] + mean),
                population.sd * np.sqrt(np.maximum(variance, 0)),
                peak + np.log(sums[:1] * spacing),
                np.array([likelihood.items]),
                np.array([likelihood.raw_score]),
            )
        if high - low > (u[-1] - u[0]) / 2:
            size = 2 * size - 1


class PatternLikelihood:
    """One record's log-likelihood, evaluated on its own curves alone."""

    def __init__(self, parameters: Parameters, rows: Indices) -> None:
        index = parameters.index
        categories, counted = index.categories, rows[rows < index.ignored_row]
        averaged = np.flatnonzero(np.isin(index.item, rows - (index.ignored_row + 1)))
        self._functions = parameters.functions.take(np.append(categories.curve[counted], averaged))
        own = self._functions.categories.rows(np.append(categories.rank[counted], 0 * averaged))
        self._counted, self._averaged = np.split(own, [len(counted)])
        self._log_chances = np.log(index.probability[averaged])[:, None]
        self._starts = np.unique(index.item[averaged], return_index=True)[1]
        self.items = len(counted) + len(self._starts)
        self.raw_score = exact(float(categories.points[counted].sum()))
        self.steepest = self._functions.steepest

    def at(self, theta: Floats) -> Floats:
        """Return the log-likelihood, and its falling and rising parts: (3, Q).

        A category's probability is P(X = k | X ≥ k), which falls with θ, times P(X ≥ k).
        """
        parts = pieces(len(theta), self._functions.values.shape[1])
        return np.hstack([self._sums(theta[part]) for part in parts])

    def by_response(self, theta: Floats) -> Floats:
        """Return the log-likelihood of each response that is scored, in no set order: (N, Q)."""
        logs = self._functions.logs(theta)
        return np.vstack([logs[self._counted], self._averages(logs)])

    def _averages(self, logs: Floats) -> Floats:
        return np.logaddexp.reduceat(logs[self._averaged] + self._log_chances, self._starts)

    def _sums(self, theta: Floats) -> Floats:
        logs = self._functions.logs(theta)
        rising = self._functions.categories.rising(logs)[self._counted]
        falling = (logs[self._counted] - rising).sum(axis=0) + self._averages(logs).sum(axis=0)
        return np.stack([falling + rising.sum(axis=0), falling, rising.sum(axis=0)])
