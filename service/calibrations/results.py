"""A fit, as callers see it."""

from pydantic import BaseModel, Field

from ogive import engine
from ogive.service.versions.schemas import (
    Curve,
    ModelName,
    Population,
)


class FitStatistics(BaseModel):
    log_likelihood: float = Field(description="Marginal, and without the priors.")
    parameter_count: int
    aic: float | None
    bic: float | None
    aicc: float | None
    caic: float | None


class FitWarning(BaseModel):
    code: str
    item_id: str | None
    message: str


class FitResult(BaseModel):
    model: ModelName
    records: int
    snapshot_digest: str = Field(description="Equal digests mean that the same data were fitted.")
    population: Population
    fit: FitStatistics
    curves: list[Curve]
    warnings: list[FitWarning]


def result_of(fit: engine.Fit, snapshot_digest: str) -> FitResult:
    result = {
        "model": fit.parameters.model.name,
        "records": fit.records,
        "snapshot_digest": snapshot_digest,
        "population": fit.parameters.population,
        "fit": fit,
        "curves": fit.curves(),
        "warnings": fit.warnings,
    }
    return FitResult.model_validate(result, from_attributes=True)
