"""The result of a calibration."""

from dataclasses import dataclass
from math import log
from typing import Any

from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.checks import FitWarning
from ogive.engine.calibration.mcmc.result import McmcResult
from ogive.engine.parameters import Parameters, as_rows


@dataclass(frozen=True, eq=False)
class Fit:
    """The information criteria count every parameter, so under priors they are only nominal."""

    parameters: Parameters
    estimator: str
    schedule_effect: str
    records: int  # those with a response to use
    log_likelihood: float  # marginal, and without the priors
    parameter_count: int
    standard_errors: Floats  # (C, M); NaN on anchors, or if they were not asked for
    responses: Indices  # (C,)
    warnings: tuple[FitWarning, ...]
    mcmc: McmcResult | None = None  # with it, the standard errors are posterior SDs

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * self.parameter_count

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + self.parameter_count * log(self.records)

    @property
    def aicc(self) -> float | None:
        count = self.parameter_count
        spare = self.records - count - 1
        return self.aic + 2 * count * (count + 1) / spare if spare > 0 else None

    @property
    def caic(self) -> float:
        return self.bic + self.parameter_count

    def curves(self) -> list[dict[str, Any]]:
        """The rows of `Parameters.curves`, with their uncertainty and the number of responses."""
        tables = {"se": self.standard_errors}
        if self.mcmc:
            tables["lower"], tables["upper"] = self.mcmc.intervals
        errors = as_rows(
            {
                f"{name}_{kind}": table[:, column]
                for kind, table in tables.items()
                for column, name in enumerate(self.parameters.model.parameter_names)
            }
        )
        rows = zip(self.parameters.curves(), errors, self.responses.tolist(), strict=True)
        return [{**curve, **error, "n": n} for curve, error, n in rows]
