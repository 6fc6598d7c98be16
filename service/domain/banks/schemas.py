from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from operator import not_
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, SerializeAsAny, model_validator

from ogive import engine
from ogive.engine.points import MAX_SCORE, RULE, as_score, exact, scores_up_to
from ogive.service.kit.schema import (
    COMPOSED,
    AttributeName,
    Id,
    Label,
    Schema,
    Text,
    example,
    without_defaults,
)

MAX_ITEMS = 20_000
MAX_OPTIONS = 20
MAX_ENEMIES = 100
MAX_RESPONSES = 2000  # in a record, and so on a form

OptionCount = Annotated[int, Field(ge=1, le=MAX_OPTIONS)]
Marking = Literal["any", "all"]
ItemStatus = Literal["scored", "pretest", "retired"]


@lru_cache(1024)
def _score(number: float) -> float:
    if (score := as_score(number)) is None:
        raise ValueError(f"Points are {RULE}.")
    return score


# Each holds a whole number as an int, which is then written as 18 and not 18.0.
Points = Annotated[float, Field(ge=0, le=MAX_SCORE), AfterValidator(_score), SerializeAsAny()]
RawScore = Annotated[float, AfterValidator(exact), SerializeAsAny()]


def _above_zero(points: float) -> float:
    if not points:
        raise ValueError("An item must be worth more than 0.")
    return points


def _not_blank(key: str) -> str:
    if not key.strip():
        raise ValueError("A key cannot be blank.")
    return key


AnswerKey = Annotated[Label, AfterValidator(_not_blank)]
AnswerKeys = Annotated[list[AnswerKey], Field(min_length=1, max_length=50)]
OptionId = Annotated[str, Field(max_length=50, pattern=r"^[^\s/|,;\x00-\x1f\x7f]+$"), COMPOSED]
OptionIds = Annotated[list[OptionId], Field(min_length=1, max_length=MAX_OPTIONS)]


class Domc(Schema):
    """A discrete-option multiple-choice item: how many of how many options are keys."""

    keys: OptionCount
    options: OptionCount

    @model_validator(mode="after")
    def _keys_are_options(self) -> Self:
        if self.keys > self.options:
            raise ValueError("An item cannot have more keys than options.")
        return self


class Item(Schema):
    model_config = ConfigDict(json_schema_extra=without_defaults)

    id: Id
    domc: Domc | None = Field(None, description="Left out for a standard item.")
    status: ItemStatus = Field(
        "scored", description="A new item is `scored`. `pretest` is calibrated but not counted."
    )
    domain: Label | None = None
    answer_keys: AnswerKeys | None = Field(
        None, description="The answers that count as right, in any letter case."
    )
    marking: Marking = Field(
        "any", description="Whether a right answer is any one of the keys, or all and no others."
    )
    option_ids: OptionIds | None = Field(
        None, description="A DOMC item's `answer_keys` are some of these."
    )
    max_score: Annotated[Points, AfterValidator(_above_zero)] = Field(
        1, description="A new item is worth 1 point."
    )
    scores: Annotated[list[Points], Field(min_length=2, max_length=MAX_SCORE + 1)] | None = Field(
        None,
        description="Those that it can give, as in [0, 2] or [0, 0.5, 1]. A third may be "
        "written as 0.33. By default all up to `max_score`.",
    )
    enemies: Annotated[list[Id], Field(max_length=MAX_ENEMIES)] | None = Field(
        None, description="Items that no one may see with this one. Stating it on either is enough."
    )

    @model_validator(mode="after")
    def _states_its_scores_once(self) -> Self:
        """Keep `scores` and `max_score` in step, so that updating one leaves the other right."""
        if self.scores:
            if self.scores[0] or self.scores != sorted(set(self.scores)):
                raise ValueError("scores must rise from 0.")
            if "max_score" in self.model_fields_set and self.max_score != self.scores[-1]:
                raise ValueError("max_score must be the last of scores.")
            self.max_score = self.scores[-1]
        elif "max_score" in self.model_fields_set:
            self.scores = None
        return self

    @property
    def possible_scores(self) -> Sequence[float]:
        """The scores that the item can give, rising."""
        return self.scores or scores_up_to(self.max_score)

    @property
    def has_points(self) -> bool:
        """Whether it is scored otherwise than as 0 or 1."""
        return self.max_score != 1 or len(self.scores or ()) > 2

    def for_engine(self) -> engine.Item:
        """Convert to the engine's item, which has only the id, the DOMC shape and the scores."""
        domc = engine.Domc(self.domc.keys, self.domc.options) if self.domc else None
        return engine.Item(self.id, domc, self.max_score, tuple(self.scores or ()))


Items = Annotated[list[Item], Field(max_length=MAX_ITEMS)]


class ItemList(Schema):
    """Items to add or update. An update changes only the fields that it states."""

    model_config = example({"items": [{"id": "q84", "status": "pretest"}]})

    items: Items


class ItemsSaved(Schema):
    created: int
    updated: int
    unchanged: int


class NewBank(Schema):
    model_config = example(
        {
            "id": "it-cert",
            "title": "IT certification",
            "items": [
                {"id": "q18", "domc": {"keys": 1, "options": 4}, "domain": "Networks"},
                {"id": "q19", "answer_keys": ["B"]},
                {"id": "q20"},
            ],
        }
    )

    id: Id
    title: Text | None = None
    items: Items = Field(default_factory=list)


class BankChange(Schema):
    model_config = example({"title": "IT certification, 2027"})

    title: Text | None = None
    reported_attributes: list[AttributeName] = Field(
        [], max_length=200, description="Those whose values a key with only `report` is shown."
    )


class Bank(Schema):
    uuid: str = Field(exclude=True)
    items_revision: int = Field(exclude=True)
    webhook_count: int = Field(0, exclude=True)
    id: str
    title: str | None
    active_version: int | None
    item_count: int
    record_count: int
    attribute_names: list[str] = Field([], description="Those that its records have used.")
    reported_attributes: list[str] = Field([], description="Those that a `report` key is shown.")
    created_at: datetime
    restored_at: datetime | None = Field(
        None, exclude_if=not_, description="Present if it was made from an archive."
    )
