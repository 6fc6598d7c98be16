"""A bank at a glance: where its exam stands, what is left to do, and what a request can name."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.analyses import item_estimates, item_review
from ogive.service.domain.analyses.item_estimates import InVersion
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import items
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.forms.tables import forms
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.schemas import StoredJob
from ogive.service.domain.results import outstanding, score_counts
from ogive.service.domain.results.schemas import Outstanding
from ogive.service.domain.results.score_counts import ScoreCounts
from ogive.service.domain.scoring.needed import Needed, raw_needed
from ogive.service.domain.services import Services, bank_query
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import VersionSummary
from ogive.service.domain.versions.tables import versions as version_rows
from ogive.service.domain.webhooks.tables import deliveries
from ogive.service.kit.paging import Paging

RECENT_JOBS = 5


@dataclass(frozen=True)
class Unsettled:
    """The records whose results are not yet what they should be, by what each of them needs."""

    counts: Outstanding
    needing_marks: int  # held or not
    held: dict[str, int]  # by reason
    unlinked: dict[str, int]  # waiting, by each form whose items the active version lacks
    lacked_items: int  # the bank counts them and that version cannot; 0 unless others wait
    without_level: Counter[str]  # by flag, under the versions that have a cut
    without_cut: dict[int, int]  # by each version that has none

    @property
    def waiting(self) -> int:
        """How many records have no score, though nothing holds it back and no mark is awaited."""
        return self.counts.unscored - self.counts.pending

    @property
    def ready(self) -> int:
        """How many of those need only a scoring run."""
        return self.waiting - sum(self.unlinked.values())


@dataclass(frozen=True)
class Upkeep:
    """What only a key that may read the whole bank is told."""

    unsettled: Unsettled
    needed: list[Needed]  # for the active version's cuts
    jobs: list[StoredJob]
    draft: int | None  # the newest version, if it has never been active
    unpublished: str | None  # the newest calibration, if no version has been made since
    warnings: list[FitWarning]  # that no correction has answered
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
        issued = score_counts.count(connection, bank)
        upkeep = _upkeep(services, caller, connection, bank, issued) if caller.may("read") else None
        return Overview(active, issued, upkeep)


def _upkeep(
    services: Services, caller: Caller, connection: sa.Connection, bank: Bank, issued: ScoreCounts
) -> Upkeep:
    newest = next(iter(versions.latest(connection, bank, 1)), None)
    failed = sa.select(sa.func.count()).where(deliveries.c.bank == bank.uuid, deliveries.c.failed)
    number = bank.active_version
    return Upkeep(
        _unsettled(connection, bank, issued),
        _needed(services, bank.id, bank.uuid, bank.items_revision, number) if number else [],
        jobs.page(connection, bank, "", Paging(RECENT_JOBS, number=1), caller.hidden_kinds).items,
        newest.version if newest and not (newest.activated_at or newest.active) else None,
        item_estimates.newest_calibration(connection, bank, newest.created_at if newest else None),
        item_review.open_warnings(connection, bank),
        connection.execute(failed).scalar_one() if bank.webhook_count else 0,
    )


@lru_cache(256)
def _needed(
    services: Services, bank_id: str, _uuid: str, _items_revision: int, number: int
) -> list[Needed]:
    """Work it out once, as a version never changes, and a form only with `items_revision`."""
    with services.reading(bank_id) as (connection, bank):
        return raw_needed(connection, bank, versions.get(connection, bank, number), most_tests=1)


def _beyond_version(connection: sa.Connection, bank: Bank, number: int) -> tuple[list[str], int]:
    """List the fixed forms that count items which a version lacks, and count all such items."""
    version = InVersion(connection, bank, number)

    def is_lacked(item_id: str) -> bool:
        return version.role(item_id) in (None, "pretest")

    fixed = sa.select(*forms.c["id", "items"]).filter_by(bank=bank.uuid, adaptive=None, drawn=None)
    scored = sa.select(items.c.id).filter_by(bank=bank.uuid, status="scored")
    return (
        [form_id for form_id, counted in connection.execute(fixed) if any(map(is_lacked, counted))],
        sum(map(is_lacked, connection.scalars(scored))),
    )


def _unsettled(connection: sa.Connection, bank: Bank, issued: ScoreCounts) -> Unsettled:
    """Take the outstanding records apart. Each query runs only if it has something to find."""
    which = connection, bank
    counts, no_level = outstanding.count(*which), issued.levels[None]
    number = bank.active_version if counts.unscored > counts.pending else None
    unlinked, lacked = _beyond_version(*which, number) if number else ([], 0)
    on_unlinked = outstanding.waiting_on(*which, unlinked) if unlinked else {}
    used = (versions.summary(*which, number) for number in issued.by_version if no_level)
    judging = [each.version for each in used if each.reporting and each.reporting.cuts]
    return Unsettled(
        counts,
        outstanding.needing_marks(*which) if counts.held else counts.pending,
        outstanding.held_by_reason(*which) if counts.held else {},
        on_unlinked,
        0 if on_unlinked else lacked,
        outstanding.without_level(*which, judging) if judging else Counter(),
        {number: n for number, n in issued.by_version.items() if no_level and number not in judging},
    )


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
