from operator import not_
from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, Field, model_validator

from ogive.service.domain.banks.schemas import RawScore
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.forms.minimums import FormMinimum
from ogive.service.domain.forms.rules import MAX_DOMAINS
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.versions.schemas import ItemIds
from ogive.service.kit.schema import Id, Label, Schema, VersionNumber, example

MAX_FORMS = 20
MAX_LENGTH = 500

Count = Annotated[int, Field(ge=0, le=MAX_LENGTH)]


class AssemblyRequest(Schema):
    model_config = example({"forms": ["B", "C"], "length": 1, "max_overlap": 0})

    forms: list[Id] = Field(min_length=1, max_length=MAX_FORMS, description="The new forms' ids.")
    length: Annotated[Count, Field(ge=1)] | None = Field(
        None, description="In items. By default the blueprint's total, or the length of `like`."
    )
    blueprint: Annotated[dict[Label, Count], Field(max_length=MAX_DOMAINS)] | None = Field(
        None,
        description="The items from each domain; the rest come from all other items. By default "
        "that of `like`.",
    )
    max_overlap: Count = Field(
        0, description="The most items, anchors aside, that a form shares with another or `like`."
    )
    like: Id | None = Field(None, description="A form to match.")
    anchors: list[Id] = Field([], max_length=MAX_LENGTH, description="These are on every form.")
    exclude_items: ItemIds = Field([], description="These are on no form.")
    version: VersionNumber | None = Field(None, description="By default, the active version.")
    tolerance: float = Field(
        0.05, ge=0.001, le=100, description="How far forms may differ, in information and points."
    )
    time_limit: float = Field(60, gt=0, le=600, description="In seconds. Past it, the job fails.")

    @model_validator(mode="after")
    def _names_each_form_once(self) -> Self:
        if len(set(self.forms)) < len(self.forms):
            raise ValueError("Each form needs an id of its own.")
        return self


class AssembledCut(BaseModel):
    label: str
    scale_score: float | None
    theta: float
    raw_score: RawScore | None = Field(description="What it takes here; null if it is too high.")
    minimums: list[FormMinimum] = Field([], exclude_if=not_, description="It takes these too.")
    expected_score: float
    information: float


class FormCurves(BaseModel):
    """DOMC items are averaged over their counts."""

    theta: list[float]
    expected_score: list[float]
    information: list[float]


class AssembledForm(BaseModel):
    """It can be PUT as a form just as it is."""

    id: str
    items: list[str]
    domains: dict[str, int] = Field(description="How many items it has from each.")
    max_score: RawScore
    reliability: float = Field(description="Marginal.")
    cuts: list[AssembledCut]
    curves: FormCurves


class AssemblyResult(BaseModel):
    forms: list[AssembledForm]
    like: AssembledForm | None = Field(description="The form that they were to match.")
    matched_at: list[float] = Field(description="The values of θ at which information is compared.")
    information_difference: float = Field(description="The largest between any two forms.")
    score_difference: float = Field(
        description="Likewise, in the expected score at a cut or in the maximum score."
    )
    overlap: int = Field(description="The most items that two forms share, anchors included.")
    warnings: list[FitWarning]


class Assembly(Job):
    """Chooses the items of parallel forms. It declares none: PUT those that you want."""

    kind: ClassVar = "assembly"

    request: AssemblyRequest
    result: AssemblyResult | None
