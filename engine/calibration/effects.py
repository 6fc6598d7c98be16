"""Which free parameters an item has, and how they make its steps.

An item has a step for each scheduled count, or else for each score above 0. The free parameters
live on unbounded scales: log a, b, log xi, logit 2c, and the logs of ordered increments.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.items import Domc
from ogive.engine.models import Model

_TYPICAL_COUNT = 2.5


@dataclass(frozen=True, slots=True)
class FreeParameter:
    """One free parameter of an item, described as its prior needs it."""

    kind: str  # a parameter's name, "b_rise", "xi_rise" or "b_gap"; it picks the prior
    by_count: bool = False  # one of several, one for each count
    by_score: float = 0.0  # if there is one for each score, a factor on their prior variance
    trend: float = 0.0  # its share in a departure from the prior's centre that the bank shares
    offset: float = 0.0  # a known departure from that centre


@dataclass(frozen=True, eq=False)
class Template:
    """How an item's free parameters make the parameters of its steps.

    For an item with T steps and S free parameters x, the unbounded parameters are

        linear @ x + constant                               (T, M)

    and where they are ordered, increments @ exp(x) is then added to b, or is xi itself.
    """

    free: list[FreeParameter]
    linear: Floats  # (T, M, S)
    constant: Floats  # (T, M)
    increments: Floats  # (T, S)


# A free parameter, the name of what it sets, and its column of `linear` and of `increments`.
_Part = tuple[FreeParameter, str, Floats | float, Floats | float]


def template(
    model: Model, effect: str, domc: Domc | None, scores: tuple[float, ...], names: tuple[str, ...]
) -> Template:
    """Build the template of an item of this model and shape, over the bank's M `names`."""
    counts = np.array(domc.counts if domc else [0])
    steps = len(counts) * (len(scores) - 1)
    constant = np.zeros((steps, len(names)))
    parts: list[_Part] = []
    for name in model.parameter_names:
        offset = log(model.typical_slope(scores)) if name == "a" else 0.0
        moves = name == model.scheduled_parameter
        if domc and (effect == "separate" or (moves and effect == "free")):
            trends = np.log(counts / _TYPICAL_COUNT) * moves
            for trend, own in zip(trends.tolist(), np.eye(steps), strict=True):
                parts.append((FreeParameter(name, True, 0, trend, offset), name, own, 0))
        elif domc and moves and effect == "linear":
            parts.append((FreeParameter("xi_rise"), name, 1, 0))
            constant[:, names.index(name)] = np.log(counts)
        elif domc and moves and effect == "ordered":
            parts += _rising_with_count(name, counts)
        elif name == "b" and len(scores) > 2:
            parts += _difficulties(steps, model.has_ordered_steps)
        else:
            parts.append((FreeParameter(name, offset=offset), name, 1, 0))
    linear, increments = np.zeros((*constant.shape, len(parts))), np.zeros((steps, len(parts)))
    for position, (_, name, weights, added) in enumerate(parts):
        linear[:, names.index(name), position], increments[:, position] = weights, added
    return Template([part[0] for part in parts], linear, constant, increments)


def _rising_with_count(name: str, counts: Floats) -> list[_Part]:
    first: _Part = (FreeParameter(name), name, 1, 0)
    if name == "xi":  # the first rise covers all the keys
        first = (FreeParameter("xi_rise", True, trend=1.0, offset=log(counts[0])), name, 0, 1)
    later = FreeParameter(f"{name}_rise", True)
    return [first, *((later, name, 0, 1.0 * (counts >= count)) for count in counts[1:])]


def _difficulties(steps: int, are_ordered: bool) -> list[_Part]:
    """Return a free b for each step or, if they are ordered, their mean and the gaps between."""
    if not are_ordered:
        # More categories make a typical slope lower, and so the same log-odds span more of θ.
        each = FreeParameter("b", by_score=steps * (steps + 2) / 3)
        return [(each, "b", own, 0) for own in np.eye(steps)]
    gap = FreeParameter("b_gap", by_score=1, offset=-log(steps + 1))
    above = np.tri(steps).T[1:]
    return [(FreeParameter("b"), "b", 1, 0), *((gap, "b", 0, own - own.mean()) for own in above)]
