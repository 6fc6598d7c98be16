from operator import not_
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ogive.service.domain.banks.schemas import MAX_ITEMS
from ogive.service.domain.calibrations.choices import ModelChoice
from ogive.service.domain.calibrations.findings import ItemFit, Link, Option
from ogive.service.domain.calibrations.results import FitResult
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.records.selection import RecordSelection
from ogive.service.domain.versions.designs import CohortCounts
from ogive.service.kit.schema import AttributeName, Id, Schema, VersionNumber, example

ItemChoice = Annotated[list[Id], Field(min_length=1, max_length=MAX_ITEMS)]


class Sample(RecordSelection):
    """Which of a bank's records to study. Voided records are always left out."""

    without_zero_scores: bool | None = Field(
        None,
        description="Leave out records that earned no point, such as those of absentees. By "
        "default a calibration or comparison does so if there are too many for all to have tried.",
    )


class Selection(Sample):
    """Which of a bank's items and records to use. Voided records are always left out."""

    items: ItemChoice | None = Field(
        None,
        description="By default, all but the retired ones. Those too are used where answers may "
        "have chosen later items, as in an adaptive exam.",
    )


class LinkRequest(Schema):
    """Puts the calibration on a version's scale.

    Unless `where` or a period chooses the records, a link leaves out those stored before the
    version was made that answer only anchors, as long as 20 others are left. Under another model
    than the version's, it uses them all, and renews every curve.
    """

    version: VersionNumber | None = Field(None, description="By default, the active version.")
    method: Literal["fixed", "stocking_lord", "haebara"] = Field(
        "fixed",
        description="Only `fixed` leaves the anchors' curves, and so the scores, alone. With a "
        "change of model, `stocking_lord` takes its place.",
    )
    anchors: ItemChoice | None = Field(
        None,
        description="By default, the version's items that have responses, but for those that are "
        "retired, excluded or credited, or have other keys now.",
    )
    drop_drifted: bool = Field(True, description="Otherwise drifted anchors are only reported.")


class FitRequest(Selection):
    """What a calibration and a comparison ask of their data, whatever the model."""

    equivalent_groups: bool = Field(
        False, description="Fit one population. Forms with no common items need this."
    )
    seed: int = Field(
        0, ge=0, lt=2**32, description="Decides mcmc's draws, and a comparison's folds."
    )
    group: AttributeName | None = Field(
        None,
        description="Each value of this attribute has its own mean and SD. By default, each form.",
    )

    @model_validator(mode="after")
    def _groups_differ_or_not(self) -> Self:
        if self.group and self.equivalent_groups:
            raise ValueError("Send only one of group and equivalent_groups.")
        return self


class CalibrationRequest(FitRequest, ModelChoice):
    model_config = example({"model": "lpe"})

    link: LinkRequest | None = None
    standard_errors: bool = Field(True, description="Turn off above 14,000 parameters.")


class CalibrationResult(FitResult):
    item_fit: ItemFit = Field(description="On the fitted records, or on 20,000 drawn from them.")
    answer_keys: dict[str, list[str]] = Field({}, description="By which answers were marked.")
    reliability: float | None = Field(
        None, description="Marginal, and averaged over the forms that these records took."
    )
    options: dict[str, list[Option]] = Field({}, description="Of the items that have answers.")
    link: Link | None = Field(
        None, description="With a link, `population` is these examinees', on the version's scale."
    )
    retired_items: list[str] = Field(
        [],
        exclude_if=not_,
        description="Fitted only as their answers chose later items. Publishing skips them.",
    )
    cohorts: list[CohortCounts] = Field([], description="What each of `groups` answered.")


class Calibration(Job):
    """A model fitted to a bank's records. No score changes until it is published."""

    kind: ClassVar = "calibration"

    request: CalibrationRequest
    result: CalibrationResult | None
