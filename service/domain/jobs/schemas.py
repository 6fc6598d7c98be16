from datetime import datetime
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, Field

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


class JobError(BaseModel):
    code: str
    message: str


class JobSummary(BaseModel):
    id: str
    bank_id: str
    status: Status
    progress: float = Field(description="From 0 to 1.")
    error: JobError | None = Field(description="Why the job failed, and what to do.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    request: dict[str, Any] = Field(description="As it was sent, with the defaults filled in.")


class StoredJob(JobSummary):
    """A job of any kind, without its result."""

    bank: str  # its UUID
    kind: str
    starts: int


class Job(JobSummary):
    """Each kind of job is a subclass that names its kind, and types its request and result."""

    kind: ClassVar[str]

    request: Any
    result: Any

    @classmethod
    def request_shape(cls) -> Any:
        """Give the schema of this kind's request."""
        return cls.model_fields["request"].annotation

    @classmethod
    def plural(cls) -> str:
        """Give the word in this kind's addresses, such as `scoring-runs`."""
        return (f"{cls.kind[:-1]}ies" if cls.kind.endswith("y") else f"{cls.kind}s").replace(
            "_", "-"
        )
