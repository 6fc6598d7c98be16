"""What an operator's monitoring asks of the database."""

from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.jobs.tables import heartbeats, jobs
from ogive.service.domain.services import Services
from ogive.service.domain.webhooks.tables import deliveries
from ogive.service.kit.database import now

QUIET = timedelta(seconds=30)  # after which a worker is no longer counted


class Backlog(NamedTuple):
    jobs: list[tuple[str, str, int]]  # kind, status and count
    workers: int
    pending_events: int
    failed_events: int


def backlog(services: Services) -> Backlog:
    """Count the jobs by kind and status, the live workers, and the undelivered events."""
    by_status = sa.select(jobs.c.kind, jobs.c.status, sa.func.count()).group_by("kind", "status")
    counted = heartbeats.c.working_at > now() - QUIET, ~deliveries.c.failed, deliveries.c.failed
    with services.database.read() as connection:
        workers, pending, failed = (
            connection.execute(sa.select(sa.func.count()).where(which)).scalar_one()
            for which in counted
        )
        counts = [(kind, status, count) for kind, status, count in connection.execute(by_status)]
    return Backlog(counts, workers, pending, failed)
