"""Connections and transactions, alike on SQLite and PostgreSQL."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from ogive.service.kit import backends
from ogive.service.kit.database_errors import Busy, DiskFull, meaning

FULL_SECONDS = 30

_AFTER_COMMIT = "ogive.after_commit"

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

Row = sa.Row[*tuple[Any, ...]]  # as it is fetched; each table's owner gives it a type at once

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # SQLite numbers only INTEGER keys
Document = sa.JSON(none_as_null=True)
SearchableDocument = Document.with_variant(JSONB(none_as_null=True), "postgresql")


class Timestamp(sa.TypeDecorator[datetime]):
    """A moment in UTC. SQLite would otherwise drop the offset and keep the local time."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class month_of(FunctionElement[str]):
    """Select the month in UTC that a Timestamp falls in, as in 2027-03."""

    inherit_cache = True


@compiles(month_of)
def _month_of(month: month_of, compiler: SQLCompiler, **options: Any) -> str:
    moment = compiler.process(month.clauses, **options)
    if compiler.dialect.name == "sqlite":
        return f"substr({moment}, 1, 7)"
    return f"to_char({moment} AT TIME ZONE 'UTC', 'YYYY-MM')"


def offset_of(moment: datetime | None) -> int | None:
    """Give a time's offset from UTC in seconds, or None if it has none.

    Stored beside a Timestamp, it lets the time be shown as it was sent.
    """
    offset = moment and moment.utcoffset()
    return int(offset.total_seconds()) if offset else None


def at_offset(moment: datetime | None, seconds: int | None) -> datetime | None:
    """Put a stored time back at the offset that `offset_of` gave."""
    return moment.astimezone(timezone(timedelta(seconds=seconds))) if moment and seconds else moment


def now() -> datetime:
    """Give the present time, in UTC."""
    return datetime.now(UTC)


class Database:
    """Opens transactions, and turns the driver's errors into those of `database_errors`."""

    def __init__(self, url: sa.URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.backend = backends.Sqlite(url) if self.is_sqlite else backends.Postgres(url)
        self.engine = self.backend.engine
        self._full_until = 0.0

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A transaction that sees one snapshot and blocks nobody."""
        with self._explained(), self._begin(writing=False) as connection:
            yield connection

    @contextmanager
    def write(self, *, dry_run: bool = False) -> Iterator[sa.Connection]:
        """A transaction that commits, unless it raises or is a dry run."""
        hooks: set[Callable[[], None]] = set()
        try:
            with self._explained(), self._begin(writing=True) as connection:
                connection.info[_AFTER_COMMIT] = hooks
                yield connection
                if dry_run:
                    return
                connection.commit()
        except Busy:
            self._alone(self.backend.end_frozen_writers)
            raise
        for hook in hooks:
            hook()

    def check_writable(self) -> None:
        """Raise `Unavailable` if the database cannot take writes.

        A small write can fit on a full disk, so a recent failure for lack of space counts too.
        """
        if time.monotonic() < self._full_until:
            raise DiskFull("The database's disk was full a moment ago.")
        with suppress(Busy), self.read() as connection:
            self.backend.try_a_write(connection)

    def empty_log(self) -> None:
        """Empty SQLite's write-ahead log, which still holds deleted rows.

        A long read prevents this, so workers try again from time to time.
        """
        self._alone(self.backend.empty_log)

    def fold_in_log(self) -> None:
        """Leave SQLite as one file. Closing the last connection does; a worker never closes."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA schema_version")
            self.engine.dispose()

    def _begin(self, *, writing: bool, again: bool = True) -> sa.Connection:
        """Begin a transaction, and try once more if the connection had died in the pool."""
        connection = self.engine.connect()
        try:
            self.backend.begin(connection, writing)
        except sa.exc.DBAPIError as error:
            connection.close()
            if again and error.connection_invalidated:
                return self._begin(writing=writing, again=False)
            raise
        return connection

    def _alone(self, step: Callable[[sa.Connection], None]) -> None:
        with self._explained(), self.engine.connect() as connection:
            step(connection)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.SQLAlchemyError as error:
            if (problem := meaning(error)) is None:
                raise
            if isinstance(problem, DiskFull):
                self._full_until = time.monotonic() + FULL_SECONDS
            raise problem from error


def after_commit(connection: sa.Connection, hook: Callable[[], None]) -> None:
    """Call `hook` once, when this `write` has committed and let go of its locks."""
    connection.info[_AFTER_COMMIT].add(hook)
