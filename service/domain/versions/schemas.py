from collections.abc import Sequence
from datetime import datetime
from operator import not_
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from ogive import engine
from ogive.engine.points import MAX_SCORE
from ogive.service.domain.banks.schemas import MAX_ITEMS, AnswerKeys, Item, Marking, OptionCount
from ogive.service.domain.versions.designs import Design
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.domain.versions.reporting import NewReporting, Reporting
from ogive.service.kit.schema import Id, Schema, VersionNumber, example

Status = Literal["draft", "in_force", "corrected", "withdrawn"]
Family = Literal["normal", "gumbel"]
PopulationMean = Annotated[float, Field(ge=-20, le=20)]
ItemIds = Annotated[list[Id], Field(max_length=MAX_ITEMS)]
PopulationSd = Annotated[float, Field(ge=0.1, le=5)]


class Population(Schema):
    """The distribution of ability, which is also the prior of every score."""

    family: Family = "normal"
    mean: PopulationMean
    sd: PopulationSd

    def for_engine(self) -> engine.Population:
        """Convert to the engine's population."""
        return engine.Population(self.family, self.mean, self.sd)


def _absent(value: object) -> bool:
    return value is None


# A curve shows only its own model's parameters.
Parameter = Annotated[float | None, Field(exclude_if=_absent)]
Steps = Annotated[list[float] | None, Field(max_length=MAX_SCORE, exclude_if=_absent)]


class Curve(Schema):
    """One item at one scheduled count. Only `model`, `a`, `b`, `c`, `xi` and `steps` decide.

    Under mcmc, the standard errors are posterior SDs, and 95% credible intervals are added.
    """

    item_id: Id
    scheduled_options: OptionCount | None = None
    model: ModelName | None = Field(None, description="In an import, the version's by default.")
    a: Parameter = None
    b: float | None = Field(None, description="With `steps`, their mean, which can be left out.")
    c: Parameter = None
    xi: Parameter = None
    steps: Steps = Field(
        None, description="Under partial credit: on θ, one for each score above 0."
    )
    a_se: Parameter = None
    b_se: float | None = None
    c_se: Parameter = None
    xi_se: Parameter = None
    steps_se: Steps = None
    a_lower: Parameter = None
    a_upper: Parameter = None
    b_lower: Parameter = None
    b_upper: Parameter = None
    c_lower: Parameter = None
    c_upper: Parameter = None
    xi_lower: Parameter = None
    xi_upper: Parameter = None
    steps_lower: Steps = None
    steps_upper: Steps = None
    b50: float | None = Field(None, description="The θ at which half the points are expected.")
    n: int | None = Field(None, description="The responses that calibration had for this curve.")

    def for_engine(self) -> dict[str, object]:
        """Give the fields that decide the curve, without its errors and counts."""
        return {name: getattr(self, name) for name in _DECIDING}


_DECIDING = ("item_id", "scheduled_options", "model", "a", "b", "c", "xi", "steps")


def name_models(curves: Sequence[Curve], model: ModelName) -> None:
    """Give each curve that names no model this one, as for the curves that 0.1.0 stored."""
    for curve in curves:
        if curve.model is None:
            curve.model = model


class Publication(Schema):
    activate: bool | None = Field(
        None,
        description="Put it in force. It then scores new sittings too, unless it corrects an "
        "earlier edition. By default only a bank's first version is activated.",
    )
    new_scale: bool = Field(False, description="Allows activation to change the scale.")


