"""How well curves describe the responses.

Each record is spread over its posterior of θ, so that any design will do, however sparse, and no
statistic is biased by a short test. Each scheduled count is judged against its own curve.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, rel_entr

from ogive.engine.analysis.cohort import Cohort, odds, usable
from ogive.engine.analysis.false_discovery import q_values
from ogive.engine.analysis.fit.dependence import DependentPair, dependent_pairs
from ogive.engine.arrays import Floats
from ogive.engine.calibration.checks import FitWarning
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses

MAX_RECORDS = 20_000
MIN_RMSD = 0.05
FALSE_DISCOVERIES = 0.05

_MOST_POINTS, _POINT_RESPONSES = 10, 25
_BARS, _BARS_REACH = 40, 4.0  # the histogram spans the population's mean ± this many SDs
_WARNED_PAIRS = 20
_TINY = 1e-12


@dataclass(frozen=True, slots=True)
class ItemStatistics:
    item_id: str
    n: int
    rmsd: float  # between the observed and the expected proportions right
    mean_deviation: float  # observed less expected
    infit: float
    outfit: float
    q_value: float
    misfit: bool


@dataclass(frozen=True, slots=True)
class ObservedCurve:
    """A curve's responses in equal groups of rising ability: a point for each group."""

    item_id: str
    scheduled_options: int | None
    rmsd: float
    n_per_point: float
    theta: list[float]
    observed: list[float]
    expected: list[float]


@dataclass(frozen=True, slots=True)
class Histogram:
    """The first and last bars take in whatever lies beyond them."""

    edges: list[float]
    counts: list[int]


@dataclass(frozen=True)
class ItemFit:
    """Items and curves that had no responses are left out."""

    records: int
    items: list[ItemStatistics]
    curves: list[ObservedCurve]
    dependent_pairs: list[DependentPair]
    scores: Histogram

    def warnings(self) -> Iterator[FitWarning]:
        for item in self.items:
            if item.misfit:
                message = (
                    f"The proportions right stray from the curve by {item.rmsd:.2f} (RMSD; infit "
                    f"{item.infit:.2f}). Look at its plot, check the key, or try a richer model."
                )
                yield FitWarning("misfit", item.item_id, message)
        for pair in self.dependent_pairs[:_WARNED_PAIRS]:
            message = (
                f"Its answers go with those to {pair.item_ids[1]} beyond what ability explains "
                f"(Q3 = {pair.q3:.2f}), so scores look surer than they are. Keep them apart."
            )
            yield FitWarning("dependent_pair", pair.item_ids[0], message)


def item_fit(parameters: Parameters, responses: Responses) -> ItemFit:
    """The population must be these examinees' own: for others, call `locate` first.

    Of more than `MAX_RECORDS` records, a random sample is used, the same one each time.
    """
    responses = usable(parameters, responses)
    if len(responses) > MAX_RECORDS:
        drawn = np.random.default_rng(0).choice(len(responses), MAX_RECORDS, replace=False)
        responses = responses.take(np.sort(drawn))
    cohort = Cohort(parameters, responses)
    logs = parameters.log_probabilities(cohort.nodes)
    counts, theta, se = cohort.weigh(logs)
    tally = _Tally(cohort, logs, counts)
    edges = parameters.population.theta(np.linspace(-_BARS_REACH, _BARS_REACH, _BARS + 1))
    bars = np.bincount(edges[1:-1].searchsorted(theta, "right"), minlength=_BARS)
    return ItemFit(
        len(responses),
        list(tally.items()),
        list(tally.curves()),
        dependent_pairs(cohort, theta, se),
        Histogram(edges.round(4).tolist(), bars.tolist()),
    )


class _Tally:
    """Observed against expected, by curve and node, and in each curve's groups."""

    def __init__(self, cohort: Cohort, logs: Floats, counts: Floats) -> None:
        self._cohort, self._logs, self._counts = cohort, logs, counts
        self._chances = np.exp(logs)
        self._n = n = counts.sum(axis=0)
        self._excess = counts[1] - n * self._chances[1]
        self._squares = (self._excess**2 / np.maximum(n, _TINY)).sum(axis=1)
        self._total = total = n.sum(axis=1)
        groups = np.clip((total + 1e-6) // _POINT_RESPONSES, 1, _MOST_POINTS)
        self._groups = groups.astype(np.intp) * (total >= 0.5)
        # A node that straddles two groups is split between them.
        ends = n.cumsum(axis=1) * (groups / np.maximum(total, _TINY))[:, None]
        widths = np.diff(ends, prepend=0)
        terms = np.stack([n * cohort.nodes, counts[1], n * self._chances[1]])
        terms /= np.maximum(widths, _TINY)
        sums = [
            np.einsum("tcq,cq->tc", terms, np.diff(ends.clip(group, group + 1), prepend=group))
            for group in range(_MOST_POINTS)
        ]
        self._size = np.maximum(total, _TINY) / groups
        self._points = np.stack(sums, axis=2) / self._size[:, None]  # θ, observed, expected

    def items(self) -> Iterator[ItemStatistics]:
        index, given = self._cohort.index, self._cohort.given
        (wrong, right), (q, p) = self._counts, self._chances

        def per_item(by_node: Floats) -> Floats:
            return index.per_item(by_node.sum(axis=1))

        n = np.maximum(given, 1)
        rmsd = np.sqrt(index.per_item(self._squares) / n)
        columns = [
            rmsd,
            per_item(self._excess) / n,
            per_item(wrong * p**2 + right * q**2) / np.maximum(per_item(self._n * p * q), _TINY),
            per_item((self._counts * odds(self._logs)).sum(axis=0)) / n,
        ]
        adjusted = q_values(np.where(given > 0, self._p_values(), np.nan))
        misfit = (adjusted <= FALSE_DISCOVERIES) & (rmsd >= MIN_RMSD)
        for at in np.flatnonzero(given):
            rmsd_at, deviation, infit, outfit = (round(float(each[at]), 4) for each in columns)
            yield ItemStatistics(
                index.items[at].id,
                int(given[at]),
                rmsd_at,
                deviation,
                infit,
                outfit,
                float(adjusted[at]),
                bool(misfit[at]),
            )

    def curves(self) -> Iterator[ObservedCurve]:
        rmsd = np.sqrt(self._squares / np.maximum(self._total, _TINY)).round(4).tolist()
        points = self._points.transpose(1, 0, 2).round(3).tolist()
        for at, (item_id, count) in enumerate(self._cohort.index.labels()):
            if groups := self._groups[at]:
                theta, observed, expected = (row[:groups] for row in points[at])
                size = round(float(self._size[at]), 1)
                yield ObservedCurve(item_id, count, rmsd[at], size, theta, observed, expected)

    def _p_values(self) -> Floats:
        """G² over the groups, as if abilities were known, which errs on the side of no flag."""
        observed, expected = self._points[1:].clip(_TINY, 1 - _TINY)
        divergence = rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected)
        index, statistic = self._cohort.index, 2 * self._size * divergence.sum(axis=1)
        freedom = np.maximum(index.per_item(self._groups.astype(float)), 1)
        return np.asarray(chdtrc(freedom, np.maximum(index.per_item(statistic), 0)))
