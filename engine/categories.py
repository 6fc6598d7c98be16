"""The categories of some curves, as the rows of a table.

A category is one score that a curve can give, and a step leads from one category to the next.

    row c        no points on curve c
    row C + t    the category that step t leads to

A curve's steps are consecutive. So right-or-wrong curves have all their wrong answers first, and
then all their right ones.
"""

from functools import cached_property

import numpy as np

from ogive.engine.arrays import Floats, Indices, runs
from ogive.engine.points import TWELFTHS, in_parts


class Categories:
    """The layout of some curves' categories as rows, and sums over those rows."""

    def __init__(self, steps: Indices, step_points: Floats) -> None:
        """`steps` counts each curve's, and `step_points` are the scores that they lead to."""
        self.steps, self._step_points = steps, step_points
        self.curves = len(steps)
        self.are_pairs = len(step_points) == len(steps)

    def __len__(self) -> int:
        return self.curves + len(self._step_points)

    @cached_property
    def first_step(self) -> Indices:
        """The position of each curve's first step: (C,)."""
        return np.asarray(self.steps.cumsum() - self.steps)

    @cached_property
    def step_curve(self) -> Indices:
        """The curve of each step: (T,)."""
        return np.arange(self.curves).repeat(self.steps)

    @cached_property
    def curve(self) -> Indices:
        """The curve of each row: (K,)."""
        return np.concatenate([np.arange(self.curves), self.step_curve])

    @cached_property
    def points(self) -> Floats:
        """The points that each row earns: (K,)."""
        return np.concatenate([np.zeros(self.curves), self._step_points])

    @cached_property
    def rank(self) -> Indices:
        """Each row's place among its curve's categories, from 0."""
        later = runs(np.ones_like(self.steps), self.steps)
        return np.concatenate([np.zeros_like(self.steps), later])

    @cached_property
    def max_score(self) -> Floats:
        """The most points that each curve can give: (C,)."""
        return self._step_points[self.first_step + self.steps - 1]

    @cached_property
    def strides(self) -> Indices:
        """The largest number of twelfths that divides all of each curve's scores: (C,)."""
        return np.gcd.reduceat(in_parts(self._step_points, TWELFTHS), self.first_step)

    @cached_property
    def parts(self) -> int:
        """How many equal parts a point must be split into, to give every score."""
        return TWELFTHS // int(np.gcd.reduce(self.strides, initial=TWELFTHS))

    def raw_scores(self, sums: Floats) -> Indices | Floats:
        """Rid sums of these curves' points of rounding error. They are integers if all must be."""
        return sums.astype(np.intp) if self.parts == 1 else in_parts(sums, self.parts) / self.parts

    def rows(self, rank: Indices, curves: Indices | None = None) -> Indices:
        """Return the row of the category of this `rank` on each of `curves`, by default all."""
        curves = np.arange(self.curves) if curves is None else curves
        return np.where(rank, self.curves - 1 + self.first_step[curves] + rank, curves)

    def steps_of(self, curves: Indices) -> Indices:
        """Return the positions of all the steps of these curves, one curve after another."""
        return curves if self.are_pairs else runs(self.first_step[curves], self.steps[curves])

    def take(self, curves: Indices) -> "Categories":
        """Return the categories of the chosen curves, which may repeat."""
        return Categories(self.steps[curves], self._step_points[self.steps_of(curves)])

    def over_steps(self, by_step: Floats) -> Floats:
        """Sum the first axis over each curve's steps."""
        return by_step if self.are_pairs else np.add.reduceat(by_step, self.first_step)

    def per_curve(self, by_row: Floats) -> Floats:
        """Sum the first axis over each curve's rows."""
        return by_row[: self.curves] + self.over_steps(by_row[self.curves : len(self)])

    def total_points(self, by_row: Floats) -> Floats:
        """Sum points × `by_row` over each curve, which for probabilities is the expected score."""
        return self.over_steps((by_row[self.curves : len(self)].T * self._step_points).T)

    def covariance(self, logs: Floats, x: Floats, y: Floats) -> Floats:
        """Return Σ P x y for each curve. x and y must have mean 0, as derivatives of log P do."""
        if self.are_pairs:  # which needs no exponentials
            return -x[: self.curves] * y[self.curves :]
        return self.per_curve(np.exp(logs) * x * y)

    def rising(self, logs: Floats) -> Floats:
        """Turn each row's log P(X = k) into log P(X ≥ k), which rises with θ.

        The difference between the two, log P(X = k | X ≥ k), falls with θ.
        """
        found = logs.copy()
        found[: self.curves] = 0
        for rank in range(self.steps.max(initial=1) - 1, 0, -1):
            rows = self.curves - 1 + self.first_step[self.steps > rank] + rank
            found[rows] = np.logaddexp(found[rows], found[rows + 1])
        return found
