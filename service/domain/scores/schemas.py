from datetime import datetime
from operator import not_
from typing import ClassVar, Literal, NotRequired

from pydantic import BaseModel, Field, with_config

from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.records.schemas import EXAMPLE_RESPONSES, Sitting
from ogive.service.domain.records.selection import RecordSelection
from ogive.service.domain.scoring.schemas import Explanations, Score
from ogive.service.kit.schema import CLOSED, Id, Label, Schema, VersionNumber, example


@with_config(CLOSED | example({"examinee_id": "e-77", "responses": EXAMPLE_RESPONSES}))
class SubmittedSitting(Sitting):
    id: NotRequired[Id | None]


class SubmitOptions(Explanations):
    replace: bool = Field(False, description="Replace other content, keeping it as a revision.")
    version: VersionNumber | None = Field(None, description="Pins the version that scores it.")


class Receipt(BaseModel):
    id: str
    score: Score | None = Field(description="Null with no active version, or on a voided record.")
    voided: bool = Field(False, exclude_if=not_, description="Present on a voided record.")


class Note(Schema):
    model_config = example({"note": "The exam room was evacuated."})

    note: Label | None = Field(None, description="Why; kept in the record's history.")


Reason = Literal[
    "submitted", "scoring_run", "replaced", "rescored", "voided", "reinstated", "deleted"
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
    attributes: dict[str, str] | None
    score: Score | None = Field(description="Null when the record was voided or deleted.")


class ScoreFeed(BaseModel):
    items: list[IssuedScore]
    next: str | None = Field(description="Pass as `after` for the next page; null on the last.")
    cursor: str = Field(description="Keep this, and pass it as `after` to get all later changes.")


class Erased(BaseModel):
    records: int = 0
    scores: int = 0


class ScoringRunRequest(RecordSelection, Note):
    model_config = example({"rescore": True, "dry_run": True})

    version: VersionNumber | None = Field(None, description="By default, the active version.")
    rescore: bool = Field(False, description="Also score the records that have a score.")
    dry_run: bool = Field(False, description="Issue nothing, and report what would change.")
    keep_passes: bool = Field(False, description="Let a score stand if the new level is lower.")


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


class PassedOver(BaseModel):
    """Selected records that a rescore left as they were."""

    pinned: int = Field(0, description="To a version that the run's version does not correct.")
    other_form: int = Field(0, description="They would be incomplete, as it lacks their items.")
    voided: int = 0


class ScoringRunResult(BaseModel):
    issued: int = Field(description="In a dry run, how many would be.")
    kept: int
    passed_over: PassedOver
    level_changes: list[LevelChange]


class ScoringRun(Job):
    """Issues scores for stored records that have none or, with `rescore`, for all."""

    kind: ClassVar = "scoring_run"

    request: ScoringRunRequest
    result: ScoringRunResult | None
