from base64 import b64decode, b64encode
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from ogive.service.kit.schema import COMPOSED, AttributeName, Schema, example

DAY = 86_400
MAX_LOGO_BYTES = 256 * 1024
# An SVG can hold a script, so it is not among these.
_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}


def as_data_url(image: bytes) -> str:
    """Check a logo and encode it as a data: URL. Its type is read from its first bytes."""
    kind = next((kind for start, kind in _SIGNATURES.items() if image.startswith(start)), None)
    if kind is None:
        raise ValueError("A logo must be a PNG or a JPEG image.")
    if len(image) > MAX_LOGO_BYTES:
        raise ValueError(f"A logo may be at most {MAX_LOGO_BYTES // 1024} KiB.")
    return f"data:{kind};base64,{b64encode(image).decode()}"


def _is_an_image(logo: str) -> str:
    try:
        image = b64decode(logo.rpartition(",")[2], validate=True)
    except ValueError:
        raise ValueError("Send the image in base64, alone or as a data: URL.") from None
    return as_data_url(image)


Logo = Annotated[str, AfterValidator(_is_an_image)]
Paragraphs = Annotated[
    str, Field(max_length=2000, pattern=r"^[^\x00-\x09\x0b-\x1f\x7f-\x9f]*$"), COMPOSED
]


class Branding(Schema):
    """What a score report shows besides the score. It is headed by the bank's title."""

    model_config = example({"note": "Appeals are due within 30 days.", "name_attribute": "name"})

    note: Paragraphs | None = Field(None, description="Plain text, at the foot of the report.")
    name_attribute: AttributeName | None = Field(
        None, description="The attribute of a record that holds the candidate's name."
    )
    logo: Logo | None = Field(
        None, description="A PNG or a JPEG of up to 256 KiB, in base64 or as a data: URL."
    )


class NewReportLink(Schema):
    model_config = example({"expires_in": 7 * DAY})

    expires_in: int = Field(7 * DAY, ge=1, le=366 * DAY, description="In seconds.")


class ReportLink(BaseModel):
    url: str = Field(description="Whoever has it can open this one report, with no key.")
    expires_at: datetime
