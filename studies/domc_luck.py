"""How much a score depends on where the keys happened to fall.

An examinee's luck is how far the expected score under their schedule lies from that under an
average one. So new examinees each get two schedules, and sit each of them many times.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ogive.engine import Responses
from ogive.engine.arrays import Floats
from studies.domc_data import Sitting

EXAMINEES, REPEATS = 200, 150


@dataclass(frozen=True, eq=False)
class Retests:
    responses: Responses  # by examinee, then schedule, then repeat
    theta: Floats

    @classmethod
    def of(cls, sitting: Sitting, rng: np.random.Generator) -> "Retests":
        """On the first form, with abilities at even quantiles of the population."""
        index, theta = sitting.design.index, ndtri((np.arange(EXAMINEES) + 0.5) / EXAMINEES)
        form = [n for n, item in enumerate(index.items) if item.id in sitting.forms[0]]
        owned = [np.flatnonzero(index.item == item) for item in form]
        drawn = [rng.choice(own, 2 * EXAMINEES, p=index.probability[own]) for own in owned]
        curves = np.transpose(drawn).repeat(REPEATS, axis=0)
        examinee = np.arange(EXAMINEES).repeat(2 * REPEATS)
        correct = rng.random(curves.shape) < sitting.chances(theta)[curves, examinee[:, None]]
        items = [index.items[item] for item in form]
        return cls(Responses.from_matrix(correct, index.scheduled[curves], items), theta[examinee])

    @property
    def number_correct(self) -> Floats:
        return np.asarray(self.responses.outcome.reshape(len(self.theta), -1).sum(axis=1), float)


def luck_variance(scores: Floats) -> float:
    """The variance between schedules, less the noise of the repeats, as a share of the whole."""
    table = scores.reshape(EXAMINEES, 2, REPEATS)
    between = table.mean(axis=2).var(axis=1, ddof=1).mean()
    return float((between - table.var(axis=2, ddof=1).mean() / REPEATS) / scores.var())
