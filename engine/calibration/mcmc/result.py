"""What a run of MCMC found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.engine.arrays import Floats


@dataclass(frozen=True, eq=False)
class McmcResult:
    """The draws of a run of MCMC, with its diagnostics and information criteria.

    R-hat and ESS are the worst over every estimated parameter, the population's included.
    """

    draws: Floats  # (chains, draws, T, M); NaN on what was not estimated
    population_draws: Floats  # (chains, draws, 2): the pooled mean and SD
    theta: Floats  # posterior means, for the records that had a response to use
    max_r_hat: float
    min_ess: float  # in the bulk, which governs means
    min_tail_ess: float  # in the tails, which governs intervals
    divergences: int
    gradients: int
    d_bar: float  # the mean deviance, conditional on the abilities
    d_hat: float  # the deviance at the reported curves and `theta`
    waic: float  # over records, with ability integrated out
    p_waic: float

    @property
    def p_d(self) -> float:
        """The effective number of parameters in DIC."""
        return self.d_bar - self.d_hat

    @property
    def dic(self) -> float:
        """The deviance information criterion, conditional on the abilities."""
        return self.d_bar + self.p_d

    @cached_property
    def intervals(self) -> Floats:
        """The ends of central 95% credible intervals, (2, T, M)."""
        return np.quantile(self.draws, [0.025, 0.975], axis=(0, 1))
