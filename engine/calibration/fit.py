"""The result of a calibration."""

from dataclasses import dataclass
from math import log
from typing import Any

from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.mcmc.result import McmcResult
from ogive.engine.errors import FitWarning
from ogive.engine.groups import Mixture, Subpopulation
from ogive.engine.parameters import Parameters


@dataclass(frozen=True, eq=False)
class Fit:
    """The parameters that a calibration found, with their errors, fit and warnings.

    The information criteria count every parameter, so under priors they are only nominal.
    """

    parameters: Parameters
    estimator: str
    schedule_effect: str
    records: int  # those with a response to use
    log_likelihood: float  # marginal, and without the priors
    parameter_count: int
    standard_errors: Floats  # (T, M); NaN on what was not estimated, or if they were not asked for
    responses: Indices  # (C,)
    mixture: Mixture  # of all the records that were given
    warnings: tuple[FitWarning, ...]
    mcmc: McmcResult | None = None  # with it, the standard errors are posterior SDs

    @property
    def groups(self) -> tuple[Subpopulation, ...]:
        """Each group's size, mean and SD. A single population is one group, labelled None."""
        return self.mixture.groups

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return -2 * self.log_likelihood + 2 * self.parameter_count

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with the records as the sample size."""
        return -2 * self.log_likelihood + self.parameter_count * log(self.records)

    @property
    def aicc(self) -> float | None:
        """AIC corrected for small samples, or None if there are too few records for it."""
        count = self.parameter_count
        spare = self.records - count - 1
        return self.aic + 2 * count * (count + 1) / spare if spare > 0 else None

    @property
    def caic(self) -> float:
        """Bozdogan's consistent AIC."""
        return self.bic + self.parameter_count

    def curves(self) -> list[dict[str, Any]]:
        """Return the rows of `Parameters.curves`, with their errors and numbers of responses."""
        tables = {"se": self.standard_errors}
        if self.mcmc:
            tables["lower"], tables["upper"] = self.mcmc.intervals
        rows, names = self.parameters.curves(), self.parameters.parameter_names
        for kind, table in tables.items():
            extras = self.parameters.rows(dict(zip(names, table.T, strict=True)), f"_{kind}")
            rows = [row | extra for row, extra in zip(rows, extras, strict=True)]
        return [row | {"n": n} for row, n in zip(rows, self.responses.tolist(), strict=True)]
