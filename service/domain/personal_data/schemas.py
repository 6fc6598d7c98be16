from datetime import datetime
from operator import not_
from typing import Any

from pydantic import BaseModel, Field

from ogive.service.domain.analyses.security.schemas import OwnFinding
from ogive.service.domain.records.schemas import Record
from ogive.service.domain.results.schemas import IssuedScore, LevelChange


class Erased(BaseModel):
    records: int = 0
    scores: int = 0
    dry_run: bool = Field(False, exclude_if=not_, description="Present if nothing was erased.")


class RunLevelChange(LevelChange):
    scoring_run_id: str


class Hold(BaseModel):
    record_id: str
    reason: str | None
    placed_at: datetime
    released_at: datetime | None


class PersonalData(BaseModel):
    """All that one bank holds on one examinee."""

    bank_id: str
    examinee_id: str
    records: list[Record] = Field(description="Each revision that bears the examinee's id.")
    scores: list[IssuedScore] = Field(
        description="Those since superseded, and those withheld, too."
    )
    holds: list[Hold] = Field(description="Those since released too.")
    level_changes: list[RunLevelChange] = Field(description="In the results of scoring runs.")
    webhook_events: list[dict[str, Any]] = Field(description="Those not yet delivered.")
    security_findings: list[OwnFinding] | None = Field(
        description="Null unless the key has the scope `admin`, whether or not there are any."
    )
