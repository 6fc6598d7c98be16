"""A bank at a glance: where its exam stands, what is left to do, and what a request can name."""

from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.analyses import item_estimates
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.forms.tables import forms
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.schemas import StoredJob
from ogive.service.domain.jobs.tables import jobs as job_rows
from ogive.service.domain.results import outstanding, score_counts
from ogive.service.domain.results.schemas import Outstanding
from ogive.service.domain.results.score_counts import ScoreCounts
from ogive.service.domain.services import Services, bank_query
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import VersionSummary
from ogive.service.domain.versions.tables import versions as version_rows
from ogive.service.domain.webhooks.tables import deliveries
from ogive.service.kit.paging import Paging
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
class Overview:
    active: VersionSummary | None
    issued: ScoreCounts
    upkeep: Upkeep | None


def get_overview(services: Services, caller: Caller, bank_id: str) -> Overview:
    """Read a bank's active version and its scores and, for staff, what is left to do."""
    with services.reading(bank_id) as (connection, bank):
        number = bank.active_version
        active = versions.summary(connection, bank, number) if number else None
        upkeep = _upkeep(connection, bank, active) if caller.may("read") else None
        return Overview(active, score_counts.count(connection, bank), upkeep)


def _upkeep(connection: sa.Connection, bank: Bank, active: VersionSummary | None) -> Upkeep:
    newest = next(iter(versions.latest(connection, bank, 1)), None)
    line = versions.lineage(connection, bank, active.version) if active else []
    failed = sa.select(sa.func.count()).where(deliveries.c.bank == bank.uuid, deliveries.c.failed)
    return Upkeep(
        outstanding.count(connection, bank),
        jobs.page(connection, bank, "", Paging(RECENT_JOBS, number=1)).items,
        newest.version if newest and not (newest.activated_at or newest.active) else None,
        item_estimates.newest_calibration(connection, bank, newest.created_at if newest else None),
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


class Choices(NamedTuple):
    """What a request can name in a bank."""

    versions: list[int]  # the newest first
    fixed_forms: list[str]
    adaptive_forms: list[str]
    forms: list[str]  # of every kind


def _choices(connection: sa.Connection, bank: Bank) -> Choices:
    numbers = sa.select(version_rows.c.version).where(version_rows.c.bank == bank.uuid)
    named = sa.select(forms.c.id).where(forms.c.bank == bank.uuid).order_by(forms.c.id)
    return Choices(
        sorted(connection.scalars(numbers), reverse=True),
        list(connection.scalars(named.where(forms.c.adaptive.is_(None), forms.c.drawn.is_(None)))),
        list(connection.scalars(named.where(forms.c.adaptive.is_not(None)))),
        list(connection.scalars(named)),
    )


get_choices = bank_query(_choices)
