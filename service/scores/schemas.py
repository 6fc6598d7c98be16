from datetime import datetime
from operator import not_
from typing import Annotated, Any, ClassVar, Literal, NotRequired

from pydantic import BaseModel, BeforeValidator, Field, with_config
from typing_extensions import TypedDict

from ogive.service.jobs.schemas import Job
from ogive.service.records.schemas import EXAMPLE_RESPONSES, Responses, Sitting
from ogive.service.records.selection import RecordSelection
from ogive.service.schema import CLOSED, Id, Label, Schema, VersionNumber, example
from ogive.service.versions.reporting import Method

Part = Literal["domains", "luck", "person_fit", "items"]


def _split_at_commas(values: Any) -> list[str]:
    return [part for value in values for part in value.split(",") if part]


class Explanations(Schema):
    include: Annotated[list[Part], BeforeValidator(_split_at_commas)] = Field(
        [], description="Explanations to add, separated by commas."
    )


class ScoreOptions(Explanations):
    version: VersionNumber | None = Field(None, description="By default, the active version.")
    method: Method | None = Field(None, description="Only the version's own method gives a level.")


@with_config(CLOSED | example({"responses": EXAMPLE_RESPONSES}))
class ScoreRequest(TypedDict):
    responses: Responses


class DomainScore(TypedDict):
    domain: str
    theta: float | None
    se: float | None
    items_scored: int
    raw_score: int
    scale_score: NotRequired[float | None]
    scale_se: NotRequired[float | None]


class Luck(TypedDict):
    """What the scheduled counts did to the raw score. θ already allows for them."""

    raw_points: Annotated[
        float, Field(description="Given (+) or cost (−), against an average draw.")
    ]
    expected_raw_score: Annotated[float, Field(description="To be expected under an average draw.")]


class PersonFit(TypedDict):
    lz_star: Annotated[float | None, Field(description="About N(0, 1); very negative is misfit.")]
    p_value: Annotated[float | None, Field(description="One-sided.")]


class ItemContribution(TypedDict):
    item_id: str
    scheduled_options: int | None
    correct: bool
    probability: Annotated[float, Field(description="Of a right answer, at this examinee's θ.")]
    contribution: Annotated[
        float, Field(description="The EAP, less the EAP without this response.")
    ]


class Score(TypedDict):
    version: int
    model: str
    method: Method
    theta: Annotated[float | None, Field(description="Null when there is no finite estimate.")]
    se: float | None
    items_scored: int
    raw_score: int
    unscored_items: Annotated[list[str], Field(description="Given, but not counted.")]
    flags: list[str]
    scale_score: NotRequired[float | None]
    scale_se: NotRequired[float | None]
    level: NotRequired[
        Annotated[str | None, Field(description="The highest cut reached, or `below`.")]
    ]
    level_probabilities: NotRequired[dict[str, float] | None]
    domains: NotRequired[list[DomainScore]]
    luck: NotRequired[Luck | None]
    person_fit: NotRequired[PersonFit]
    items: NotRequired[list[ItemContribution]]


class RecordScore(Score):
    id: str


class ScoreList(TypedDict):
    scores: Annotated[list[RecordScore], Field(description="In the order of the records.")]


@with_config(CLOSED | example({"examinee_id": "e-77", "responses": EXAMPLE_RESPONSES}))
class SubmittedSitting(Sitting):
    id: NotRequired[Id | None]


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
