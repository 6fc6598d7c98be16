"""Whether chains have converged, by the rank-normalised measures of Vehtari et al. (2021)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.engine.arrays import Floats, Mask
from ogive.engine.calibration.progress import Progress
from ogive.engine.errors import FitWarning, NotConverged, listed

# Past the first of each pair a fit is warned of, and past the second it fails.
_R_HAT = 1.02, 1.05
_ESS = 400, 100
_DIVERGENT_SHARE = 0.01  # any divergence is warned of

_BATCH = 64  # quantities between reports of progress


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """R-hat and the effective sample sizes, with an entry for each quantity."""

    r_hat: Floats
    bulk_ess: Floats
    tail_ess: Floats

    @classmethod
    def from_draws(cls, draws: Floats, progress: Progress) -> "Diagnostics":
        """Diagnose draws of the shape (chains, draws, quantities)."""
        import arviz

        found = []
        for start in range(0, draws.shape[2], _BATCH):
            part = arviz.convert_to_dataset(draws[:, :, start : start + _BATCH])
            with np.errstate(divide="ignore", invalid="ignore"):  # a chain that never moved
                results = arviz.rhat(part), *(arviz.ess(part, method=m) for m in ("bulk", "tail"))
            found.append([result["x"].values for result in results])
            progress(start / draws.shape[2])
        return cls(*np.hstack(found))

    def poor(self, r_hat: float, ess: float) -> Mask:
        """Mark the quantities that miss either limit, or whose figures are undefined."""
        return ~((self.r_hat <= r_hat) & (np.minimum(self.bulk_ess, self.tail_ess) >= ess))


def check_convergence(
    diagnostics: Diagnostics, owners: Sequence[str], divergences: int, draws: int
) -> list[FitWarning]:
    """Raise unless the chains converged, and return any warnings about them.

    `owners` names the item, or other thing, that each quantity belongs to.
    """
    rough, unsettled = (diagnostics.poor(*limits) for limits in zip(_R_HAT, _ESS, strict=True))
    smallest = np.minimum(diagnostics.bulk_ess, diagnostics.tail_ess).min()
    figures = f"R-hat is up to {diagnostics.r_hat.max():.3f} and ESS down to {smallest:.0f}"
    diverged = f"{divergences} of {draws} draws diverged, so the chains may have missed a region."
    if unsettled.any():
        raise NotConverged(
            f"The chains have not converged for {listed(np.array(owners)[unsettled])}: {figures}, "
            f"where the limits are {_R_HAT[1]} and {_ESS[1]}. Ask for more draws and warmup, or "
            "choose a simpler model or the estimator map."
        )
    if divergences > _DIVERGENT_SHARE * draws:
        raise NotConverged(
            f"{diverged} Raise target_accept, or choose a simpler model or the estimator map."
        )
    warnings = []
    if rough.any():
        message = (
            f"{figures}, so the intervals of {listed(np.array(owners)[rough])} are rough. "
            "Ask for more draws."
        )
        warnings.append(FitWarning("few_draws", None, message))
    if divergences:
        warnings.append(FitWarning("divergences", None, f"{diverged} Raise target_accept."))
    return warnings
