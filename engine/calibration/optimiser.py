"""One optimiser for every model: limited-memory BFGS around a cheap, good inverse Hessian."""

from collections import deque
from collections.abc import Callable

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.calibration.preconditioner import Solver, preconditioner
from ogive.engine.errors import NotConverged, listed, no_maximum

# Of gradient × step: twice the gain still expected, and the squared distance to the mode in SEs.
TOLERANCE = 1e-5

_MAX_ITERATIONS = 1000
_PATIENCE = 25  # iterations at a limit, after which a likelihood is taken to have no maximum
_MEMORY = 20
_NEAR = 0.3  # steps further back than this are forgotten, since the curvature has changed
_MAX_STEP = 2.0
_STALE = 0.2  # a preconditioner serves until some entry of the vector has moved this far
# Passes are in single precision until the gain is this share of the value, well above their noise.
_ROUGH_GAIN = 1e-8
_ROUGH_ITERATIONS = 30


def maximise(objective: Objective, start: Floats, watch: Callable[[float], None]) -> Point:
    """Find the objective's maximum from `start`. `watch` gets each iteration's gradient × step.

    The way there is found in single precision, and the last steps are taken in double.
    """
    point = objective.at(start, rough=True)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    pressed = np.zeros(len(objective.layout.estimated))  # each step's iterations at a limit
    solve, built_at = preconditioner(objective, point), start
    for iteration in range(_MAX_ITERATIONS):
        if np.abs(point.vector - built_at).max(initial=0) > _STALE:
            solve, built_at = preconditioner(objective, point), point.vector
        direction = _direction(point.gradient, solve, history)
        gain = float(point.gradient @ direction)
        if objective.prior is None:
            pressed = (pressed + 1) * point.tables.decoded.at_limit
            if pressed.max() >= (1 if gain < TOLERANCE else _PATIENCE):
                raise no_maximum(
                    objective.layout.index.ids_of_steps(pressed > 0),
                    "their parameters run to the limits of what can be scored",
                )
        better = None
        if gain >= TOLERANCE:
            watch(gain)
            is_far = gain > max(_ROUGH_GAIN * abs(point.value), 30 * TOLERANCE)
            rough = point.is_rough and is_far and iteration < _ROUGH_ITERATIONS
            better = _line_search(objective, point, direction, gain, rough)
        if better is None:
            if point.is_rough:
                point = objective.at(point.vector)
            elif gain < TOLERANCE:
                return point
            elif history:
                history.clear()
            else:
                break
            continue
        step, change = better.vector - point.vector, point.gradient - better.gradient
        if (bend := float(step @ change)) > 0:
            history.append((step, change, bend))
            while len(history) > 1 and np.abs(sum(each[0] for each in history)).max() > _NEAR:
                history.popleft()
        else:
            history.clear()
        point = better
    layout = objective.layout
    unsettled = np.abs(layout.spread(point.gradient * direction)).sum(axis=1)
    worst = np.argsort(-unsettled)[: (unsettled >= unsettled.max() / 10).sum()]
    raise NotConverged(
        "The estimates did not settle, least of all for these items: "
        f"{listed(layout.index.items[item].id for item in worst)}. "
        "Use the estimator map or a simpler model, or leave those items out."
    )


def _line_search(
    objective: Objective, point: Point, direction: Floats, gain: float, rough: bool
) -> Point | None:
    length = min(1.0, _MAX_STEP / np.abs(direction).max())
    rounding = (2e-7 if point.is_rough else 1e-13) * abs(point.value)
    for _ in range(20):
        trial = objective.at(point.vector + length * direction, rough)
        if trial.value >= point.value + 1e-4 * length * gain - rounding:
            return trial
        length /= 3
    return None


def _direction(
    gradient: Floats, solve: Solver, history: deque[tuple[Floats, Floats, float]]
) -> Floats:
    """The two-loop recursion."""
    weights = []
    for step, change, bend in reversed(history):
        weights.append(step @ gradient / bend)
        gradient = gradient - weights[-1] * change
    direction = solve(gradient)
    for (step, change, bend), weight in zip(history, reversed(weights), strict=True):
        direction += (weight - change @ direction / bend) * step
    return direction
