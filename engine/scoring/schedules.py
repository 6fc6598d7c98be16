"""Scheduled counts for DOMC items, drawn so that they bring almost no luck.

Many schedules are drawn from P(k), and the one with the least luck at any ability is kept. Choosing
one of n gives away at most log2(n) bits, shared among the items. So n is held to a quarter of a bit
for each, and every item's count stays close to P(k) and hard to guess.
"""

from collections.abc import Callable
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive.engine.arrays import Floats, Indices
from ogive.engine.parameters import Parameters

_MOST_BITS = 10
_ITEMS_PER_BIT = 4
_ABILITIES = np.linspace(-3, 3, 13)  # in SDs of the population
_CUT_WEIGHT = 2  # a point at a cut counts as this many over the population


class Schedule(NamedTuple):
    counts: Indices  # 0 on a standard item
    luck: float  # its root mean square over the population, in raw points
    at_cuts: Floats  # the luck at each cut, in raw points


class Scheduler:
    """Draws schedules for any of a pool's items. It takes most care at the `cuts`, on θ."""

    def __init__(self, pool: Parameters, cuts: ArrayLike = ()) -> None:
        index, population = pool.index, pool.population
        expected = pool.expected_scores(np.append(population.theta(_ABILITIES), cuts))
        fair = index.averaged(expected)
        density = np.exp(population.standard.log_density(_ABILITIES))
        weights = np.append(np.sqrt(density / density.sum()), np.full(np.size(cuts), _CUT_WEIGHT))
        self._gains = (expected - fair[index.item]) * weights
        self._index = index
        self.varies = np.bincount(index.item) > 1  # by item, whether its count can

    def draw(self, items: Indices, uniforms: Callable[[int], Floats]) -> Schedule:
        """Draw counts for the items at these positions. `uniforms` gives so many random numbers.

        Each half of the items gets √n draws, and pairing them gives n schedules for little work.
        """
        curves, varying = self._index.first.take(items), self.varies.take(items).nonzero()[0]
        some, half = items.take(varying)[:, None], len(varying) // 2
        schedules = int(2 ** min(len(some) / _ITEMS_PER_BIT, _MOST_BITS))
        tries = schedules // isqrt(schedules)
        drawn = self._index.draw(some, uniforms(len(some) * tries).reshape(-1, tries))
        gains = self._gains.take(drawn, axis=0)
        front, back = gains[:half].sum(axis=0)[: schedules // tries], gains[half:].sum(axis=0)
        squares = np.vecdot(front, front)[:, None] + np.vecdot(back, back) + 2 * front.dot(back.T)
        one, other = divmod(int(squares.argmin()), tries)
        curves[varying] = np.concatenate([drawn[:half, one], drawn[half:, other]])
        left = front[one] + back[other]
        overall, at_cuts = left[: len(_ABILITIES)], left[len(_ABILITIES) :] / _CUT_WEIGHT
        return Schedule(self._index.scheduled.take(curves), overall.dot(overall) ** 0.5, at_cuts)
