"""How well curves describe the responses.

Each record is spread over its posterior of θ, so that any design will do, however sparse, and no
statistic is biased by a short test. Each scheduled count is judged against its own curve. With x
a response's share of the item's points, E and V its mean and variance at θ, and means over both
records and posteriors:

    rmsd = √mean (mean x at θ − E)²
    infit = mean (x − E)² / mean V
    outfit = mean ((x − E)² / V)

These mean squares are those of TAM's `msq.itemfit`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, rel_entr

from ogive.engine.analysis.cohort import MOST_SURPRISE, CohortPosteriors, usable
from ogive.engine.analysis.dif.shifts import locate_forms
from ogive.engine.analysis.false_discovery import q_values
from ogive.engine.analysis.fit.dependence import DependentPair, dependent_pairs
from ogive.engine.arrays import Floats, sample_positions
from ogive.engine.errors import FitWarning
from ogive.engine.groups import Mixture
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
    """One item's fit statistics, and whether they flag it."""

    item_id: str
    n: int
    rmsd: float  # between the observed and the expected shares of the points
    mean_deviation: float  # observed less expected
    infit: float
    outfit: float
    q_value: float
    misfit: bool


@dataclass(frozen=True, slots=True)
class ObservedCurve:
    """A curve's responses in equal groups of rising ability: a point for each group.

    `observed` and `expected` are mean scores, as shares of the item's maximum.
    """

    item_id: str
    scheduled_options: int | None
    rmsd: float
    n_per_point: float
    theta: list[float]
    observed: list[float]
    expected: list[float]


@dataclass(frozen=True, slots=True)
class Histogram:
    """Counts of the records' EAPs. The first and last bars take in whatever lies beyond them."""

    edges: list[float]
    counts: list[int]


@dataclass(frozen=True)
class ItemFit:
    """The result of `item_fit`. Items and curves that had no responses are left out."""

    records: int
    items: list[ItemStatistics]
    curves: list[ObservedCurve]
    dependent_pairs: list[DependentPair]
    scores: Histogram

    def warnings(self) -> Iterator[FitWarning]:
        """Yield a warning for each item that misfits, and for the most dependent pairs."""
        for item in sorted(self.items, key=lambda item: -item.rmsd):
            if item.misfit:
                yield _diagnosis(item)
        for pair in self.dependent_pairs[:_WARNED_PAIRS]:
            message = (
                f"Answers to this item and to {pair.item_ids[1]} agree more than ability explains "
                f"(Q3 = {pair.q3:.2f}), so scores look more precise than they are. Keep the two "
                "on different forms."
            )
            yield FitWarning("dependent_pair", pair.item_ids[0], message)


def _diagnosis(item: ItemStatistics) -> FitWarning:
    """Word the warning, by whether the responses are shifted, flatter or steeper than the curve."""
    figures = f"(RMSD {item.rmsd:.2f}, infit {item.infit:.2f})"
    code, message = "misfit", f"This item discriminates less than its curve says {figures}. "
    if item.mean_deviation**2 > item.rmsd**2 / 2:
        way = "easier" if item.mean_deviation > 0 else "harder"
        message = (
            f"This item is {way} than its curve says {figures}. Test for drift, or recalibrate it."
        )
    elif item.infit < 1:
        code = "overfit"
        message = f"This item discriminates better than its curve says {figures}. Keep it."
    else:
        message += "Review its wording, or compare models."
    return FitWarning(code, item.item_id, message)