class NewVersion(Publication):
    """`calibration_id`; or `model`, `population` and `curves`; or `from_version` to correct one."""

    model_config = example(
        {
            "from_version": 1,
            "exclude_items": ["q20"],
            "reporting": {"cuts": [{"label": "pass", "scale_score": 510}]},
        }
    )

    calibration_id: Id | None = None

    model: ModelName | None = None
    population: Population | None = None
    curves: Annotated[list[Curve], Field(min_length=1)] | None = Field(
        None, description="A calibration's or a version's can be sent as they are shown."
    )
    same_scale_as: VersionNumber | None = Field(
        None, description="A version on whose scale the imported parameters are known to be."
    )

    from_version: VersionNumber | None = Field(
        None, description="The version to correct. Its corrections that are in force are kept."
    )
    exclude_items: ItemIds = Field([], description="They count for nothing, and shorten no record.")
    credit_items: ItemIds = Field([], description="They count as right for all who had them.")
    restore_items: ItemIds = Field([], description="Undoes an earlier exclusion or credit.")
    promote_items: ItemIds = Field(
        [], description="Pretest items that count from now on. Earlier sittings need `recount`."
    )
    answer_keys: dict[Id, AnswerKeys] = Field(
        {},
        description="Stored answers are marked by these, and on activation the bank's items take "
        "them. A curve that was calibrated under the old keys is fitted again.",
    )
    marking: dict[Id, Marking] = Field({}, description="For items in `answer_keys`.")

    reporting: NewReporting | None = None
    retroactive: bool = Field(
        True, description="With false, a correction starts an edition for later sittings only."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        imported = self.model or self.population or self.curves or self.same_scale_as
        if sum(map(bool, (self.calibration_id, imported, self.from_version))) > 1:
            raise ValueError("Send only one of calibration_id, from_version and an import.")
        corrections = (
            self.exclude_items
            or self.credit_items
            or self.restore_items
            or self.promote_items
            or self.answer_keys
        )
        if self.marking.keys() - self.answer_keys.keys():
            raise ValueError("An item in marking needs its answer_keys too.")
        # An export of a corrected version's curves carries its corrections.
        if (self.restore_items if self.curves else corrections) and not self.from_version:
            raise ValueError("Corrections need from_version.")
        return self


class Source(Schema):
    kind: Literal["calibration", "import", "correction"]
    calibration_id: str | None = None
    from_version: int | None = None
    refitted_items: list[str] = Field(
        [], exclude_if=not_, description="A correction fitted these again, under their new keys."
    )
    design: Design | None = Field(None, exclude=True)  # a calibration's; stored, but never sent


class VersionSummary(Schema):
    version: int
    active: bool
    scale: int = Field(description="The first version on this scale. Scores compare within one.")
    model: ModelName
    population: Population
    source: Source
    reporting: Reporting | None
    excluded_items: list[str]
    credited_items: list[str]
    created_at: datetime
    activated_at: datetime | None = Field(None, description="When it first came into force.")
    parent: int | None = Field(None, description="The version that it corrects, or is linked to.")
    # A reply or a report that an earlier release stored has neither of these.
    edition: int | None = Field(None, description="The first version of its edition.")
    status: Status | None = Field(
        None, description="The version that is `in_force` gives its edition's due scores."
    )


class FormParts(NamedTuple):
    """What a version makes of the items that a form counts."""

    counted: list[str]
    excluded: list[str]
    uncalibrated: list[str]

    @property
    def gives_levels(self) -> bool:
        """Whether the version has all the items, and has excluded no more than half."""
        return not self.uncalibrated and len(self.counted) >= len(self.excluded)


class Version(VersionSummary):
    items: list[Item] = Field(description="As they were when the version was made.")
    curves: list[Curve]

    @model_validator(mode="after")
    def _curves_name_their_models(self) -> Self:
        name_models(self.curves, self.model)
        return self

    def countable_items(self) -> set[str]:
        """Give the ids of the items that are neither pretest nor excluded.

        A retired item still counts on a form that has it, and in a sitting where it did.
        """
        return {item.id for item in self.items if item.status != "pretest"} - {*self.excluded_items}

    def split(self, form_items: Sequence[str]) -> FormParts:
        """Sort a form's items into those that count, are excluded, or are uncalibrated."""
        countable, excluded = self.countable_items(), set(self.excluded_items)
        return FormParts(
            [item_id for item_id in form_items if item_id in countable],
            [item_id for item_id in form_items if item_id in excluded],
            [i for i in form_items if i not in countable and i not in excluded],
        )

    def counted_items(self) -> list[str]:
        """List the items that count in a new sitting that names no form."""
        excluded = set(self.excluded_items)
        return [
            item.id for item in self.items if item.status == "scored" and item.id not in excluded
        ]

    def parameters(self) -> engine.Parameters:
        """Build the engine's parameters, for all of the version's items."""
        return engine.Parameters.from_curves(
            self.model,
            self.population.for_engine(),
            [item.for_engine() for item in self.items],
            [curve.for_engine() for curve in self.curves],
            stretched=True,
        )


class OtherEdition(BaseModel):
    edition: int
    version: int = Field(description="In force. To correct that edition too, start from this.")
    item_ids: list[str]


class CreatedVersion(Version):
    other_editions: list[OtherEdition] = Field(
        [],
        exclude_if=not_,
        description="Those that count an item of this correction, and are not corrected by it.",
    )


class Impact(BaseModel):
    """The stored records as the version would score them.

    Those that are voided, or held for a reason, are left out. A correction is tried only on the
    sittings that it would score.
    """

    records: int
    levels: dict[str, int] = Field(description="How many would have each level.")
    without_level: int
    pass_rates: dict[str, float | None] = Field(
        description="For each cut, the share that reaches it, of those with a level."
    )
    disagreements: dict[str, float | None] = Field(
        description="For each raw cut, the share whose raw score and level disagree, on its form."
    )
    levels_changed: int = Field(description="Among the records that have been issued a score.")
    held_back: dict[str, int] = Field(
        {},
        exclude_if=not_,
        description="For each domain with a minimum, how many would miss it and so get a lower "
        "level than their total reaches.",
    )


class TriedVersion(CreatedVersion):
    dry_run: Literal[True] = True
    impact: Impact


class Activation(Schema):
    model_config = example({"version": 1})

    version: VersionNumber
    new_scale: bool = Field(False, description="Allows a version that is on another scale.")
