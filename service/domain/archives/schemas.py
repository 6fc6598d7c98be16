"""An archive's manifest, and the options and reply of its two requests."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ogive.service.domain.archives.rows import Count, Time
from ogive.service.domain.banks.schemas import Bank
from ogive.service.kit.schema import Schema

MANIFEST = "manifest.json"
FORMAT_VERSION = 1


class ArchiveOptions(Schema):
    records: bool = Field(
        True,
        description="With false, it has only the items, forms, versions and branding, and nothing "
        "about any examinee.",
    )


class FormatLabel(BaseModel):
    """The part of a manifest that no later version of the format may change."""

    format: Literal["ogive-archive"]
    version: int = Field(ge=1)


class ListedFile(Schema):
    lines: Count
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class Manifest(FormatLabel, Schema):
    written_by: str = Field(max_length=100)
    written_at: Time
    records: bool
    files: dict[str, ListedFile]


class FormerWebhook(BaseModel):
    url: str
    events: list[str] | None


class RestoredBank(Bank):
    archived_at: datetime = Field(description="What the original took in later is not here.")
    unfinished_jobs: list[str] = Field(
        description="They had not ended by then, and are restored as failed. Start them again."
    )
    webhooks_to_register: list[FormerWebhook] = Field(
        description="The original's. This bank sends them nothing until you register them again."
    )
