"""Where a bank's issued scores differ from those that are due, found without scoring anything."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records.tables import holds, records
from ogive.service.domain.results import ledger
from ogive.service.domain.results.schemas import Outstanding
from ogive.service.domain.results.tables import scores
from ogive.service.domain.versions import editions
from ogive.service.domain.versions.editions import Editions
from ogive.service.kit.bulk import is_among

# These conditions are on `ledger.WITH_CURRENT_SCORE`.
IS_SCORED = scores.c.version.is_not(None)
IS_FOR_THIS_RECORD = IS_SCORED & (scores.c.revision == records.c.revision) & ~records.c.held
NEEDS_MARKS = records.c.pending & ~records.c.voided
IS_PENDING = NEEDS_MARKS & ~records.c.held
IS_WAITING = ~records.c.voided & ~records.c.held & ~records.c.pending & ~IS_SCORED
FIRST_FLAG = scores.c.score[("flags", 0)].as_string()  # of a score with no level, says why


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


def needing_marks(connection: sa.Connection, bank: Bank) -> int:
    """Count the records that wait for marks, with those that are also held."""
    query = sa.select(sa.func.count()).where(records.c.bank == bank.uuid, NEEDS_MARKS)
    return connection.execute(query).scalar_one()


def held_by_reason(connection: sa.Connection, bank: Bank) -> dict[str, int]:
    """Count the held records under each reason, the commonest first. One can have several."""
    standing = records.c.held, ~records.c.voided, holds.c.released_at.is_(None)
    query = sa.select(holds.c.reason, total := sa.func.count()).join_from(holds, records)
    query = query.where(records.c.bank == bank.uuid, *standing).group_by(holds.c.reason)
    return dict(connection.execute(query.order_by(total.desc(), holds.c.reason)).all())


def waiting_on(connection: sa.Connection, bank: Bank, form_ids: Sequence[str]) -> dict[str, int]:
    """Count the records that wait for a run on each of these forms that has any."""
    query = sa.select(records.c.form_id, sa.func.count()).select_from(ledger.WITH_CURRENT_SCORE)
    theirs = records.c.bank == bank.uuid, is_among(records.c.form_id, form_ids), IS_WAITING
    return dict(connection.execute(query.where(*theirs).group_by(records.c.form_id)).all())


def without_level(connection: sa.Connection, bank: Bank, numbers: Sequence[int]) -> Counter[str]:
    """Count these versions' issued scores that have no level, under each one's first flag."""
    theirs = scores.c.bank == bank.uuid, scores.c.current, is_among(scores.c.version, numbers)
    flags = sa.select(FIRST_FLAG.label("flag")).where(*theirs, scores.c.level.is_(None)).subquery()
    query = sa.select(flags.c.flag, sa.func.count()).group_by(flags.c.flag)
    return Counter(dict(connection.execute(query).all()))
