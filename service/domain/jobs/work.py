"""What a task is given while its job runs."""

import time
from dataclasses import dataclass

from ogive.service.domain.jobs import jobs
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.database import Database

REPORT_EVERY_SECONDS = 0.25


class JobEnded(Exception):
    """The job was cancelled, or another run of it finished first."""


@dataclass
class Work:
    database: Database
    outbox: Outbox
    job_id: str
    bank_uuid: str
    _next_report: float = 0.0

    def progress(self, fraction: float) -> None:
        """Cheap enough to call at every step. This is also where a cancel takes effect."""
        if time.monotonic() < self._next_report:
            return
        with self.database.write() as connection:
            if not jobs.advance(connection, self.job_id, min(float(fraction), 1.0)):
                raise JobEnded
        self._next_report = time.monotonic() + REPORT_EVERY_SECONDS
