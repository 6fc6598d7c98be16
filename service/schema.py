"""The vocabulary that every request and reply shares."""

from collections.abc import Hashable
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, Generic, TypeVar, cast

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from ogive.service.errors import invalid_json

T = TypeVar("T")

_CONTROL = r"\x00-\x1f\x7f-\x9f"


def _name(also_without: str = "") -> StringConstraints:
    # Cells of a file are trimmed, so a name with a space at either end could never be matched.
    banned = f"/{_CONTROL}{also_without}"
    pattern = rf"^[^{banned}\s]([^{banned}]*[^{banned}\s])?$"
    return StringConstraints(min_length=1, max_length=200, pattern=pattern)


Id = Annotated[str, _name()]
AttributeName = Annotated[str, _name(r'"\\')]  # SQLite's JSON paths cannot quote these two
Text = Annotated[str, StringConstraints(max_length=500, pattern=f"^[^{_CONTROL}]*$")]
Label = Annotated[Text, Field(min_length=1, max_length=200)]
Attributes = Annotated[dict[AttributeName, Text], Field(max_length=50)]
VersionNumber = Annotated[int, Field(ge=1, le=1_000_000)]
Moment = Annotated[
    AwareDatetime, Field(ge=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))
]

CLOSED = ConfigDict(extra="forbid", allow_inf_nan=False)


class Schema(BaseModel):
    model_config = CLOSED


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Pass as `after` for the next page; null on the last.")


def example(value: Any) -> ConfigDict:
    """The example that /docs offers for a request; a test sends each to a server."""
    return ConfigDict(json_schema_extra={"examples": [value]})


@cache
def adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def parse_json(shape: type[T], body: bytes) -> T:
    """Strictly, so that `true` is never read as 1, nor "3" as 3."""
    try:
        parsed: T = adapter(cast(Hashable, shape)).validate_json(body, strict=True)
    except ValidationError as error:
        raise invalid_json(error) from None
    return parsed
