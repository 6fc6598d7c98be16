"""Items: how they are presented, and the points that they can earn."""

from dataclasses import dataclass
from itertools import pairwise
from math import comb
from numbers import Real

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.errors import EngineError
from ogive.engine.points import RULE, as_score, scores_up_to

MAX_OPTIONS = 255
RIGHT_OR_WRONG = (0, 1)


@dataclass(frozen=True, slots=True)
class Domc:
    """The shape of a discrete-option multiple-choice item."""

    keys: int
    options: int

    def __post_init__(self) -> None:
        if not 1 <= self.keys <= self.options <= MAX_OPTIONS:
            raise EngineError(f"A DOMC item needs 1 ≤ keys ≤ options ≤ {MAX_OPTIONS}: {self}.")

    @property
    def counts(self) -> range:
        """The scheduled counts that can occur: the positions that the last key can take."""
        return range(self.keys, self.options + 1)

    @property
    def count_probabilities(self) -> Floats:
        """P(k) for each of `counts`, when the options are shuffled."""
        orders = comb(self.options, self.keys)
        return np.array([comb(k - 1, self.keys - 1) / orders for k in self.counts])


@dataclass(frozen=True, slots=True)
class Item:
    """An item; one without `domc` is a standard item.

    Give `max_score` if every number of points up to it can be earned, or else list the `scores`.
    Each is filled in from the other. Scores may be halves, thirds or quarters, and a `max_score`
    of 2.5 gives every half up to it.
    """

    id: str
    domc: Domc | None = None
    max_score: float = 1
    scores: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        is_plain = not len(self.scores) and self.max_score == 1
        scores = RIGHT_OR_WRONG if is_plain else self._checked(tuple(self.scores))
        object.__setattr__(self, "scores", scores)
        object.__setattr__(self, "max_score", scores[-1])

    @property
    def has_points(self) -> bool:
        """Whether it is scored otherwise than as 0 or 1."""
        return self.scores != RIGHT_OR_WRONG

    def _checked(self, scores: tuple[float, ...]) -> tuple[float, ...]:
        most = self._score(self.max_score)
        scores = tuple(map(self._score, scores) if scores else scores_up_to(most))
        if len(scores) < 2 or scores[0] or any(low >= high for low, high in pairwise(scores)):
            raise EngineError(f"Item {self.id} needs two or more scores, which rise from 0.")
        if most not in (1, scores[-1]):
            raise EngineError(f"Item {self.id}: max_score must be the last of its scores.")
        if self.domc and len(scores) > 2:
            raise EngineError(f"Item {self.id} is a DOMC item, so it has only two scores.")
        return scores

    def _score(self, number: object) -> float:
        score = as_score(float(number)) if isinstance(number, Real) else None
        if score is None:
            raise EngineError(f"Item {self.id}: scores are {RULE}.")
        return score
