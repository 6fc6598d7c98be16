"""Which model to fit, and how."""

from typing import Any, Literal, Self, cast

from pydantic import Field, model_validator

from ogive import engine
from ogive.service.schema import Schema
from ogive.service.versions.schemas import (
    Family,
    ModelName,
    PopulationMean,
    PopulationSd,
)

ScheduleEffect = Literal["ordered", "free", "linear", "separate", "none"]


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
        effect = engine.resolve_effect(self.model, self.estimator, self.schedule_effect)
        self.schedule_effect = cast(ScheduleEffect, effect)
        return self

    def engine_options(self, seed: int) -> dict[str, Any]:
        return {
            "model": self.model,
            "estimator": self.estimator,
            "schedule_effect": self.schedule_effect,
            "population": engine.PopulationSpec(**dict(self.population)),
        }
