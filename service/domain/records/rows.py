"""A stored record, as it is read."""

from datetime import datetime
from typing import NamedTuple


class StoredRecord(NamedTuple):
    """With an earlier `revision`, the fields after that one are as they were then."""

    number: int
    id: str
    voided: bool
    revision: int
    examinee_id: str | None
    taken_at: datetime | None
    attributes: dict[str, str] | None
    pinned_version: int | None
    responses: bytes  # see packing.py, likewise for the next
    answers: str | None
    stored_at: datetime
