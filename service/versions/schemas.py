from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ogive import engine
from ogive.service.banks.schemas import Item, OptionCount
from ogive.service.schema import Id, Schema, VersionNumber, example

ModelName = Literal["cllm", "nllm", "rasch", "2pl", "3pl", "lpe"]
Family = Literal["normal", "gumbel"]
PopulationMean = Annotated[float, Field(ge=-20, le=20)]
PopulationSd = Annotated[float, Field(ge=0.1, le=5)]


class Population(Schema):
    """The distribution of ability, which is also the prior of every score."""

    family: Family = "normal"
    mean: PopulationMean
    sd: PopulationSd

    def for_engine(self) -> engine.Population:
        return engine.Population(self.family, self.mean, self.sd)


def _absent(value: object) -> bool:
    return value is None


# A curve shows only its own model's parameters.
Parameter = Annotated[float | None, Field(exclude_if=_absent)]


class Curve(Schema):
    """One item at one scheduled count. Standard errors, `b50` and `n` are ignored on import."""

    item_id: Id
    scheduled_options: OptionCount | None = None
    a: Parameter = None
    b: float
    c: Parameter = None
    xi: Parameter = None
    a_se: Parameter = None
    b_se: float | None = None
    c_se: Parameter = None
    xi_se: Parameter = None
    b50: float | None = Field(None, description="The θ at which P = 0.5.")
    n: int | None = Field(None, description="The responses that calibration had for this curve.")

    def for_engine(self) -> dict[str, object]:
        return self.model_dump(include={"item_id", "scheduled_options", "a", "b", "c", "xi"})


class Publication(Schema):
    activate: bool | None = Field(None, description="By default only a bank's first version is.")
    new_scale: bool = Field(False, description="Allows activation to change the scale.")


class NewVersion(Publication):
    """Either `calibration_id`, or `model`, `population` and `curves` from elsewhere."""

    model_config = example(
        {
            "model": "cllm",
            "population": {"mean": 0, "sd": 1},
            "curves": [
                *({"item_id": "q18", "scheduled_options": k, "b": k / 2 - 1} for k in (1, 2, 3, 4)),
                {"item_id": "q19", "b": 0.4},
                {"item_id": "q20", "b": -0.3},
            ],
        }
    )

    calibration_id: Id | None = None

    model: ModelName | None = None
    population: Population | None = None
    curves: Annotated[list[Curve], Field(min_length=1)] | None = None
    same_scale_as: VersionNumber | None = Field(
        None, description="A version on whose scale the imported parameters are known to be."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        imported = self.model or self.population or self.curves or self.same_scale_as
        if imported and self.calibration_id:
            raise ValueError("Send calibration_id or imported parameters, and not both.")
        return self


class Source(Schema):
    kind: Literal["calibration", "import"]
    calibration_id: str | None = None


class VersionSummary(Schema):
    version: int
    active: bool
    scale: int = Field(description="The first version on this scale. Scores compare within one.")
    model: ModelName
    population: Population
    source: Source
    created_at: datetime


class Version(VersionSummary):
    items: list[Item] = Field(description="As they were when the version was made.")
    curves: list[Curve]

    def parameters(self) -> engine.Parameters:
        return engine.Parameters.from_curves(
            self.model,
            self.population.for_engine(),
            [item.for_engine() for item in self.items],
            [curve.for_engine() for curve in self.curves],
        )


class Activation(Schema):
    model_config = example({"version": 1})

    version: VersionNumber
    new_scale: bool = Field(False, description="Allows a version that is on another scale.")
