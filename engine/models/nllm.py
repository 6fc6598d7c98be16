"""The negative log-log model, the CLLM's mirror image: P = exp(−exp(−(θ − b)))."""

from ogive.engine.arrays import Floats
from ogive.engine.models.cllm import Cllm


class Nllm(Cllm):
    """The negative log-log model, which is the CLLM with z and the categories reversed."""

    name = "nllm"
    family = "nllm"
    has_steep_failure = False

    def logs(self, z: Floats, shape: Floats) -> Floats:
        """Return log(1 − P), and log P = −exp(−z)."""
        return super().logs(-z, shape)[::-1]

    def slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """Return the derivatives of `logs` in z."""
        return -super().slopes(-z, shape, logs[::-1])[::-1]

    def curvatures(self, z: Floats, shape: Floats, slopes: Floats) -> Floats:
        """Return the second derivatives of `logs` in z."""
        return super().curvatures(-z, shape, -slopes[::-1])[::-1]

    def quantile(self, p: Floats, shape: Floats) -> Floats:
        """Return the z at which P = p, which is −log(−log p)."""
        return -super().quantile(1 - p, shape)
