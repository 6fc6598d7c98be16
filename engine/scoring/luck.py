"""The luck of the draw in DOMC counts: measuring it, and drawing counts that have almost none."""

from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.parameters import Parameters
from ogive.engine.scoring.pointwise import Pointwise

_MOST_CANDIDATES = 1024
_ITEMS_PER_BIT = 4
_ABILITIES = np.linspace(-3, 3, 13)  # in SDs of the population


def luck(drawn: Pointwise, averaged: Pointwise, theta: Floats) -> tuple[Floats, Floats]:
    """Return each record's luck in raw points, and the raw score expected of an average draw.

    Luck is the raw score expected at θ on the counts that were `drawn`, less that average.
    """
    had, fair = drawn.expected(theta), averaged.expected(theta)
    return drawn.per_record(had - fair), averaged.per_record(fair)


class Schedules(NamedTuple):
    """Scheduled counts for some sittings of a form, and the luck that is left in each."""

    counts: Indices  # (R, I); 0 on a standard item
    luck: Floats  # (R,) the root mean square of luck over the population, in raw points


def balanced_schedules(form: Parameters, number: int, rng: np.random.Generator) -> Schedules:
    """Draw `number` schedules, each the one with the least luck among many drawn from P(k).

    Choosing one of n gives away at most log2(n) bits, shared among the items. So n is held to a
    quarter of a bit for each, and every item's count stays close to P(k) and hard to guess.
    """
    index = form.index
    weights = np.exp(form.population.standard.log_density(_ABILITIES))
    expected = form.expected_scores(form.population.theta(_ABILITIES))
    gains = (expected - index.averaged(expected)[index.item]) * np.sqrt(weights / weights.sum())

    sizes = np.bincount(index.item)
    bits = int(np.count_nonzero(sizes > 1)) / _ITEMS_PER_BIT
    candidates = int(2 ** min(bits, np.log2(_MOST_CANDIDATES)))
    counts, lucks = np.empty((number, len(sizes)), np.intp), np.empty(number)
    for schedule in range(number):
        curves = index.draw(np.arange(len(sizes))[:, None], rng.random((len(sizes), candidates)))
        sizes_of_luck = np.linalg.norm([gain[curves].sum(axis=0) for gain in gains.T], axis=0)
        best = sizes_of_luck.argmin()
        counts[schedule], lucks[schedule] = index.scheduled[curves[:, best]], sizes_of_luck[best]
    return Schedules(counts, lucks)
