"""Requests are typed dicts, which pydantic builds several times faster than models."""

from datetime import datetime
from typing import Annotated, Literal, NotRequired

from pydantic import Field, WithJsonSchema, with_config
from typing_extensions import TypedDict

from ogive.service.domain.banks.schemas import (
    MAX_OPTIONS,
    MAX_RESPONSES,
    OptionCount,
    OptionIds,
    Points,
)
from ogive.service.kit.schema import CLOSED, Attributes, Id, LabelAsSent, Moment, Schema, example

Correct = Annotated[
    Literal[True, False, 0, 1],
    WithJsonSchema({"anyOf": [{"type": "boolean"}, {"type": "integer", "enum": [0, 1]}]}),
]
PerOption = Annotated[list[bool], Field(max_length=MAX_OPTIONS)]
SeveralOptions = Annotated[list[LabelAsSent], Field(min_length=1, max_length=50)]
Seconds = Annotated[float, Field(ge=0, le=1_000_000, description="Spent on the item.")]


@with_config(CLOSED)
class Response(TypedDict):
    """One of `correct`, `score`, `answer`, `unanswered`, `pending`, or `schedule` with `answers`.

    A DOMC item needs `scheduled_options`: the position of its last key, and not the number of
    options shown. `schedule` says whether the option at each position is a key, and `answers`
    gives the yes or no to each option shown; the outcome and the count follow from the two.
    `order` lists the item's `option_ids` by position, and can take the place of `schedule`.
    """

    # /score is spared a call per response: this and `answer` are composed later, where it matters.
    item_id: str
    correct: NotRequired[Correct | None]
    score: NotRequired[Points | None]
    scheduled_options: NotRequired[OptionCount | None]
    answer: NotRequired[LabelAsSent | SeveralOptions | None]
    unanswered: NotRequired[Literal["omitted", "not_reached"] | None]
    pending: NotRequired[
        Annotated[bool | None, Field(description="True if its mark will come later, by PATCH.")]
    ]
    schedule: NotRequired[PerOption | None]
    answers: NotRequired[PerOption | None]
    order: NotRequired[OptionIds | None]
    seconds: NotRequired[Seconds | None]
    counted: NotRequired[
        Annotated[bool | None, Field(description="False marks a seed, on a record with no form.")]
    ]


Responses = Annotated[list[Response], Field(max_length=MAX_RESPONSES)]

EXAMPLE_RESPONSES = [
    {"item_id": "q16", "correct": True, "scheduled_options": 3},
    {"item_id": "q17", "correct": False, "scheduled_options": 4},
    {"item_id": "q18", "correct": True, "scheduled_options": 1},
]


@with_config(CLOSED)
class Paper(TypedDict):
    """What a score is made from."""

    form_id: NotRequired[Id | None]
    responses: Responses


@with_config(CLOSED)
class Sitting(Paper):
    examinee_id: NotRequired[Id | None]
    taken_at: NotRequired[Moment | None]
    attributes: NotRequired[Attributes | None]


@with_config(CLOSED)
class NewRecord(Sitting):
    """One examinee's sitting. List the items in the order shown, and none that was not given."""

    id: Id


@with_config(CLOSED | example({"records": [{"id": "r-1002", "responses": EXAMPLE_RESPONSES}]}))
class RecordList(TypedDict):
    records: list[NewRecord]


@with_config(CLOSED | example({"responses": EXAMPLE_RESPONSES[:1]}))
class Marks(TypedDict):
    """Outcomes for some of a record's pending responses. Their times and order stay as they are."""

    responses: Responses


class RecordsStored(Schema):
    created: int
    unchanged: int
    replaced: int


class Record(Schema):
    id: str
    examinee_id: str | None
    taken_at: datetime | None
    form_id: str | None
    attributes: dict[str, str]
    responses: list[Response]
    revision: int
    pinned_version: int | None = Field(description="That it was given under, where that is known.")
    voided: bool
    held: bool
    hold_reason: str | None = Field(description="Of its latest hold that has one.")
    pending: bool = Field(description="Whether it is waiting for a mark.")
    stored_at: datetime


class StoredUpload(Schema):
    """An upload of records that changed something."""

    id: str
    key_id: str
    form_id: str | None = Field(description="That its query named.")
    created: int
    replaced: int
    stored_at: datetime
    undone_at: datetime | None
