"""The response functions of any mixture of models, evaluated one model at a time.

`theta` is (Q,), or (C, Q) to vary by curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.categories import Categories
from ogive.engine.curves import CurveIndex
from ogive.engine.models import Model
from ogive.engine.models.base import A, B, Steps


@lru_cache
def _points(scores: tuple[float, ...]) -> Floats:
    return np.array(scores, float)[:, None, None]


class ModelBlock(NamedTuple):
    """The n curves that have one model, and the same m + 1 scores."""

    model: Model
    scores: tuple[float, ...]
    rows: Indices  # (m + 1, n)
    steps: Indices  # (m, n)

    @property
    def curves(self) -> Indices:
        """The positions of its curves, which are also their rows for no points: (n,)."""
        return np.asarray(self.rows[0])

    def at(self, values: Floats, theta: Floats) -> Steps:
        """Pick its steps out of (3, T) `values`, and work out their z at θ."""
        if self.steps.shape == (1, values.shape[1]):  # every curve, so none need be copied
            (a, b, shape), own = values[:, None, :, None], theta
        else:
            a, b, shape = values.take(self.steps[..., None], axis=1)
            own = theta if theta.ndim == 1 else theta.take(self.curves, axis=0)
        return Steps(a[0] * (own - b), a[0], b, shape[0], _points(self.scores))


@dataclass(frozen=True, eq=False)
class ResponseFunctions:
    """The probability of every category of some curves, as a function of θ."""

    categories: Categories
    kinds: Sequence[tuple[Model, tuple[float, ...]]]  # the distinct pairs of a model and scores
    kind: Indices  # (C,)
    values: Floats  # (3, T): a, b and shape

    @classmethod
    def from_models(
        cls, index: CurveIndex, models: Sequence[Model], values: Floats
    ) -> "ResponseFunctions":
        """Build the functions of an index's curves, from each item's model and (3, T) `values`."""
        kinds: dict[tuple[Model, tuple[float, ...]], int] = {}
        pairs = zip(models, index.items, strict=True)
        kind = [kinds.setdefault((model, item.scores), len(kinds)) for model, item in pairs]
        return cls(index.categories, list(kinds), np.array(kind, np.intp)[index.item], values)

    @cached_property
    def blocks(self) -> list[ModelBlock]:
        """The curves, grouped by model and scores."""
        count = self.categories.curves
        if self._is_plain:
            rows = np.arange(2 * count).reshape(2, count)
            return [ModelBlock(*self.kinds[0], rows, rows[:1])]
        found = []
        for number, (model, scores) in enumerate(self.kinds):
            if len(curves := np.flatnonzero(self.kind == number)):
                steps = self.categories.first_step[curves] + np.arange(len(scores) - 1)[:, None]
                found.append(ModelBlock(model, scores, np.vstack([curves, count + steps]), steps))
        return found

    @property
    def _is_plain(self) -> bool:
        """Whether one block has all the rows, in their own order."""
        return len(self.kinds) == 1 and len(self.kinds[0][1]) == 2

    def take(self, curves: Indices) -> "ResponseFunctions":
        """Return the functions of the chosen curves, which may repeat."""
        values = self.values.take(self.categories.steps_of(curves), axis=1)
        return ResponseFunctions(
            self.categories.take(curves), self.kinds, self.kind[curves], values
        )

    def joined(self, parts: Sequence[Floats], *shape: int) -> Floats:
        """Join an (m + 1, n, *shape) array for each block into one (K, *shape) array."""
        if self._is_plain:
            return parts[0].reshape(len(self.categories), *shape)
        found = np.empty((len(self.categories), *shape))
        for block, part in zip(self.blocks, parts, strict=True):
            found[block.rows] = part
        return found

    def logs(self, theta: Floats) -> Floats:
        """Return log P of every category: (K, Q)."""
        parts = [block.model.category_logs(block.at(self.values, theta)) for block in self.blocks]
        return self.joined(parts, theta.shape[-1])

    def derivatives(self, theta: Floats, order: int = 2) -> list[Floats]:
        """Return `logs` and their derivatives in θ, up to `order` 1 or 2: each (K, Q)."""
        found = []
        for block in self.blocks:
            model, steps = block.model, block.at(self.values, theta)
            logs = model.category_logs(steps)
            in_z = model.category_slopes(steps, logs)
            found.append([logs, steps.a * in_z])
            if order > 1:
                found[-1].append(steps.a**2 * model.category_curvatures(steps, logs, in_z))
        return [self.joined([own[n] for own in found], theta.shape[-1]) for n in range(order + 1)]

    def expected_scores(self, theta: Floats) -> Floats:
        """Return each curve's expected points, (C, Q): on a right-or-wrong item, P(right)."""
        found = np.empty((self.categories.curves, theta.shape[-1]))
        for block in self.blocks:
            found[block.curves] = block.model.expected_score(block.at(self.values, theta))
        return found

    def expected_shares(self, theta: Floats) -> Floats:
        """Return `expected_scores` as shares of each curve's maximum."""
        return self.expected_scores(theta) / self.categories.max_score[:, None]

    def information(self, theta: Floats) -> Floats:
        """Return each curve's Fisher information about θ, Σ P'² / P over its categories: (C, Q)."""
        found = np.empty((self.categories.curves, theta.shape[-1]))
        for block in self.blocks:
            steps = block.at(self.values, theta)
            logs = block.model.category_logs(steps)
            left, right = fisher_factors(logs, block.model.category_slopes(steps, logs), steps.a**2)
            found[block.curves] = (left * right).sum(axis=0)
        return found

    @property
    def a(self) -> Floats:
        """The slope of each curve: (C,)."""
        return np.asarray(self.values[A, self.categories.first_step])

    @property
    def b(self) -> Floats:
        """The difficulty of each curve, which is the mean of its steps: (C,)."""
        return self.categories.over_steps(self.values[B]) / self.categories.steps

    @property
    def b50(self) -> Floats:
        """The θ at which each curve's expected score is half its maximum; NaN if there is none."""
        found = self.b
        for block in self.blocks:
            steps = block.at(self.values, found[:, None])
            with np.errstate(over="ignore"):  # `a` can be as small as a float
                found[block.curves] += (block.model.midpoint(steps) / steps.a)[:, 0]
        return found

    @property
    def steepest(self) -> float:
        """The slope of a logistic curve that is as sharp as any feature of these."""
        factors = np.array([model.steepness(scores) for model, scores in self.kinds])
        return float((self.a * factors[self.kind]).max(initial=1e-3))

    @property
    def typical_slopes(self) -> Floats:
        """The `Model.typical_slope` of each curve: (C,)."""
        return np.array([model.typical_slope(scores) for model, scores in self.kinds])[self.kind]


def fisher_factors(logs: Floats, derivatives: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return two arrays whose product, summed over axis 0, is weights × Σ P ∂log P ∂log P.

    That axis holds a block's categories. With two of them, the sum is −∂log(1 − P) ∂log P.
    """
    if len(logs) == 2:
        return -weights * derivatives[:1], derivatives[1:]
    return weights * np.exp(logs) * derivatives, derivatives
