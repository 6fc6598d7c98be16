"""Decision accuracy and consistency: how often a cut sorts rightly, and alike on two sittings."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.parameters import Parameters
from ogive.engine.responses import codes_of
from ogive.engine.scoring.reporting import Cuts
from ogive.engine.scoring.scorer import Scorer
from ogive.engine.simulation import simulate

_EXAMINEES = 20_000  # a standard error of 0.003 at most
_MOST_RESPONSES = 4_000_000
_RESPONSES_AT_ONCE = 1 << 18
_FORMS = 8


class Classification(NamedTuple):
    """Decision accuracy and consistency, with an entry for each cut."""

    accuracy: Floats  # at each cut, the share put on the side that their true θ is on
    consistency: Floats  # the share put on the same side twice

    @classmethod
    def from_sittings(cls, theta: Floats, scores: Floats, thresholds: Floats) -> "Classification":
        """Rate each cut, from true abilities, (R,), and the scores of two sittings, (2, R)."""
        passes = scores[:, None] >= thresholds[:, None]
        is_accurate = passes == (theta >= thresholds[:, None])
        return cls(is_accurate.mean(axis=(0, 2)), (passes[0] == passes[1]).mean(axis=1))


def random_forms(parameters: Parameters, length: int) -> list[list[str]]:
    """Draw a few forms of `length` items at random, with a fixed seed."""
    rng, ids = np.random.default_rng(0), [item.id for item in parameters.items]
    return [rng.permutation(ids)[:length].tolist() for _ in range(_FORMS)]


def classification(
    parameters: Parameters,
    cuts: Cuts,
    forms: Sequence[Sequence[str]],
    method: str,
    abilities: Callable[[int], Floats] | None = None,
    credited: Collection[str] = (),
) -> Classification:
    """Rate each cut by simulating two sittings of the same examinees, with a fixed seed.

    The examinees take the forms in turn, and come from the population. Or else `abilities(n)` gives
    n of them for each form, as (n, forms). Everyone gets full marks on the `credited` items.

    Unlike a normal approximation, this holds for short tests and for estimators that shrink.
    """
    examinees = min(_EXAMINEES, _MOST_RESPONSES // max(map(len, forms)))
    theta = abilities(max(examinees // len(forms), 1)).ravel() if abilities else None
    first = simulate(parameters, examinees if theta is None else len(theta), 1, forms, theta)
    second = simulate(parameters, len(first.theta), 2, forms, first.theta)
    full_marks = codes_of([item.max_score for item in parameters.items])
    is_credited = np.array([item.id in credited for item in parameters.items])
    for given in (first.responses, second.responses) if credited else ():
        np.copyto(given.outcome, full_marks[given.item], where=is_credited[given.item])
    scorer = Scorer(parameters, parameters.items)
    room = 1 + _RESPONSES_AT_ONCE // max(map(len, forms))
    parts = (part for sitting in (first, second) for part in sitting.responses.chunks(room))
    scores = np.concatenate([scorer.score(part, method).theta for part in parts])
    return Classification.from_sittings(first.theta, scores.reshape(2, -1), cuts.thresholds)
