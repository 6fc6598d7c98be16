"""Masters's partial credit model, and Muraki's generalisation, in which each item has a slope.

    log P(k) / P(k − 1) = a (s[k] − s[k − 1]) (θ − b[k])

The scores s weigh the categories, so under `pcm` the raw score is sufficient for θ even where an
item is worth 0 or 2. At b[k], category k is as likely as the one before.
"""

from math import sqrt

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.models.base import Model, Steps


class Pcm(Model):
    name = "pcm"
    parameter_names: tuple[str, ...] = ("b",)
    family: str | None = "rasch"
    gives_partial_credit = True
    has_linear_log_odds = True

    def category_logs(self, steps: Steps) -> Floats:
        logs = np.zeros((len(steps.points), *steps.z.shape[1:]))
        np.cumsum(np.diff(steps.points, axis=0) * steps.z, axis=0, out=logs[1:])
        logs -= logs.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
        return logs

    def category_slopes(self, steps: Steps, logs: Floats) -> Floats:
        # Counted from the likeliest category, its own tiny slope is not lost to rounding.
        above = steps.points - steps.points.ravel()[logs.argmax(axis=0)]
        return np.asarray(above - (np.exp(logs) * above).sum(axis=0))

    def category_curvatures(self, steps: Steps, logs: Floats, slopes: Floats) -> Floats:
        return np.broadcast_to(-(np.exp(logs) * slopes**2).sum(axis=0), logs.shape)

    def step_slopes(self, steps: Steps, logs: Floats) -> Floats:
        at_least = np.exp(logs[:0:-1]).cumsum(axis=0)[::-1]
        passed = np.tri(len(logs), len(at_least), -1)[:, :, None, None]
        return np.asarray(np.diff(steps.points, axis=0) * (passed - at_least))

    def steepness(self, scores: tuple[int, ...]) -> float:
        """With its steps reversed, the curve jumps from no points to all of them."""
        return scores[-1]

    def typical_slope(self, scores: tuple[int, ...]) -> float:
        """Information is a² times the variance of the points."""
        steps = len(scores) - 1
        return steps / scores[-1] * sqrt(3 / (steps * (steps + 2)))


class Gpcm(Pcm):
    name = "gpcm"
    parameter_names = ("a", "b")
    family = None
