"""Decision accuracy and consistency: how often a cut sorts rightly, and alike on two sittings."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Mask
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses, codes_of
from ogive.engine.scoring.minimums import Minimums, Section, true_thresholds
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
    def from_sittings(cls, passes: Mask, should_pass: Mask) -> "Classification":
        """Rate each cut, from who should pass, (cuts, R), and who did twice over, (cuts, 2R)."""
        once, again = np.hsplit(passes, 2)
        accuracy = (passes == np.tile(should_pass, 2)).mean(axis=1)
        return cls(accuracy, (once == again).mean(axis=1))


class PassRule:
    """The whole rule for reaching each cut: a total above its threshold, and every minimum."""

    def __init__(
        self, parameters: Parameters, thresholds: Floats, method: str, sections: Sequence[Section]
    ) -> None:
        self._thresholds, self._method, self._sections = thresholds, method, sections
        self._scorer = Scorer(parameters, parameters.items)
        self._minimums = Minimums(sections, parameters, parameters.items)

    def passes(self, responses: Responses, scores: Floats | None = None) -> Mask:
        """Tell whether each record reaches each cut, (cuts, R). Give their `scores` if known."""
        if scores is None:
            scores = self._scorer.score(responses, self._method).theta
        reached = scores >= self._thresholds[:, None]
        return reached & self._minimums.met(responses) if self._sections else reached

    def should_pass(self, theta: Floats) -> Mask:
        """Tell whether each true ability satisfies each cut: (cuts, R)."""
        return theta >= true_thresholds(self._thresholds, self._sections)[:, None]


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
    sections: Sequence[Section] = (),
) -> Classification:
    """Rate each cut by simulating two sittings of the same examinees, with a fixed seed.

    The examinees take the forms in turn, and come from the population. Or else `abilities(n)` gives
    n of them for each form, as (n, forms). Everyone gets full marks on the `credited` items.
    A cut is reached only with its minimums in the `sections`.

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
    rule = PassRule(parameters, cuts.thresholds, method, sections)
    room = 1 + _RESPONSES_AT_ONCE // max(map(len, forms))
    parts = (part for sitting in (first, second) for part in sitting.responses.chunks(room))
    passes = np.hstack([rule.passes(part) for part in parts])
    return Classification.from_sittings(passes, rule.should_pass(first.theta))
