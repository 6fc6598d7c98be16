"""Items: how they are presented, and the points that they can earn."""

from dataclasses import dataclass
from itertools import pairwise
from math import comb
from numbers import Integral

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.errors import EngineError

MAX_OPTIONS = 255
MAX_SCORE = 100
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
    Each is filled in from the other.
    """

    id: str
    domc: Domc | None = None
    max_score: int = 1
    scores: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        is_plain = not len(self.scores) and self.max_score == 1
        scores = RIGHT_OR_WRONG if is_plain else self._checked(tuple(self.scores))
        object.__setattr__(self, "scores", scores)
        object.__setattr__(self, "max_score", scores[-1])

    def _checked(self, scores: tuple[int, ...]) -> tuple[int, ...]:
        given = (*scores, self.max_score)
        if not all(isinstance(each, Integral) and 0 <= each <= MAX_SCORE for each in given):
            raise EngineError(f"Item {self.id}: scores are whole numbers from 0 to {MAX_SCORE}.")
        scores = tuple(map(int, scores or range(self.max_score + 1)))
        if len(scores) < 2 or scores[0] or any(low >= high for low, high in pairwise(scores)):
            raise EngineError(f"Item {self.id} needs two or more scores, which rise from 0.")
        if self.max_score not in (1, scores[-1]):
            raise EngineError(f"Item {self.id}: max_score must be the last of its scores.")
        if self.domc and len(scores) > 2:
            raise EngineError(f"Item {self.id} is a DOMC item, so it has only two scores.")
        return scores
