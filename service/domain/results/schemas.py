from collections.abc import Mapping
from datetime import datetime
from operator import not_
from typing import Annotated, Any, ClassVar, Literal, NotRequired, Self

from pydantic import BaseModel, Field, model_validator, with_config

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.records.schemas import EXAMPLE_RESPONSES, NewRecord, Sitting
from ogive.service.domain.records.selection import RecordSelection
from ogive.service.domain.scoring.schemas import Explanations, Score
from ogive.service.kit.schema import CLOSED, Id, Label, Moment, Schema, VersionNumber, example


@with_config(CLOSED | example({"examinee_id": "e-77", "responses": EXAMPLE_RESPONSES}))
class SubmittedSitting(Sitting):
    id: NotRequired[Id | None]
    timed_out: NotRequired[
        Annotated[
            bool | None,
            Field(
                description="Time ran out on an adaptive form, whose `out_of_time` then applies."
            ),
        ]
    ]


class SubmittedRecord(NewRecord):
    """A submitted sitting, with the id from its path."""

    timed_out: NotRequired[bool | None]


class StoreOptions(Schema):
    hold: bool = Field(False, description="Show no score until an administrator releases it.")
    hold_reason: Label | None = Field(
        None, description="Holds it, and keeps it out of calibrations and reports until released."
    )
    replace: bool = Field(False, description="Replace other content, keeping it as a revision.")
    version: VersionNumber | None = Field(
        None, description="That it was given under. It belongs to that version's edition."
    )


class SubmitOptions(StoreOptions, Explanations):
    pass


class Receipt(BaseModel):
    id: str
    score: Score | None = Field(
        description="Null with no active version, or as the next fields say."
    )
    voided: bool = Field(False, exclude_if=not_, description="Present on a voided record.")
    held: bool = Field(False, exclude_if=not_, description="Present until the score is released.")
    hold_reason: str | None = Field(
        None, exclude_if=not_, description="Present if its form could not have given the sitting."
    )
    pending: bool = Field(False, exclude_if=not_, description="Present until its last mark.")
    uncalibrated: bool = Field(
        False,
        exclude_if=not_,
        description="Present if the version lacks the sitting's items. A later run will score it.",
    )


class Note(Schema):
    model_config = example({"note": "The exam room was evacuated."})

    note: Label | None = Field(None, description="Why; kept in the record's history.")


class NewHold(Note):
    model_config = example({"reason": "proctor"})

    reason: Label | None = Field(
        None, description="With one, the record is also left out of calibrations and reports."
    )


class Return(Note):
    """For a record that gets its due score again."""

    keep_passes: bool | None = Field(
        None,
        description="Let a score stand if the due level is lower. By default, only a pass that "
        "has been kept before stands; false takes those back too.",
    )


class Release(Return):
    model_config = example({"note": "The proctor's report was withdrawn."})

    hold_reason: Label | None = Field(None, description="Only this hold. By default, all of them.")


Reason = Literal[
    "submitted",
    "scoring_run",
    "released",
    "marked",
    "replaced",
    "rescored",
    "kept",
    "held",
    "pending",
    "voided",
    "reinstated",
    "restored",
    "deleted",
    "withheld",
]


class Standing(BaseModel):
    version: int
    theta: float | None
    scale_score: float | None = None
    level: str | None = None


class IssuedScore(BaseModel):
    """An entry in a record's history. It supersedes any earlier one with its `record_number`."""

    number: int
    record_number: int
    current: bool
    reason: Reason = Field(
        description="Only a person's own export has entries that are `withheld`."
    )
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
        description="Null if the record is held, voided or deleted, or has left the feed's filter."
    )
    in_place_of: Standing | None = Field(description="The due score, if this is a kept pass.")
    edition: int | None = Field(description="That the sitting belongs to.")


class ScoreFeed(BaseModel):
    items: list[IssuedScore]
    next: str | None = Field(description="Pass as `after` for the next page; null on the last.")
    cursor: str = Field(description="Keep this, and pass it as `after` to get all later changes.")


class Outstanding(BaseModel):
    """A run with `rescore` settles the unscored and the outdated."""

    unscored: int = Field(description="Records that have no score, and are not held or voided.")
    pending: int = Field(
        0, exclude_if=not_, description="Of those, how many wait for marks, and not for a run."
    )
    held: int
    outdated: int = Field(
        description="Scores that are not by the version in force of their edition, or whose "
        "record has been replaced since."
    )


class BankWithOutstanding(Bank):
    outstanding: Outstanding


