"""Each response's own curve, at its own record's θ. E counts the responses in shapes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Indices, runs
from ogive.engine.curves import RowFinder
from ogive.engine.parameters import Parameters
from ogive.engine.points import TWELFTHS
from ogive.engine.responses import Responses


class Derivatives(NamedTuple):
    """log P of each category, with its first and second derivatives in θ."""

    logs: Floats
    slopes: Floats
    curvatures: Floats = np.empty(0)  # unless asked for


class Pointwise:
    """Evaluates each scorable response's curve at its own record's θ, which is given as (R,).

    A response with no count, or every response if `averaged`, has its item's curves mixed by P(k).
    `categories` lays out every score that each response could have had.
    """

    def __init__(
        self,
        parameters: Parameters,
        finder: RowFinder,
        responses: Responses,
        averaged: bool = False,
    ) -> None:
        index = parameters.index
        rows = finder.rows(responses)
        self.entries: Indices = np.flatnonzero(rows != index.ignored_row)
        self.record: Indices = responses.record[self.entries]
        rows = rows[self.entries]
        self.points: Floats = index.row_points[rows]
        has_count, item = rows < index.ignored_row, index.row_item[rows]
        mixed = ~has_count | averaged
        self._rank = index.categories.rank[rows * has_count]
        firsts = np.where(mixed, index.first[item], index.categories.curve[rows * has_count])
        self._sizes = np.where(mixed, np.bincount(index.item)[item], 1)
        self._starts = self._sizes.cumsum() - self._sizes
        curves = runs(firsts, self._sizes)
        self._chances = np.where(mixed.repeat(self._sizes), index.probability[curves], 1)
        self._functions = parameters.functions.take(curves)
        self._is_mixed = len(curves) > len(rows)
        self.categories = (
            index.categories.take(firsts) if self._is_mixed else self._functions.categories
        )
        self._records, self._has_fractions = len(responses), index.categories.parts > 1
        self._curves_of_record = np.bincount(self.record, self._sizes, len(responses)).astype(int)

    @cached_property
    def centres(self) -> Floats:
        """The mean b of each record's items."""
        b = self._functions.b[self._starts]
        return self.per_record(b) / np.maximum(self.per_record(np.ones_like(b)), 1)

    @cached_property
    def parts(self) -> Indices:
        """How many equal parts of a point each record's raw score is counted in: (R,)."""
        strides = np.full(self._records, TWELFTHS)
        if self._has_fractions:
            np.gcd.at(strides, self.record, self.categories.strides)
        return np.asarray(TWELFTHS // strides)

    def expected(self, theta: Floats) -> Floats:
        """Return the points expected of each response: (E,)."""
        by_curve = self._functions.expected_scores(self._by_curve(theta))[:, 0]
        if not self._is_mixed:
            return by_curve
        return np.add.reduceat(by_curve * self._chances, self._starts)

    def moments(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the mean and variance of each response's points, and the mean's slope: (E,)."""
        at, categories = self.at(theta), self.categories
        chances = np.exp(at.logs)
        mean = categories.total_points(chances)
        variance = categories.per_curve(chances * (categories.points - mean[categories.curve]) ** 2)
        return mean, variance, categories.total_points(chances * at.slopes)

    def at(self, theta: Floats, order: int = 1) -> Derivatives:
        """Return log P and its derivatives up to `order`, for each row of `categories`."""
        found = [x[:, 0] for x in self._functions.derivatives(self._by_curve(theta), order)]
        if not self._is_mixed:
            return Derivatives(*found)
        logs, slopes, *curvatures = found
        # Only items with one step have several curves, so the rows to mix are neighbours.
        sizes = self._sizes[self.categories.curve]
        starts = sizes.cumsum() - sizes
        logs += np.log(self._chances)[self._functions.categories.curve]
        mixed_logs = np.logaddexp.reduceat(logs, starts)
        shares = np.exp(logs - mixed_logs.repeat(sizes))
        mixed_slopes = np.add.reduceat(shares * slopes, starts)
        spread = (slopes - mixed_slopes.repeat(sizes)) ** 2
        bends = (np.add.reduceat(shares * (each + spread), starts) for each in curvatures)
        return Derivatives(mixed_logs, mixed_slopes, *bends)

    def information(self, at: Derivatives) -> Floats:
        """Return the Fisher information of each response: (E,)."""
        return self.categories.covariance(at.logs, at.slopes, at.slopes)

    def test_information(self, theta: Floats) -> Floats:
        """Return the information of each record's items at its own θ: (R,)."""
        return self.per_record(self.information(self.at(theta)))

    def raw_score_moments(self, theta: Floats) -> list[Floats]:
        """Return the mean and variance of each record's raw score, and the mean's slope: (R,)."""
        return [self.per_record(each) for each in self.moments(theta)]

    def observed(self, by_category: Floats) -> Floats:
        """Pick, from an entry for each row of `categories`, those that were observed: (E,)."""
        return by_category[self._observed]

    def per_record(self, terms: Floats) -> Floats:
        """Sum (E,) terms over each record's responses: (R,)."""
        return np.asarray(np.bincount(self.record, terms, self._records), float)

    @cached_property
    def _observed(self) -> Indices:
        return self.categories.rows(self._rank)

    def _by_curve(self, theta: Floats) -> Floats:
        return np.nan_to_num(theta).repeat(self._curves_of_record)[:, None]
