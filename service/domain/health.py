"""What an operator's monitoring asks of the database."""

from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.jobs.tables import heartbeats, jobs
from ogive.service.domain.services import Services
from ogive.service.domain.webhooks.tables import deliveries


class Backlog(NamedTuple):
    jobs: list[tuple[str, str, int]]  # kind, status and count
    workers: int
    webhooks: int


async def check_ready(services: Services) -> None:
    """Leased, so that probes share one write, and none hangs on a silent database."""
    await services.readiness.get(None)


def backlog(services: Services) -> Backlog:
    by_status = sa.select(jobs.c.kind, jobs.c.status, sa.func.count()).group_by("kind", "status")
    with services.database.read() as connection:
        workers, webhooks = (
            connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
            for table in (heartbeats, deliveries)
        )
        counts = [(kind, status, count) for kind, status, count in connection.execute(by_status)]
    return Backlog(counts, workers, webhooks)
