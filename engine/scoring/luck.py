"""The luck of the draw in DOMC counts: measuring it, and drawing counts that have almost none."""

from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.parameters import Parameters
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.schedules import Scheduler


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
    """Draw `number` schedules for a whole form, each with almost no luck."""
    scheduler, items = Scheduler(form), np.arange(len(form.items))
    drawn = [scheduler.draw(items, rng.random) for _ in range(number)]
    counts, lucks, _ = map(np.array, zip(*drawn, strict=True))
    return Schedules(counts, lucks)
