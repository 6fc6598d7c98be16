"""Points, which may come in halves, thirds and quarters.

Any sum of them is a whole number of twelfths. Each value is held as the float nearest to it, so
that equal totals compare equal in whatever order they were added, and as an int if it is whole.
"""

from collections.abc import Collection, Iterable
from functools import lru_cache
from math import gcd, lcm

import numpy as np
from numpy.typing import ArrayLike

from ogive.engine.arrays import Floats, Indices

MAX_SCORE = 100
TWELFTHS = 12
# By the parts that a point is split into, the most that can be scored in them.
HIGHEST = {1: MAX_SCORE, 2: 50, 3: 25, 4: 25}
# Stored records number the fractions in this order.
FRACTIONS = tuple(
    sorted({n / parts for parts, most in HIGHEST.items() for n in range(parts * most) if n % parts})
)
RULE = (
    f"whole numbers from 0 to {MAX_SCORE}, halves up to {HIGHEST[2]}, or thirds and quarters up "
    f"to {HIGHEST[4]}"
)
TOLERANCE = 0.007  # platforms write two thirds as 0.67 or 0.66
_TWO_DECIMALS = 0.005  # but a cut of 17.34 is above a third
SCORES = frozenset({*range(MAX_SCORE + 1), *FRACTIONS})


def exact(points: float) -> float:
    """Return a sum of points without its rounding error, and as an int if it is whole."""
    twelfths = round(points * TWELFTHS)
    return twelfths / TWELFTHS if twelfths % TWELFTHS else twelfths // TWELFTHS


def total(points: Iterable[float]) -> float:
    """Add points up exactly."""
    return exact(sum(points))


@lru_cache(1024)
def as_score(number: float) -> float | None:
    """Return the score that a number stands for, as 0.33 does for a third; or None."""
    if not -1 < number < MAX_SCORE + 1:
        return None
    score = exact(number)
    return score if score in SCORES and abs(score - number) <= TOLERANCE else None


def parts_of(points: Iterable[float]) -> int:
    """Count the equal parts that a point must be split into, to give all of these."""
    return TWELFTHS // gcd(TWELFTHS, *(round(each * TWELFTHS) for each in points))


def as_step(raw_score: float, parts: int) -> float | None:
    """Return a stated raw score exactly, if it is a whole number of these parts of a point.

    No decimal is a third, so where there are thirds, 17.33 and 17.67 are taken for them.
    """
    step = exact(round(raw_score * parts) / parts)
    return step if abs(step - raw_score) <= (_TWO_DECIMALS if step * 4 % 1 else 0) else None


def scores_up_to(most: float, like: Collection[float] = ()) -> list[float]:
    """List every score from 0 to `most`, in the kinds of fraction that it and `like` have."""
    if not (like or most % 1):
        return list(range(int(most) + 1))
    kinds = {parts_of([each]) for each in (most, *like)}
    twelfths = range(0, round(most * TWELFTHS) + 1, TWELFTHS // lcm(*kinds))
    scores = (exact(n / TWELFTHS) for n in twelfths if any(n * k % TWELFTHS == 0 for k in kinds))
    return [score for score in scores if score in SCORES]


def in_parts(points: ArrayLike, parts: int) -> Indices:
    """Count the `parts` of a point in each sum of points."""
    return np.asarray(np.rint(np.multiply(points, parts, dtype=float)), np.intp)


def from_parts(counts: Indices, parts: int) -> Indices | Floats:
    """Undo `in_parts`. Where points are not split, they stay whole numbers."""
    return counts if parts == 1 else counts / parts


def written(points: float) -> str:
    """Write points for people to read, as in 18, 17.5 and 0.33."""
    return f"{points:.2f}".rstrip("0").removesuffix(".")
