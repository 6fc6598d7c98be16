"""Schedule effects: which free parameters an item has, and how they make its curves.

They live on unbounded scales: log a, b, log xi, logit 2c, and the logs of ordered steps.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.models import Model
from ogive.engine.responses import Domc

_TYPICAL_COUNT = 2.5


@dataclass(frozen=True, slots=True)
class FreeParameter:
    kind: str  # a parameter's name, "b_step" or "xi_step"; it picks the prior
    by_count: bool = False  # one of several, one for each count
    trend: float = 0.0  # its share in a departure from the prior's centre that the bank shares
    offset: float = 0.0  # a known departure from that centre


@dataclass(frozen=True, eq=False)
class Template:
    """For an item with K curves and S free parameters x, the unbounded parameters are

        linear @ x + constant                               (K, M)

    and under `ordered`, steps @ exp(x) is then added to b, or is xi itself.
    """

    free: list[FreeParameter]
    linear: Floats  # (K, M, S)
    constant: Floats  # (K, M)
    steps: Floats  # (K, S)


def template(model: Model, effect: str, domc: Domc | None) -> Template:
    counts = np.array(domc.counts if domc else [0])
    effect = effect if domc else "none"
    each, every, nowhere = np.eye(len(counts)), np.ones(len(counts)), np.zeros(len(counts))
    constant = np.zeros((len(counts), len(model.parameter_names)))
    parts: list[tuple[FreeParameter, int, Floats, Floats]] = []  # with row, linear, steps
    for row, name in enumerate(model.parameter_names):
        moves = name == model.scheduled_parameter
        if effect == "separate" or (moves and effect == "free"):
            for count, own in zip(counts, each, strict=True):
                trend = log(count / _TYPICAL_COUNT) if moves else 0.0
                parts.append((FreeParameter(name, True, trend), row, own, nowhere))
        elif moves and effect == "linear":
            parts.append((FreeParameter("xi_step"), row, every, nowhere))
            constant[:, row] = np.log(counts)
        elif moves and effect == "ordered":
            if name == "xi":  # the first step covers all the keys
                parts.append(
                    (FreeParameter("xi_step", True, 1.0, log(counts[0])), row, nowhere, every)
                )
            else:
                parts.append((FreeParameter(name), row, every, nowhere))
            later = FreeParameter(f"{name}_step", True)
            parts += [(later, row, nowhere, every * (counts >= count)) for count in counts[1:]]
        else:
            parts.append((FreeParameter(name), row, every, nowhere))
    linear = np.zeros((*constant.shape, len(parts)))
    for position, (_, row, weights, _) in enumerate(parts):
        linear[:, row, position] = weights
    steps = np.stack([part[3] for part in parts], axis=1)
    return Template([part[0] for part in parts], linear, constant, steps)
