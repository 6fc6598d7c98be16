"""Where a bank's issued scores differ from those that are due, found without scoring anything."""

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records.tables import records
from ogive.service.domain.results import ledger
from ogive.service.domain.results.schemas import Outstanding
from ogive.service.domain.results.tables import scores
from ogive.service.domain.versions import editions
from ogive.service.domain.versions.editions import Editions

# These conditions are on `ledger.WITH_CURRENT_SCORE`.
IS_SCORED = scores.c.version.is_not(None)
IS_FOR_THIS_RECORD = IS_SCORED & (scores.c.revision == records.c.revision) & ~records.c.held
IS_PENDING = records.c.pending & ~records.c.held & ~records.c.voided


def is_by_due_version(known: Editions) -> sa.ColumnElement[bool]:
    """The entries whose score is by the version in force, or is a pass kept against that."""
    moved = {number: due for number in known.members if (due := known.in_force(number)) != number}
    due_version = sa.case(moved, value=ledger.EDITION, else_=ledger.EDITION) if moved else None
    settled_by = sa.func.coalesce(scores.c.kept_against, scores.c.version)
    return settled_by == (ledger.EDITION if due_version is None else due_version)


def is_outdated(known: Editions) -> sa.ColumnElement[bool]:
    """The records whose issued score is not the one that is due."""
    return IS_SCORED & ~(IS_FOR_THIS_RECORD & is_by_due_version(known))


def count(connection: sa.Connection, bank: Bank) -> Outstanding:
    """Count what is left to do. Only records that are held or replaced are joined with scores."""
    is_due, total = is_by_due_version(editions.load(connection, bank)), sa.func.count()
    current = scores.c.bank == bank.uuid, scores.c.current, IS_SCORED
    scored, superseded = connection.execute(
        sa.select(total, total.filter(~is_due)).where(*current)
    ).one()
    ours, is_held = records.c.bank == bank.uuid, records.c.held & ~records.c.voided
    # Release 0.2.0 left a score standing under a hold, if the record was replaced with one.
    shows = sa.select(sa.case((is_due, 2), else_=1)).where(
        scores.c.record_number == records.c.number, scores.c.current, IS_SCORED, ~IS_FOR_THIS_RECORD
    )
    stale = sa.case((records.c.revision > 1, shows.scalar_subquery()))
    voided, held, pending, held_and_scored, replaced = connection.execute(
        sa.select(
            total.filter(records.c.voided),
            total.filter(is_held),
            total.filter(IS_PENDING),
            total.filter(is_held, stale > 0),
            total.filter(stale == 2),
        ).where(
            ours, records.c.voided | records.c.held | records.c.pending | (records.c.revision > 1)
        )
    ).one()
    unscored = bank.record_count - voided - held - (scored - held_and_scored)
    return Outstanding(
        unscored=unscored, pending=pending, held=held, outdated=superseded + replaced
    )
