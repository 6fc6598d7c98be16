from operator import not_
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from ogive.service.domain.banks.schemas import MAX_RESPONSES, RawScore
from ogive.service.domain.forms.drawn import Drawn, Trial
from ogive.service.domain.forms.minimums import FormMinimum
from ogive.service.domain.forms.rules import Adaptive
from ogive.service.kit.schema import Id, Schema, VersionNumber, example

MAX_FORMS = 2000

Ignored = SkipJsonSchema[Any]


class NewForm(Schema):
    """A form can be sent as a GET or an assembly gives it: its figures are ignored."""

    model_config = example({"items": ["q18", "q19", "q20"]})

    items: list[Id] = Field(
        min_length=1,
        max_length=MAX_RESPONSES,
        description="Those that count; with `adaptive` or `drawn`, the pool.",
    )
    pretest: list[Id] = Field([], max_length=MAX_RESPONSES, description="Given, but not counted.")
    adaptive: Adaptive | None = Field(None, description="Left out for a fixed form.")
    drawn: Drawn | None = Field(None, description="In place of `adaptive`.")

    id: SkipJsonSchema[Id | None] = None
    version: Ignored = None
    uncalibrated_items: Ignored = None
    excluded_items: Ignored = None
    missing_domains: Ignored = None
    obstacles: Ignored = None
    trial: Ignored = None
    domains: Ignored = None
    max_score: Ignored = None
    reliability: Ignored = None
    cuts: Ignored = None
    curves: Ignored = None


class Form(BaseModel):
    id: str
    items: list[str]
    pretest: list[str]
    adaptive: Annotated[Adaptive | None, Field(exclude_if=not_)] = None
    drawn: Annotated[Drawn | None, Field(exclude_if=not_)] = None

    @property
    def rules(self) -> Adaptive | Drawn | None:
        """Those by which each sitting gets its own items from the pool; None on a fixed form."""
        return self.adaptive or self.drawn

    @property
    def kind(self) -> Literal["fixed", "adaptive", "drawn"]:
        """How a sitting gets its items."""
        return "adaptive" if self.adaptive else "drawn" if self.drawn else "fixed"


class Halving(BaseModel):
    """The size of a typical link, and what either number had to be for half the error."""

    examinees: int
    examinees_needed: int
    anchors: int | None = Field(description="Null if no items tie one cohort to another.")
    anchors_needed: int | None = Field(description="On a form of the same length.")


class LinkedCut(BaseModel):
    """A cut on a form. Its error is null if it was set before an import, or a link by 0.2.0."""

    label: str
    link_se: float | None = Field(
        None,
        description="The cut's standard error here, in raw points, from every calibration between "
        "this form and the one on which the standard was set.",
    )
    set_in_version: int | None = Field(None, description="The version that set the standard.")
    halving: Halving | None = None


class FormCut(LinkedCut):
    scale_score: float | None
    theta: float
    raw_score: RawScore | None = Field(description="What it takes here; null if it is too high.")
    disagreement: float | None = Field(
        description="The share of the population whose raw score and level disagree. It is 0 under "
        "number-correct scoring of standard items."
    )
    accuracy: float
    consistency: float
    minimums: list[FormMinimum] = Field(
        [], exclude_if=not_, description="It takes these too. They include the lower cuts'."
    )


class RatedForm(Form):
    """A form under a version. The figures are null until a version can score it.

    An adaptive form has none: a simulation gives them. A drawn form has them under `trial`.
    """

    version: int | None = None
    uncalibrated_items: list[str] = Field(
        [], description="They count here, but the version lacks them or has them as pretest."
    )
    excluded_items: list[str] = []
    missing_domains: list[str] = Field(
        [],
        exclude_if=not_,
        description="They have a minimum, but too few items that count here to give a level.",
    )
    obstacles: list[str] = Field(
        [], exclude_if=not_, description="Why no sitting can begin on this adaptive or drawn form."
    )
    trial: Annotated[Trial | None, Field(exclude_if=not_)] = None
    max_score: RawScore | None = None
    reliability: float | None = Field(None, description="Marginal, of the items that count.")
    cuts: list[FormCut] = []


class VersionQuery(Schema):
    version: VersionNumber | None = Field(None, description="By default, the active version.")


class ConversionQuery(VersionQuery):
    method: Literal["summed_eap", "tcc"] | None = Field(
        None, description="By default the version's own, or `summed_eap` if that is neither."
    )


class ConversionRow(BaseModel):
    raw_score: RawScore
    theta: float | None
    se: float | None
    scale_score: float | None = None
    scale_se: float | None = None
    level: str | None = Field(description="Only the version's own method gives one.")
    level_with_minimums: str | None = Field(
        None,
        exclude_if=not_,
        description="If the version has minimums, the level of those who meet them. `level` is "
        "then null wherever it depends on them.",
    )


class ConversionTable(BaseModel):
    version: int
    method: str
    exact: bool = Field(
        description="Whether issued scores are these. They are not under another method, nor with "
        "DOMC items, for which the table assumes an average draw of counts."
    )
    items: list[ConversionRow]
