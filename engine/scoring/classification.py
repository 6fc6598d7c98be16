"""Decision accuracy and consistency: how often a cut sorts rightly, and alike on two sittings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.parameters import Parameters
from ogive.engine.scoring.reporting import Cuts
from ogive.engine.scoring.scorer import Scorer
from ogive.engine.simulation import simulate

_EXAMINEES = 20_000  # a standard error of 0.003 at most
_MOST_RESPONSES = 4_000_000
_FORMS = 8


class Classification(NamedTuple):
    accuracy: Floats  # at each cut, the share put on the side that their true θ is on
    consistency: Floats  # the share put on the same side twice


def random_forms(parameters: Parameters, length: int) -> list[list[str]]:
    rng, ids = np.random.default_rng(0), [item.id for item in parameters.items]
    return [rng.permutation(ids)[:length].tolist() for _ in range(_FORMS)]


def classification(
    parameters: Parameters, cuts: Cuts, forms: Sequence[Sequence[str]], method: str
) -> Classification:
    """By simulating the population twice, with a fixed seed. The examinees take the forms in turn.

    Unlike a normal approximation, this holds for short tests and for estimators that shrink.
    """
    examinees = min(_EXAMINEES, _MOST_RESPONSES // max(map(len, forms)))
    first = simulate(parameters, examinees, 1, forms)
    second = simulate(parameters, examinees, 2, forms, first.theta)
    scorer, thresholds = Scorer(parameters, parameters.items), cuts.thresholds[:, None]
    once, again = (
        scorer.score(sitting.responses, method).theta >= thresholds for sitting in (first, second)
    )
    truly = first.theta >= thresholds
    accuracy = ((once == truly).mean(axis=1) + (again == truly).mean(axis=1)) / 2
    return Classification(accuracy, (once == again).mean(axis=1))
