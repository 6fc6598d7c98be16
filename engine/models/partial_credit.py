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
    """The partial credit model, whose items share the Rasch model's slope."""

    name = "pcm"
    parameter_names: tuple[str, ...] = ("b",)
    family: str | None = "rasch"
    gives_partial_credit = True
    has_linear_log_odds = True

    def category_logs(self, steps: Steps) -> Floats:
        """Return log P of each category, by normalising the running sum of the steps' log-odds."""
        logs = np.zeros((len(steps.points), *steps.z.shape[1:]))
        np.cumsum(np.diff(steps.points, axis=0) * steps.z, axis=0, out=logs[1:])
        logs -= logs.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
        return logs

    def category_slopes(self, steps: Steps, logs: Floats) -> Floats:
        """Return the derivatives in z, which are each category's points less the expected score."""
        # Counted from the likeliest category, its own tiny slope is not lost to rounding.
        above = steps.points - steps.points.ravel()[logs.argmax(axis=0)]
        return np.asarray(above - (np.exp(logs) * above).sum(axis=0))

    def category_curvatures(self, steps: Steps, logs: Floats, slopes: Floats) -> Floats:
        """Return the second derivatives in z, which are all minus the variance of the points."""
        return np.broadcast_to(-(np.exp(logs) * slopes**2).sum(axis=0), logs.shape)

    def step_slopes(self, steps: Steps, logs: Floats) -> Floats:
        """Return the derivatives in each step's z: its points × (passed − P(passing))."""
        at_least = np.exp(logs[:0:-1]).cumsum(axis=0)[::-1]
        passed = np.tri(len(logs), len(at_least), -1)[:, :, None, None]
        return np.asarray(np.diff(steps.points, axis=0) * (passed - at_least))

    def steepness(self, scores: tuple[float, ...]) -> float:
        """Return the top score, since reversed steps make the curve jump from 0 to that."""
        return scores[-1]

    def typical_slope(self, scores: tuple[float, ...]) -> float:
        """Return 1 over twice the SD of evenly spread points, as information is a² × variance."""
        steps = len(scores) - 1
        return steps / scores[-1] * sqrt(3 / (steps * (steps + 2)))


class Gpcm(Pcm):
    """The generalised partial credit model, in which each item has a slope."""

    name = "gpcm"
    parameter_names = ("a", "b")
    family = None
