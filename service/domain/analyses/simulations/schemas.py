from typing import ClassVar

from pydantic import BaseModel, Field

from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.forms.rules import Adaptive
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.versions.reporting import Method
from ogive.service.domain.versions.schemas import Population
from ogive.service.kit.schema import Id, Schema, VersionNumber, example


class SimulationRequest(Schema):
    model_config = example({"form_id": "adaptive", "examinees": 500})

    form_id: Id = Field(description="An adaptive form.")
    examinees: int = Field(5000, ge=100, le=20_000)
    population: Population | None = Field(None, description="By default, the version's.")
    version: VersionNumber | None = Field(None, description="By default, the active version.")
    seed: int = Field(0, ge=0, lt=2**32)


class Band(BaseModel):
    """Means over some simulated examinees. Errors are on θ, and lengths in items that count."""

    theta: float = Field(description="The true θ.")
    length: float
    bias: float
    rmse: float
    se: float = Field(description="As it is reported.")


class SimulatedCut(BaseModel):
    """As shares of all the examinees."""

    label: str
    pass_rate: float
    accuracy: float = Field(description="Put on the side of the cut that their true θ is on.")
    false_passes: float
    false_fails: float


class SimulationResult(BaseModel):
    adaptive: Adaptive = Field(description="The rules that were simulated.")
    method: Method
    overall: Band
    by_ability: list[Band] = Field(description="For each tenth, from the least able.")
    reliability: float = Field(description="The squared correlation of scores with the true θ.")
    lengths: dict[int, float] = Field(description="The share of sittings with each.")
    stops: dict[str, float] = Field(description="The share of sittings that ended in each way.")
    cuts: list[SimulatedCut]
    max_exposure: float = Field(description="Of an item that counts.")
    overlap: float = Field(description="The share of one sitting's items that another has too.")
    exposure: dict[str, float] = Field(description="The share that saw each item, highest first.")
    unused_items: list[str]
    off_blueprint: float = Field(description="The share of sittings in which a domain ran out.")
    warnings: list[FitWarning]


class Simulation(Job):
    """Gives an adaptive form to simulated examinees who follow the model. It changes nothing."""

    kind: ClassVar = "simulation"

    request: SimulationRequest
    result: SimulationResult | None
