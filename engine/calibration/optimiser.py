"""One optimiser for every model: limited-memory BFGS around a cheap, good inverse Hessian."""

from collections import deque
from collections.abc import Callable

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.errors import NotConverged, listed, no_maximum

# Of gradient × step: twice the gain still expected, and the squared distance to the mode in SEs.
TOLERANCE = 1e-5

_MAX_ITERATIONS = 1000
_PATIENCE = 25  # iterations at a limit, after which a likelihood is taken to have no maximum
_MEMORY = 20
_MAX_STEP = 2.0
_DAMPING = 0.5

Solver = Callable[[Floats], Floats]


def maximise(objective: Objective, start: Floats, watch: Callable[[float], None]) -> Point:
    """Climb to the mode. `watch` is given each iteration's gradient × step."""
    point = objective.at(start)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    pressed = np.zeros(len(objective.layout.index))  # each curve's iterations at a limit
    for _ in range(_MAX_ITERATIONS):
        direction = _direction(point.gradient, _preconditioner(objective, point), history)
        gain = float(point.gradient @ direction)
        if objective.prior is None:
            pressed = (pressed + 1) * point.tables.decoded.at_limit
            if pressed.max() >= (1 if gain < TOLERANCE else _PATIENCE):
                raise no_maximum(
                    objective.layout.index.ids(pressed > 0),
                    "their parameters run to the limits of what can be scored",
                )
        if gain < TOLERANCE:
            return point
        watch(gain)
        better = _line_search(objective, point, direction, gain)
        if better is None:
            if not history:
                break
            history.clear()
            continue
        step, change = better.vector - point.vector, point.gradient - better.gradient
        if (bend := float(step @ change)) > 0:
            history.append((step, change, bend))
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
    objective: Objective, point: Point, direction: Floats, gain: float
) -> Point | None:
    length = min(1.0, _MAX_STEP / np.abs(direction).max())
    rounding = 1e-13 * abs(point.value)
    for _ in range(20):
        trial = objective.at(point.vector + length * direction)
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


def _preconditioner(objective: Objective, point: Point) -> Solver:
    """Invert the information that the data would hold if abilities were known, and the prior's.

    That has a small block per item. Its great error is to think that moving or stretching all
    the items together is hard, when abilities would just follow; those two moves are added.
    """
    layout, tables, records = objective.layout, point.tables, len(objective.sample)
    (wrong, right), decoded = tables.derivatives, tables.decoded
    at_node = objective.curve_counts(tables, point.counts).sum(axis=0)
    # The Fisher information of a right-or-wrong answer is −∂log(1 − P) ∂log P.
    by_curve = -(wrong * at_node[:, None]) @ right.transpose(0, 2, 1)
    blocks = layout.index.per_item(
        decoded.jacobian.transpose(0, 2, 1) @ by_curve @ decoded.jacobian
    )
    # Adding the gradient keeps steps near 1 where there is no information, and fades at the mode.
    diagonal = np.arange(blocks.shape[1])
    blocks[:, diagonal, diagonal] *= 1 + 1e-9
    blocks[:, diagonal, diagonal] += _DAMPING * np.abs(layout.spread(point.gradient)) + 1e-10

    curvature = objective.prior.curvature(point.vector) if objective.prior else None
    inverse = np.linalg.inv(blocks + curvature.blocks if curvature else blocks)
    moves = []  # each is scaled so that its outer product is what it adds to the inverse
    if curvature:  # Woodbury's identity
        loadings, solved = (
            curvature.loadings[layout.free],
            (inverse @ curvature.loadings)[layout.free],
        )
        root = np.linalg.cholesky(curvature.core - loadings.T @ solved)
        moves += list(np.linalg.solve(root, solved.T))
    if layout.anchors is None:
        kind, slots = layout.kind[layout.free], point.vector[: layout.slot_count]
        moves.append((kind == "b") * decoded.sd / np.sqrt(records))
        if layout.model.has_slope:
            stretch = (kind == "b") * (slots - decoded.mean) + (kind == "b_step") - (kind == "a")
            moves.append(stretch / np.sqrt(2 * records))
    shared = np.array(moves).reshape(len(moves), layout.slot_count)
    variances = layout.join(np.zeros(layout.free.shape), decoded.sd**2 / records, 0.5 / records)

    def solve(gradient: Floats) -> Floats:
        step = variances * gradient
        step[: layout.slot_count] = (
            np.einsum("ist,it->is", inverse, layout.spread(gradient))[layout.free]
            + shared @ gradient[: layout.slot_count] @ shared
        )
        return step

    return solve
