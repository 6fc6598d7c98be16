from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, HttpUrl

from ogive.service.kit.schema import Schema, example

EventType = Literal["score.issued", "score.voided", "calibration.finished", "version.activated"]
EventTypes = Annotated[list[EventType], Field(min_length=1, max_length=20)]
Status = Literal["active", "gone", "removed"]


class NewWebhook(Schema):
    model_config = example({"url": "https://hooks.example.com/ogive", "events": ["score.issued"]})

    url: HttpUrl = Field(description="The operator must have allowed its host.")
    events: EventTypes | None = Field(None, description="Left out for all.")


class WebhookChange(Schema):
    """Changes only what it states. Events that wait or have failed go to a new `url`."""

    model_config = example({"url": "https://hooks.example.com/v2/ogive"})

    url: HttpUrl | None = None
    events: EventTypes | None = Field(None, description="Null for all.")


class Rotation(Schema):
    model_config = example({"overlap_seconds": 3600})

    overlap_seconds: int = Field(
        86_400, ge=0, le=30 * 86_400, description="How long the old secret signs beside the new."
    )


class Webhook(Schema):
    id: str
    bank_id: str | None = Field(description="Null for an address in OGIVE_WEBHOOK_URLS.")
    url: str = Field(description="Of the operator's addresses, only the host is shown.")
    events: list[EventType] | None = Field(description="Null for all.")
    status: Status = Field(
        description="`gone`: it replied 410, and is sent nothing until a replay. "
        "`removed`: it is no longer in OGIVE_WEBHOOK_URLS."
    )
    pending: int = Field(description="Events that are still being tried.")
    failed: int = Field(description="Events that wait for a replay.")
    last_error: str | None = Field(description="Null once an event has been delivered since.")
    created_at: datetime


class WebhookWithSecret(Webhook):
    secret: str = Field(description="Shown this once. It verifies the signatures.")


class IssuedSecret(Schema):
    """What is kept for a replay, so that the secret is stored only with its webhook."""

    webhook_id: str
    digest: str


class UndeliveredEvent(Schema):
    id: str = Field(description="Its `webhook-id` header.")
    type: EventType
    timestamp: datetime
    attempts: int
    failed: bool = Field(description="It will not be tried again, unless it is replayed.")


class Replayed(Schema):
    events: int
