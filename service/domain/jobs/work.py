"""What a task is given while its job runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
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

    @contextmanager
    def reading(self) -> Iterator[tuple[sa.Connection, Bank]]:
        """Open one snapshot of the job's bank."""
        with self.database.read() as connection:
            yield connection, banks.get(connection, self.bank_uuid)

    def progress(self, fraction: float) -> None:
        """Report progress, and raise `JobEnded` if the job has been cancelled or has ended.

        It writes only a few times a second, so it is cheap enough to call at every step.
        """
        if time.monotonic() < self._next_report:
            return
        with self.database.write() as connection:
            if not jobs.advance(connection, self.job_id, min(float(fraction), 1.0)):
                raise JobEnded
        self._next_report = time.monotonic() + REPORT_EVERY_SECONDS
