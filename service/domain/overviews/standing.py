"""Where a bank's exam stands, and what is left undone."""

from dataclasses import dataclass

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.schemas import StoredJob
from ogive.service.domain.jobs.tables import jobs as job_rows
from ogive.service.domain.overviews import evidence, tallies
from ogive.service.domain.overviews.tallies import IssuedTally
from ogive.service.domain.scores import outstanding
from ogive.service.domain.scores.schemas import Outstanding
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import VersionSummary
from ogive.service.domain.webhooks.tables import deliveries
from ogive.service.kit.schema import adapter

RECENT_JOBS = 5


@dataclass(frozen=True)
class Upkeep:
    """What only a key that may read the whole bank is told."""

    outstanding: Outstanding
    jobs: list[StoredJob]
    draft: int | None  # the newest version, if it has never been active
    unpublished: str | None  # the newest calibration, if no version has been made since
    warnings: list[FitWarning]  # of the active version's calibration, and not yet answered
    failed_events: int


@dataclass(frozen=True)
class BankState:
    active: VersionSummary | None
    issued: IssuedTally
    upkeep: Upkeep | None


def of(connection: sa.Connection, bank: Bank, with_upkeep: bool) -> BankState:
    active = (
        versions.summary(connection, bank, bank.active_version) if bank.active_version else None
    )
    issued = tallies.of_issued(connection, bank)
    upkeep = _upkeep(connection, bank, active) if with_upkeep else None
    return BankState(active, issued, upkeep)


def _upkeep(connection: sa.Connection, bank: Bank, active: VersionSummary | None) -> Upkeep:
    newest = next(iter(versions.latest(connection, bank, 1)), None)
    line = versions.lineage(connection, bank, active.version) if active else []
    failed = sa.select(sa.func.count()).where(deliveries.c.bank == bank.uuid, deliveries.c.failed)
    return Upkeep(
        outstanding.count(connection, bank),
        jobs.latest(connection, bank, RECENT_JOBS),
        newest.version if newest and not (newest.activated_at or newest.active) else None,
        evidence.newest_calibration(connection, bank, newest.created_at if newest else None),
        _open_warnings(connection, [versions.summary(connection, bank, n) for n in line]),
        connection.execute(failed).scalar_one() if bank.webhook_count else 0,
    )


def _open_warnings(connection: sa.Connection, line: list[VersionSummary]) -> list[FitWarning]:
    """`line` is the active version, and then those that it corrects."""
    if not (line and (job_id := line[-1].source.calibration_id)):
        return []
    stored = sa.select(job_rows.c.result["warnings"]).where(job_rows.c.id == job_id)
    warnings = adapter(list[FitWarning]).validate_python(connection.scalar(stored) or [])
    answered = {*line[0].excluded_items, *line[0].credited_items}
    answered.update(*(each.source.refitted_items for each in line))
    return [each for each in warnings if each.harm != "low" and each.item_id not in answered]
