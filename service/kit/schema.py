"""The vocabulary that every request and reply shares."""

import unicodedata
from collections.abc import Hashable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar, cast

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from ogive.service.kit.errors import invalid_json

T = TypeVar("T")

MAX_ATTRIBUTES = 50

_CONTROL = r"\x00-\x1f\x7f-\x9f"

# Normalising takes quadratic time on a run of accents, and no name or answer is this long.
LONGEST_NORMALISED = 1000


def composed(text: T) -> T:
    """Normalise text to NFC, so that é is the same whether it came as one code point or two."""
    if isinstance(text, str) and not text.isascii() and len(text) <= LONGEST_NORMALISED:
        return cast(T, unicodedata.normalize("NFC", text))
    return text


def _addressable(text: object) -> object:
    if text in (".", ".."):
        raise ValueError("An id cannot be . or .., which clients take out of a URL's path.")
    return composed(text)


def _name(also_without: str = "") -> StringConstraints:
    # Cells of a file are trimmed, so a name with a space at either end could never be matched.
    banned = f"/{_CONTROL}{also_without}"
    pattern = rf"^[^{banned}\s]([^{banned}]*[^{banned}\s])?$"
    return StringConstraints(min_length=1, max_length=200, pattern=pattern)


def _in_iso_8601(value: object) -> datetime:
    """Parse a time that has an offset. Pydantic alone reads "20270115" as seconds since 1970."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(value.upper()) if isinstance(value, str) else value
        if isinstance(moment, datetime) and moment.tzinfo:
            return moment
    raise ValueError(
        "Write a date, a time and its offset, as in 2027-01-31T09:30:00Z or "
        "2027-01-31T09:30:00-07:00. In a query, write + as %2B."
    )


def _split_at_commas(values: Any) -> list[str]:
    return list(dict.fromkeys(name for value in values for name in value.split(",") if name))


AT_COMMAS = BeforeValidator(_split_at_commas)  # for a list in a query
# Before the other checks, since NFC can lengthen a text.
COMPOSED = BeforeValidator(composed)
_PRINTABLE = StringConstraints(pattern=f"^[^{_CONTROL}]*$")

Id = Annotated[str, _name(), BeforeValidator(_addressable)]
AttributeName = Annotated[str, _name(r'"\\'), COMPOSED]  # SQLite's JSON paths cannot quote these
Text = Annotated[str, _PRINTABLE, Field(max_length=500), COMPOSED]
LabelAsSent = Annotated[str, _PRINTABLE, Field(min_length=1, max_length=200)]
Label = Annotated[LabelAsSent, COMPOSED]
Attributes = Annotated[dict[AttributeName, Text], Field(max_length=MAX_ATTRIBUTES)]
VersionNumber = Annotated[int, Field(ge=1, le=1_000_000)]
Moment = Annotated[
    AwareDatetime,
    Field(ge=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC)),
    BeforeValidator(_in_iso_8601),
]

CLOSED = ConfigDict(extra="forbid", allow_inf_nan=False)


def without_defaults(schema: dict[str, Any]) -> None:
    """Take the defaults out of the JSON schema of a request that changes only what it states.

    Generated clients would otherwise send every default.
    """
    for field in schema["properties"].values():
        field.pop("default", None)


class Schema(BaseModel):
    model_config = CLOSED


def example(value: Any) -> ConfigDict:
    """The example that /docs offers for a request; a test sends each to a server."""
    return ConfigDict(json_schema_extra={"examples": [value]})


@cache
def adapter(shape: Any) -> TypeAdapter[Any]:
    """Give pydantic's adapter for a type, built only once."""
    return TypeAdapter(shape)


def fits(shape: Any, value: object) -> bool:
    """Tell whether a value is valid for a type."""
    return adapter(shape).validator.isinstance_python(value)


def parse_json(shape: type[T], body: bytes) -> T:
    """Parse a body strictly, so that `true` is never read as 1, nor "3" as 3."""
    try:
        parsed: T = adapter(cast(Hashable, shape)).validate_json(body, strict=True)
    except ValidationError as error:
        raise invalid_json(error) from None
    return parsed
