"""A stored record, as it is read."""

from datetime import datetime
from typing import NamedTuple

from ogive.service.kit.database import at_offset


class StoredRecord(NamedTuple):
    """With an earlier `revision`, the fields after that one are as they were then."""

    number: int
    id: str
    voided: bool
    held: bool
    hold_reason: str | None
    revision: int
    examinee_id: str | None
    taken_at: datetime | None
    utc_offset: int | None
    form_id: str | None
    attributes: dict[str, str] | None
    pinned_version: int | None
    pending: bool
    responses: bytes  # see packing.py, likewise for the next three
    answers: str | None
    positions: bytes | None
    durations: bytes | None
    stored_at: datetime

    @property
    def local_time(self) -> datetime | None:
        """`taken_at`, at the offset that it was sent with."""
        return at_offset(self.taken_at, self.utc_offset)