def item_fit(
    parameters: Parameters, responses: Responses, mixture: Mixture | None = None
) -> ItemFit:
    """Measure how well each item's curves fit the responses, and find dependent pairs.

    The population must be these examinees' own: pass the `mixture` of a fit to them, or call
    `locate` first. Without a mixture, each form's examinees are located within that population.

    Of more than `MAX_RECORDS` records, a random sample is used, the same one each time.
    """
    if mixture := mixture or locate_forms(parameters, responses):
        mixture.check(len(responses))
    responses, records = usable(parameters, responses)
    if len(responses) > MAX_RECORDS:
        drawn = sample_positions(len(responses), MAX_RECORDS)
        responses, records = responses.take(drawn), records[drawn]
    cohort = CohortPosteriors(parameters, responses, mixture and mixture.take(records))
    logs = parameters.functions.logs(cohort.nodes)
    counts, theta, se = cohort.expected_counts(logs)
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

    def __init__(self, cohort: CohortPosteriors, logs: Floats, counts: Floats) -> None:
        self._cohort, self._counts, categories = cohort, counts, cohort.index.categories
        self._chances = np.exp(logs)
        self._shares = (categories.points / categories.max_score[categories.curve])[:, None]
        self._expected = categories.per_curve(self._shares * self._chances)
        self._n = n = categories.per_curve(counts)
        self._excess = categories.per_curve(self._shares * counts) - n * self._expected
        self._squares = (self._excess**2 / np.maximum(n, _TINY)).sum(axis=1)
        self._total = total = n.sum(axis=1)
        groups = np.clip((total + 1e-6) // _POINT_RESPONSES, 1, _MOST_POINTS)
        self._groups = groups.astype(np.intp) * (total >= 0.5)
        # A node that straddles two groups is split between them.
        ends = n.cumsum(axis=1) * (groups / np.maximum(total, _TINY))[:, None]
        widths = np.diff(ends, prepend=0)
        self._size = np.maximum(total, _TINY) / groups
        parts = [np.diff(ends.clip(g, g + 1), prepend=g) for g in range(_MOST_POINTS)]
        weights = (
            np.stack(parts, axis=2) / (np.maximum(widths, _TINY) * self._size[:, None])[..., None]
        )
        self._theta = np.einsum("cq,cqg->cg", n * cohort.nodes, weights)
        terms = np.stack([counts, n[categories.curve] * self._chances], axis=1)
        self._by_category = terms @ weights[categories.curve]  # (K, observed and expected, groups)

    def items(self) -> Iterator[ItemStatistics]:
        index, given = self._cohort.index, self._cohort.given
        categories = index.categories
        squares = (self._shares - self._expected[categories.curve]) ** 2
        variance = categories.per_curve(self._chances * squares)
        errors = categories.per_curve(self._counts * squares)

        def per_item(by_node: Floats) -> Floats:
            return index.per_item(by_node.sum(axis=1))

        n = np.maximum(given, 1)
        rmsd = np.sqrt(index.per_item(self._squares) / n)
        columns = [
            rmsd,
            per_item(self._excess) / n,
            per_item(errors) / np.maximum(per_item(self._n * variance), _TINY),
            per_item(errors / np.maximum(variance, np.exp(-MOST_SURPRISE))) / n,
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
        means = self._cohort.index.categories.per_curve(self._shares[:, None] * self._by_category)
        points = np.hstack([self._theta[:, None], means]).round(3).tolist()
        for at, (item_id, count) in enumerate(self._cohort.index.labels()):
            if groups := self._groups[at]:
                theta, observed, expected = (row[:groups] for row in points[at])
                size = round(float(self._size[at]), 1)
                yield ObservedCurve(item_id, count, rmsd[at], size, theta, observed, expected)

    def _p_values(self) -> Floats:
        """G² over groups and categories, as if abilities were known, which errs towards no flag."""
        index = self._cohort.index
        observed, expected = self._by_category.clip(_TINY, 1).swapaxes(0, 1)
        divergence = index.categories.per_curve(rel_entr(observed, expected))
        statistic = 2 * self._size * divergence.sum(axis=1)
        freedom = np.maximum(index.per_item(1.0 * self._groups * index.categories.steps), 1)
        return np.asarray(chdtrc(freedom, np.maximum(index.per_item(statistic), 0)))
