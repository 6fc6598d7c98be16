"""The bodies of webhooks, for the OpenAPI document."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from ogive.service.domain.jobs.schemas import JobError, Status
from ogive.service.domain.results.schemas import IssuedScore


class _OfBank(BaseModel):
    bank_id: str


class _Event(BaseModel):
    timestamp: datetime


class ScoreEventData(IssuedScore, _OfBank):
    pass


class CalibrationEventData(_OfBank):
    calibration_id: str
    status: Status
    error: JobError | None


class VersionEventData(_OfBank):
    version: int
    previous_version: int | None


class ScoreIssuedEvent(_Event):
    """A record has a new score."""

    type: Literal["score.issued"]
    data: ScoreEventData


class ScoreVoidedEvent(_Event):
    """A record was voided, or its score was withdrawn by a hold or by undoing an upload."""

    type: Literal["score.voided"]
    data: ScoreEventData


class CalibrationFinishedEvent(_Event):
    """A calibration has succeeded, failed or been cancelled."""

    type: Literal["calibration.finished"]
    data: CalibrationEventData


class VersionActivatedEvent(_Event):
    """Another version scores from now on."""

    type: Literal["version.activated"]
    data: VersionEventData


EVENTS: dict[str, type[BaseModel]] = {
    "score.issued": ScoreIssuedEvent,
    "score.voided": ScoreVoidedEvent,
    "calibration.finished": CalibrationFinishedEvent,
    "version.activated": VersionActivatedEvent,
}
