"""Each response's own curve, at its own record's θ. E counts the responses in shapes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.curves import RowFinder
from ogive.engine.models.base import B
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Outcome, Responses


class Derivatives(NamedTuple):
    """log(1 − P) and log P, with their first and second derivatives in θ; each is (2, E)."""

    logs: Floats
    slopes: Floats
    curvatures: Floats

    @property
    def information(self) -> Floats:
        return np.asarray(-self.slopes[0] * self.slopes[1])


class Pointwise:
    """The responses that the parameters can score, in their order.

    A response with no count, or every response if `averaged`, has its item's curves mixed by P(k).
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
        self.record: Indices = np.arange(len(responses)).repeat(responses.lengths)[self.entries]
        self.right: Mask = responses.outcome[self.entries] == Outcome.RIGHT.value
        rows = rows[self.entries]
        has_count, curve = rows < index.ignored_row, rows % len(index)
        item = np.where(has_count, index.item[curve], rows - (index.ignored_row + 1))
        mixed = ~has_count | averaged
        self._sizes = np.where(mixed, np.bincount(index.item)[item], 1)
        self._starts = self._sizes.cumsum() - self._sizes
        firsts = np.where(mixed, index.first[item], curve)
        curves = (firsts - self._starts).repeat(self._sizes) + np.arange(self._sizes.sum())
        self._log_chances = np.log(index.probability)[curves] * mixed.repeat(self._sizes)
        self._values = parameters.values[:, curves]
        self._model = parameters.model
        self._records = len(responses)

    @cached_property
    def centres(self) -> Floats:
        """The mean b of each record's items."""
        b = self._values[B, self._starts]
        return self.per_record(b) / np.maximum(self.per_record(np.ones_like(b)), 1)

    def chances(self, theta: Floats) -> Floats:
        """Of a right answer, (E,)."""
        logs = self._model.log_probabilities(self._values, self._by_curve(theta))[1, :, 0]
        return np.add.reduceat(np.exp(logs + self._log_chances), self._starts)

    def moments(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean and the variance of each response's points, and the mean's slope in θ: (E,)."""
        at = self.at(theta)
        wrong, right = np.exp(at.logs)
        return right, wrong * right, right * at.slopes[1]

    def at(self, theta: Floats) -> Derivatives:
        own = self._by_curve(theta)
        logs, slopes, curvatures = (
            x[..., 0] for x in self._model.theta_derivatives(self._values, own)
        )
        if len(own) == len(self.record):
            return Derivatives(logs, slopes, curvatures)
        logs += self._log_chances
        mixed_logs = np.logaddexp.reduceat(logs, self._starts, axis=1)
        shares = np.exp(logs - mixed_logs.repeat(self._sizes, axis=1))
        mixed_slopes = np.add.reduceat(shares * slopes, self._starts, axis=1)
        spread = (slopes - mixed_slopes.repeat(self._sizes, axis=1)) ** 2
        bends = np.add.reduceat(shares * (curvatures + spread), self._starts, axis=1)
        return Derivatives(mixed_logs, mixed_slopes, bends)

    def observed(self, pair: Floats) -> Floats:
        """Of a (2, E) pair, the member for what each examinee did."""
        return np.asarray(np.where(self.right, pair[1], pair[0]))

    def per_record(self, terms: Floats) -> Floats:
        return np.asarray(np.bincount(self.record, terms, self._records), float)

    def _by_curve(self, theta: Floats) -> Floats:
        return np.nan_to_num(theta)[self.record].repeat(self._sizes)[:, None]
