"""A fit, as callers see it."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from ogive import engine
from ogive.service.domain.calibrations.warnings import Warnings
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.domain.versions.schemas import Curve, Population, name_models


class FitStatistics(BaseModel):
    log_likelihood: float = Field(description="Marginal, and without the priors.")
    parameter_count: int
    aic: float | None
    bic: float | None
    aicc: float | None
    caic: float | None


class McmcSummary(BaseModel):
    max_r_hat: float = Field(description="The largest over all estimated parameters.")
    min_ess: float = Field(description="The smallest effective sample size, for means.")
    min_tail_ess: float = Field(description="Likewise, for the ends of intervals.")
    divergences: int
    d_bar: float = Field(description="The mean deviance, conditional on the abilities.")
    d_hat: float = Field(description="At the reported curves and the abilities' posterior means.")
    p_d: float = Field(description="The effective number of parameters, abilities included.")
    dic: float
    waic: float = Field(description="Over records, with ability integrated out. Lower is better.")
    p_waic: float


class Subpopulation(BaseModel):
    group: str | None = Field(description="Null for the only one, or for the records in no other.")
    records: int
    mean: float
    sd: float


class FitResult(BaseModel):
    model: ModelName
    records: int
    snapshot_digest: str = Field(description="Equal digests mean that the same data were fitted.")
    population: Population = Field(description="All the groups pooled.")
    groups: list[Subpopulation] = []
    fit: FitStatistics
    curves: list[Curve]
    warnings: Warnings
    mcmc: McmcSummary | None = Field(None, description="Null under the other estimators.")

    @model_validator(mode="after")
    def _curves_name_their_models(self) -> Self:
        name_models(self.curves, self.model)
        return self


def result_of(fit: engine.Fit, snapshot_digest: str) -> FitResult:
    """Convert the engine's fit to the result that is stored and sent."""
    result = {
        "model": fit.parameters.model.name,
        "records": fit.records,
        "snapshot_digest": snapshot_digest,
        "population": fit.parameters.population,
        "groups": fit.groups,
        "fit": fit,
        "curves": fit.curves(),
        "warnings": fit.warnings,
        "mcmc": fit.mcmc,
    }
    return FitResult.model_validate(result, from_attributes=True)
