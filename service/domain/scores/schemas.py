from datetime import datetime
from operator import not_
from typing import Annotated, Any, ClassVar, Literal, NotRequired, Self

from pydantic import BaseModel, Field, model_validator, with_config

from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.records.schemas import EXAMPLE_RESPONSES, Record, Sitting
from ogive.service.domain.records.selection import RecordSelection
from ogive.service.domain.scoring.schemas import Explanations, Score
from ogive.service.kit.schema import CLOSED, Id, Label, Moment, Schema, VersionNumber, example


@with_config(CLOSED | example({"examinee_id": "e-77", "responses": EXAMPLE_RESPONSES}))
class SubmittedSitting(Sitting):
    id: NotRequired[Id | None]


class StoreOptions(Schema):
    hold: bool = Field(False, description="Issue no score until an administrator releases it.")
    replace: bool = Field(False, description="Replace other content, keeping it as a revision.")
    version: VersionNumber | None = Field(None, description="Pins the version that scores it.")


class SubmitOptions(StoreOptions, Explanations):
    pass


class Receipt(BaseModel):
    id: str
    score: Score | None = Field(
        description="Null with no active version, or as the next fields say."
    )
    voided: bool = Field(False, exclude_if=not_, description="Present on a voided record.")
    held: bool = Field(False, exclude_if=not_, description="Present until the score is released.")
    uncalibrated: bool = Field(
        False,
        exclude_if=not_,
        description="Present if the version lacks the sitting's items. A later run will score it.",
    )


class Note(Schema):
    model_config = example({"note": "The exam room was evacuated."})

    note: Label | None = Field(None, description="Why; kept in the record's history.")


Reason = Literal[
    "submitted",
    "scoring_run",
    "released",
    "replaced",
    "rescored",
    "voided",
    "reinstated",
    "deleted",
]


class IssuedScore(BaseModel):
    """An entry in a record's history. It supersedes any earlier one with its `record_number`."""

    number: int
    record_number: int
    current: bool
    reason: Reason
    note: str | None
    scoring_run_id: str | None
    issued_at: datetime
    record_id: str | None
    revision: int | None
    examinee_id: str | None
    taken_at: datetime | None
    form_id: str | None
    attributes: dict[str, str] | None
    score: Score | None = Field(
        description="Null when the record was voided or deleted, or has left the feed's filter."
    )


class ScoreFeed(BaseModel):
    items: list[IssuedScore]
    next: str | None = Field(description="Pass as `after` for the next page; null on the last.")
    cursor: str = Field(description="Keep this, and pass it as `after` to get all later changes.")


class Erased(BaseModel):
    records: int = 0
    scores: int = 0
    dry_run: bool = Field(False, exclude_if=not_, description="Present if nothing was erased.")


class ScoringRunRequest(RecordSelection, Note):
    model_config = example({"rescore": True, "dry_run": True})

    version: VersionNumber | None = Field(None, description="By default, the active version.")
    rescore: bool = Field(False, description="Also score the records that have a score.")
    dry_run: bool = Field(False, description="Issue nothing, and report what would change.")
    keep_passes: bool = Field(False, description="Let a score stand if the new level is lower.")
    record_ids: Annotated[list[Id], Field(max_length=10_000)] | None = Field(
        None, description="Only these records. Naming a held record releases it."
    )
    stored_before: Moment | None = Field(
        None,
        description="Leave out the records that were stored or replaced since. Give a run the "
        "value that its dry run had, and it covers the same records.",
    )
    release: bool = Field(False, description="Also score the held records that are selected.")
    recount: bool = Field(
        False, description="A rescore in which seeds count too, if the version now scores them."
    )

    @model_validator(mode="after")
    def _a_recount_rescores(self) -> Self:
        self.rescore = self.rescore or self.recount
        return self


class Standing(BaseModel):
    version: int
    theta: float | None
    scale_score: float | None = None
    level: str | None = None


class LevelChange(BaseModel):
    record_number: int
    record_id: str
    examinee_id: str | None
    before: Standing
    after: Standing
    kept: bool = Field(description="`keep_passes` let the earlier score stand.")


class RunLevelChange(LevelChange):
    scoring_run_id: str


class PersonalData(BaseModel):
    """All that one bank holds on one examinee."""

    bank_id: str
    examinee_id: str
    records: list[Record] = Field(description="Each revision that bears the examinee's id.")
    scores: list[IssuedScore] = Field(description="Those since superseded too.")
    level_changes: list[RunLevelChange] = Field(description="In the results of scoring runs.")
    webhook_events: list[dict[str, Any]] = Field(description="Those not yet delivered.")


class PassedOver(BaseModel):
    """Selected records that the run left as they were."""

    pinned: int = Field(0, description="To a version that the run's version does not correct.")
    other_form: int = Field(0, description="They would be incomplete, as it lacks their items.")
    voided: int = 0
    held: int = 0
    uncalibrated: int = Field(
        0, description="They have no score, as the version lacks their items."
    )
    unchanged: int = Field(0, description="They already have the score that the run would issue.")
    changed_meanwhile: int = Field(0, description="Scored, replaced or withdrawn during the run.")


class ScoringRunResult(BaseModel):
    """Each selected record is counted once: as issued, as kept, or in `passed_over`."""

    selected: int | None = None
    issued: int = Field(description="In a dry run, how many would be.")
    kept: int
    passed_over: PassedOver
    level_changes: list[LevelChange]


class ScoringRun(Job):
    """Issues scores for stored records that have none or, with `rescore`, for all."""

    kind: ClassVar = "scoring_run"

    request: ScoringRunRequest
    result: ScoringRunResult | None
