"""The holds on records. A record can have several, and gets no score until all are released.

Whatever writes needs the bank locked.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records.queries import Condition
from ogive.service.domain.records.tables import holds, records
from ogive.service.kit.bulk import is_among
from ogive.service.kit.database import now

NO_REASON = ""  # as in a beta exam, which only waits for its version

_ITS_OWN = holds.c.record == records.c.number
_STANDS = holds.c.released_at.is_(None)


def has(reason: str) -> Condition:
    """The records that are held for this reason."""
    return sa.and_(records.c.held, sa.exists().where(_ITS_OWN, _STANDS, holds.c.reason == reason))


def had_a_reason_at(moment: datetime) -> Condition:
    """The records that were held for a reason at that moment."""
    stood = holds.c.placed_at <= moment, _STANDS | (holds.c.released_at > moment)
    return sa.exists().where(_ITS_OWN, holds.c.reason != NO_REASON, *stood)


def is_known(connection: sa.Connection, bank: Bank, reason: str) -> bool:
    """Whether any of the bank's records is or was held for this reason."""
    found = holds.select().join(records).where(records.c.bank == bank.uuid)
    return connection.execute(found.where(holds.c.reason == reason).limit(1)).first() is not None


def reasons(connection: sa.Connection, numbers: Sequence[int]) -> dict[int, frozenset[str]]:
    """Read why each of these records is held. Those that are not held are left out."""
    found = defaultdict(set)
    if numbers:
        query = sa.select(*holds.c["record", "reason"]).where(_STANDS)
        for number, reason in connection.execute(query.where(is_among(holds.c.record, numbers))):
            found[number].add(reason)
    return {number: frozenset(own) for number, own in found.items()}


def place(
    connection: sa.Connection,
    which: Condition,
    reason: str,
    upload: int | None = None,
    *,
    is_retry: bool = False,
) -> int:
    """Hold records, and count those that did not have this hold. A retry undoes no release."""
    same, numbers = holds.c.reason == reason, sa.select(records.c.number).where(which)
    if not is_retry:
        connection.execute(holds.delete().where(holds.c.record.in_(numbers), same, ~_STANDS))
    values = {"reason": reason, "placed_at": now(), "upload": upload}
    new = numbers.where(~sa.exists().where(_ITS_OWN, same)).add_columns(
        *(sa.literal(value, holds.c[name].type) for name, value in values.items())
    )
    insert = holds.insert().from_select(["record", *values], new)
    if placed := connection.execute(insert.execution_options(preserve_rowcount=True)).rowcount:
        _sum_up(connection, which)
    return placed


def release(connection: sa.Connection, numbers: Sequence[int], reason: str) -> None:
    """Release one hold of each of these records."""
    theirs = is_among(holds.c.record, numbers), holds.c.reason == reason, _STANDS
    connection.execute(holds.update().where(*theirs), {"released_at": now()})
    _sum_up(connection, is_among(records.c.number, numbers))


def lift(connection: sa.Connection, numbers: Sequence[int], reason: str) -> None:
    """Remove one standing hold from each of these records, as if it had never been placed."""
    theirs = is_among(holds.c.record, numbers), holds.c.reason == reason, _STANDS
    if numbers and connection.execute(holds.delete().where(*theirs)).rowcount:
        _sum_up(connection, is_among(records.c.number, numbers))


def take_back(connection: sa.Connection, upload: int) -> list[int]:
    """Remove the holds that an upload placed, and return their records' numbers."""
    removed = holds.delete().where(holds.c.upload == upload).returning(holds.c.record)
    numbers = list(connection.scalars(removed))
    _sum_up(connection, is_among(records.c.number, numbers))
    return numbers


def rename(connection: sa.Connection, bank: Bank, old: str, new: str) -> None:
    """Give a bank's holds another reason. Two that then have the same reason become one."""
    had = (
        sa.select(holds.c.record)
        .join(records)
        .where(records.c.bank == bank.uuid, holds.c.reason == old)
    )
    numbers, standing = (list(connection.scalars(each)) for each in (had, had.where(_STANDS)))
    twin = holds.alias()
    has_twin = sa.exists().where(twin.c.record == holds.c.record, twin.c.reason == new)
    theirs = is_among(holds.c.record, numbers), holds.c.reason == old
    connection.execute(holds.update().where(*theirs, ~has_twin), {"reason": new})
    connection.execute(holds.delete().where(*theirs))
    place(connection, is_among(records.c.number, standing), new)  # where the twin was released
    _sum_up(connection, is_among(records.c.number, numbers))


def _sum_up(connection: sa.Connection, which: Condition) -> None:
    standing = sa.select(holds.c.reason).where(_ITS_OWN, _STANDS)
    latest = standing.where(holds.c.reason != NO_REASON).order_by(holds.c.placed_at.desc())
    summary = {"held": standing.exists(), "hold_reason": latest.limit(1).scalar_subquery()}
    connection.execute(records.update().where(which).values(summary))
