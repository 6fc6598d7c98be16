"""What the database's errors mean: it is away for now, or it will not do what was asked."""

import sqlalchemy as sa

from ogive.service.kit.errors import Unavailable


class Outage(Unavailable):
    """The work is not at fault, and can be done again as it was."""


class Busy(Outage):
    """Another writer has a lock that the work needs."""


class Refusal(Unavailable):
    """Doing the work again is no use until the operator has acted."""


class DiskFull(Refusal):
    pass


_AWAY = Outage, "The database is unavailable. Try again shortly."
_BUSY = Busy, "Another request has kept this data locked for too long. Try again shortly."
_READ_ONLY = Outage, "The database is read-only for now, so nothing was stored. Try again shortly."
_FULL = (
    DiskFull,
    "The database's disk is full, so nothing was stored. Ask the operator to free space.",
)
_TIMED_OUT = (
    Refusal,
    "The database cancelled a statement, most likely because it ran past statement_timeout. Ask "
    "the operator to raise that limit.",
)
_REFUSED = (
    Refusal,
    "The database could not carry out this request. Ask the operator to look in its log.",
)

# By how PostgreSQL's SQLSTATE or SQLite's name for the error begins.
_MEANINGS: list[tuple[tuple[str, ...], tuple[type[Unavailable], str]]] = [
    (("55P03", "40", "SQLITE_BUSY", "SQLITE_LOCKED"), _BUSY),
    (("08", "25P03", "25P04", "28", "53300", "57P", "SQLITE_CANTOPEN"), _AWAY),
    (("25006", "SQLITE_READONLY"), _READ_ONLY),
    (("53100", "SQLITE_FULL"), _FULL),
    (("57014",), _TIMED_OUT),
    (("53", "54", "58", "SQLITE_IOERR", "SQLITE_NOMEM", "SQLITE_CORRUPT"), _REFUSED),
]


def meaning(error: sa.exc.SQLAlchemyError) -> Unavailable | None:
    """Turn a driver's error into the problem that a caller is told of.

    Return None if it can only be a fault in ogive, such as a bad statement.
    """
    cause = getattr(error, "orig", None)
    code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", None)
    if code:
        found = next((known for starts, known in _MEANINGS if code.startswith(starts)), None)
    else:  # the server was never reached
        lost = sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError
        found = _AWAY if isinstance(error, lost) else None
    return found[0](found[1]) if found else None
