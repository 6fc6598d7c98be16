from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, Field, model_validator

from ogive import engine
from ogive.service.banks.schemas import MAX_ITEMS
from ogive.service.jobs.schemas import Job
from ogive.service.schema import AttributeName, Id, Label, Schema, example
from ogive.service.versions.schemas import (
    Curve,
    Family,
    ModelName,
    Population,
    PopulationMean,
    PopulationSd,
)

ScheduleEffect = Literal["ordered", "free", "linear", "separate", "none"]
AttributeValues = Label | Annotated[list[Label], Field(min_length=1, max_length=100)]


class PopulationRequest(Schema):
    """What is left out follows the model: the SD is estimated where items have no slope."""

    family: Family = "normal"
    mean: PopulationMean | None = None
    sd: PopulationSd | None = None


class ModelChoice(Schema):
    model: ModelName
    estimator: Literal["map", "ml"] = "map"
    schedule_effect: ScheduleEffect | None = Field(
        None, description="How a DOMC item's curve moves with its scheduled count."
    )
    population: PopulationRequest = PopulationRequest()

    @model_validator(mode="after")
    def _fill_in_the_schedule_effect(self) -> Self:
        self.schedule_effect = engine.resolve_effect(
            self.model, self.estimator, self.schedule_effect
        )
        return self


class Selection(Schema):
    """Which of a bank's items and records to use. Voided records are always left out."""

    items: Annotated[list[Id], Field(min_length=1, max_length=MAX_ITEMS)] | None = Field(
        None, description="By default, all but the retired ones."
    )
    where: dict[AttributeName, AttributeValues] = Field(
        {}, max_length=50, description="Each attribute must have the value, or one of the values."
    )


class CalibrationRequest(Selection, ModelChoice):
    model_config = example({"model": "lpe"})

    equivalent_groups: bool = Field(
        False, description="Declares that forms with no common items went to equally able groups."
    )
    seed: int = Field(0, ge=0, lt=2**32)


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


class CalibrationResult(BaseModel):
    model: ModelName
    records: int
    snapshot_digest: str = Field(description="Equal digests mean that the same data were fitted.")
    population: Population
    fit: FitStatistics
    curves: list[Curve]
    warnings: list[FitWarning]


class Calibration(Job):
    """A model fitted to a bank's records. No score changes until it is published."""

    kind: ClassVar = "calibration"

    request: CalibrationRequest
    result: CalibrationResult | None
