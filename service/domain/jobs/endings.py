"""Telling the operator's webhooks that a job has ended."""

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs import jobs
from ogive.service.domain.webhooks.outbox import Outbox


def announce_end(connection: sa.Connection, outbox: Outbox, bank: Bank, job_id: str) -> None:
    job = jobs.summary(connection, job_id)
    if job and job.kind == "calibration":
        ending = {"calibration_id": job.id, "status": job.status, "error": job.error}
        outbox.announce(connection, bank, "calibration.finished", **ending)
