"""Which model to fit, and how."""

from typing import Any, Literal, Self, cast

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from ogive import engine
from ogive.engine.calibration.mcmc import settings as sampling
from ogive.service.domain.banks.schemas import MAX_ITEMS
from ogive.service.domain.versions.model_names import ModelName, PartialCreditName
from ogive.service.domain.versions.schemas import Family, PopulationMean, PopulationSd
from ogive.service.kit.schema import Id, Schema, without_defaults

ScheduleEffect = Literal["ordered", "free", "linear", "separate", "none"]


class PopulationRequest(Schema):
    """What is left out follows the model: the SD is estimated where items have no slope."""

    model_config = ConfigDict(json_schema_extra=without_defaults)

    family: Family = Field("normal", description="`normal`, or with a link the version's.")
    mean: PopulationMean | None = None
    sd: PopulationSd | None = None


def _setting(name: str, description: str) -> Any:
    low, high = sampling.RANGES[name]
    return Field(getattr(engine.McmcSettings(), name), ge=low, le=high, description=description)


class McmcRequest(Schema):
    chains: int = _setting("chains", "Several let R-hat show whether they agree.")
    warmup: int = _setting("warmup", "The steps in which each chain tunes itself.")
    draws: int = _setting("draws", "The steps that each chain keeps.")
    target_accept: float = _setting("target_accept", "Raise it if draws diverge.")


class ModelChoice(Schema):
    model: ModelName
    estimator: Literal["map", "ml", "mcmc"] = "map"
    schedule_effect: ScheduleEffect | None = Field(
        None, description="How a DOMC item's curve moves with its scheduled count."
    )
    population: PopulationRequest = PopulationRequest()
    mcmc: McmcRequest | None = Field(None, description="Only for the estimator mcmc.")
    item_models: dict[Id, ModelName] = Field(
        {}, max_length=MAX_ITEMS, description="The items that follow another model."
    )
    partial_credit: PartialCreditName | None = Field(
        None,
        description="For items worth more than a point. By default `pcm` beside a one-parameter "
        "model, and `gpcm` beside the others.",
    )

    @field_validator("estimator")
    @classmethod
    def _is_installed(cls, estimator: str, info: ValidationInfo) -> str:
        # Only a new request is JSON. A stored job must stay readable where the extra is absent.
        if estimator == "mcmc" and info.mode == "json":
            sampling.require_sampler()
        return estimator

    @model_validator(mode="after")
    def _fill_in_the_defaults(self) -> Self:
        effect = engine.resolve_effect(
            self.model, self.estimator, self.schedule_effect, self.item_models
        )
        self.schedule_effect = cast(ScheduleEffect, effect)
        if sampling.resolve_sampling(self.estimator, self._sampling()):
            self.mcmc = self.mcmc or McmcRequest()
        return self

    def _sampling(self) -> engine.McmcSettings | None:
        return engine.McmcSettings(**dict(self.mcmc)) if self.mcmc else None

    def engine_options(self, seed: int) -> dict[str, Any]:
        """Give this choice as keyword arguments of `engine.calibrate`."""
        return {
            "model": self.model,
            "item_models": self.item_models,
            "partial_credit": self.partial_credit,
            "estimator": self.estimator,
            "schedule_effect": self.schedule_effect,
            "population": engine.PopulationSpec(**dict(self.population)),
            "seed": seed,
            "mcmc": self._sampling(),
        }
