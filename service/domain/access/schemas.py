from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from ogive.service.kit.database import now
from ogive.service.kit.schema import Id, Label, Moment, Schema, example

Scope = Literal["score", "submit", "report", "read", "admin"]


class NewKey(Schema):
    model_config = example({"name": "exam platform", "scopes": ["score"], "banks": ["demo"]})

    name: Label | None = None
    scopes: list[Scope] = Field(
        min_length=1,
        max_length=5,
        description="`score`: score, submit and mark records, and read their scores. "
        "`submit`: the same, but not replace them. "
        "`report`: read scores, and make links to score reports. "
        "`read`: that, every GET but security checks, statistics and impact tables. "
        "`admin`: everything.",
    )
    banks: Annotated[list[Id], Field(min_length=1, max_length=1000)] | None = Field(
        None, description="The only banks that the key may know of; left out for all."
    )
    expires_at: Moment | None = Field(
        None, description="When the key stops working; left out for never."
    )


class Key(Schema):
    id: str
    name: str | None
    scopes: list[Scope]
    banks: list[str] | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None

    @property
    def has_expired(self) -> bool:
        """Whether its time has run out."""
        return self.expires_at is not None and self.expires_at <= now()


class CreatedKey(Key):
    key: str = Field(description="Shown this once: only its hash is stored.")


class AuditEntry(Schema):
    number: int
    at: datetime
    key_id: str = Field(description="`admin` is the operator's key; `cli` is the command line.")
    action: str = Field(examples=["version.activated"])
    bank_id: str | None
    details: dict[str, Any]
    key_name: str | None = Field(None, exclude=True)  # for the console
