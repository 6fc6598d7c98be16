from typing import Annotated

from pydantic import Field, with_config
from typing_extensions import TypedDict

from ogive.service.records.schemas import EXAMPLE_RESPONSES, Responses
from ogive.service.schema import CLOSED, Schema, VersionNumber, example


class ScoreOptions(Schema):
    version: VersionNumber | None = Field(None, description="By default, the active version.")


@with_config(CLOSED | example({"responses": EXAMPLE_RESPONSES}))
class ScoreRequest(TypedDict):
    responses: Responses


class Score(TypedDict):
    version: int
    model: str
    method: str
    theta: Annotated[float | None, Field(description="Null when there is nothing to score.")]
    se: float | None
    items_scored: int
    raw_score: int
    unscored_items: Annotated[
        list[str], Field(description="Given, but not counted by the version.")
    ]
    flags: list[str]


class RecordScore(Score):
    id: str


class ScoreList(TypedDict):
    scores: Annotated[list[RecordScore], Field(description="In the order of the records.")]