class ScoringRunRequest(RecordSelection, Return):
    model_config = example({"rescore": True, "dry_run": True})

    version: VersionNumber | None = Field(
        None, description="Moves the records to this version's edition. By default each stays."
    )
    rescore: bool = Field(False, description="Also give the due score where one is outdated.")
    dry_run: bool = Field(False, description="Issue nothing, and report what would change.")
    stored_before: Moment | None = Field(
        None,
        description="Leave out the records that were stored or replaced since. Give a run the "
        "value that its dry run had, and it covers the same records.",
    )
    versions_in_force: Annotated[list[VersionNumber], Field(max_length=10_000)] | None = Field(
        None, description="From a dry run's result. The run is refused if they have changed."
    )
    release: bool = Field(
        False,
        description="Release the holds that have no reason, as `record_ids` also does, or else "
        "those with `hold_reason`.",
    )
    recount: bool = Field(
        False, description="A rescore in which seeds count too, if the version now scores them."
    )

    @model_validator(mode="after")
    def _a_recount_rescores(self) -> Self:
        self.rescore = self.rescore or self.recount
        return self


class LevelChange(BaseModel):
    record_number: int
    record_id: str
    examinee_id: str | None
    before: Standing
    after: Standing
    kept: bool = Field(description="The earlier score stands, and `after` is only what is due.")

    @classmethod
    def between(
        cls,
        number: int,
        record_id: str,
        examinee_id: str | None,
        issued: Score | None,
        score: Score,
        in_place_of: Mapping[str, Any] | None,
    ) -> Self | None:
        """Compare a record's new entry with what it was last issued. None if the level stays."""
        before, after = (score, in_place_of) if in_place_of else (issued, score)
        if before is None or before.get("level") == after.get("level"):
            return None
        return cls(
            record_number=number,
            record_id=record_id,
            examinee_id=examinee_id,
            before=Standing.model_validate(before),
            after=Standing.model_validate(after),
            kept=bool(in_place_of),
        )


class MarkOptions(Schema):
    replace: bool = Field(False, description="Change marks that have been given. Needs `score`.")


class MarksStored(BaseModel):
    """What late marks changed. Those that were already stored are not counted."""

    marks: int
    records: int
    issued: int = Field(0, description="How many of those records were issued a score.")
    pending: int = Field(0, description="How many of them wait for more marks.")
    level_changes: list[LevelChange] = Field([], description="Only with `replace`.")


class PassedOver(BaseModel):
    """Selected records that the run left as they were."""

    pinned: int = Field(0, description="Only in the runs of releases before 0.3.0.")
    other_form: int = Field(0, description="They keep a score, as the version lacks their items.")
    voided: int = 0
    held: int = 0
    pending: int = Field(0, exclude_if=not_, description="They are waiting for marks.")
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
    released: int = Field(0, description="How many holds were released.")
    by_version: dict[int, int] = Field({}, description="How many of the issued scores each gave.")
    levels: dict[str, int] | None = Field(
        None, description="How many of the issued scores have each level. The rest have none."
    )
    versions_in_force: list[int] = Field([], description="The last is the active one.")


class RecordChange(RecordSelection, Return):
    """Holds, releases, voids or reinstates the chosen records, all at once."""

    model_config = example(
        {"action": "hold", "reason": "proctor", "first_attempts": True, "dry_run": True}
    )

    action: Literal["hold", "release", "void", "reinstate"] = Field(
        description="`release` frees the holds that have no reason, or those with `hold_reason`."
    )
    reason: Label | None = Field(None, description="Of the new holds.")
    dry_run: bool = Field(False, description="Change nothing, and report what would change.")

    @model_validator(mode="after")
    def _is_meant(self) -> Self:
        if self.reason and self.action != "hold":
            raise ValueError("`reason` goes with a hold. To say why, give `note`.")
        chosen = self.model_dump(include={*RecordSelection.model_fields}, exclude_defaults=True)
        if self.action == "void" and not chosen:
            raise ValueError("Choose the records to void, as with upload_id, where or record_ids.")
        return self


class RecordsChanged(BaseModel):
    changed: int = Field(description="The other chosen records were already as asked.")
    issued: int = Field(description="Scores that were issued or brought back.")
    withdrawn: int = Field(description="Scores that were withdrawn.")
    level_changes: list[LevelChange] = Field(description="From what they had been issued before.")
    dry_run: bool = Field(False, exclude_if=not_, description="Present if nothing was changed.")


class UploadUndone(BaseModel):
    deleted: int = Field(description="Records that the upload made. Their scores go with them.")
    restored: int = Field(description="Records that it replaced, which are now as they were.")
    replaced_since: int = Field(description="Records that were sent again later, and so stay.")
    scores_deleted: int = Field(description="How many of the deleted records had a score.")
    level_changes: list[LevelChange] = Field(description="Among the restored records.")
    dry_run: bool = Field(False, exclude_if=not_, description="Present if nothing was changed.")


class ScoringRun(Job):
    """Gives stored records their due scores: those that have none or, with `rescore`, all."""

    kind: ClassVar = "scoring_run"

    request: ScoringRunRequest
    result: ScoringRunResult | None
