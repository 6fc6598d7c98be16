"""Connections and transactions, alike on SQLite and PostgreSQL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from itertools import repeat, starmap
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic_core import from_json, to_json
from sqlalchemy.dialects.postgresql import JSONB

from ogive.service.kit.errors import Invalid
from ogive.service.kit.schema import Page

T = TypeVar("T")

_AFTER_COMMIT = "ogive.after_commit"

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# What a lost connection, a lock that never came or an exhausted pool raises.
OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)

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


def offset_of(moment: datetime | None) -> int | None:
    """In seconds. Stored beside a Timestamp, it lets a time be shown as it was sent."""
    offset = moment and moment.utcoffset()
    return int(offset.total_seconds()) if offset else None


def at_offset(moment: datetime | None, seconds: int | None) -> datetime | None:
    return moment.astimezone(timezone(timedelta(seconds=seconds))) if moment and seconds else moment


def now() -> datetime:
    return datetime.now(UTC)


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            url,
            connect_args={"timeout": 60} if self.is_sqlite else {"connect_timeout": 3},
            pool_pre_ping=not self.is_sqlite,
            # On SQLite, writers queue for its one lock, and must leave connections for readers.
            max_overflow=-1 if self.is_sqlite else 15,
            hide_parameters=True,  # errors are logged, and parameters hold examinees' data
            json_serializer=lambda value: to_json(value).decode(),
            json_deserializer=from_json,
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A transaction that sees one snapshot and blocks nobody."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, dry_run: bool = False) -> Iterator[sa.Connection]:
        """A transaction that commits, unless it raises or is a dry run."""
        hooks: set[Callable[[], None]] = set()
        with self.engine.begin() as connection:
            connection.info[_AFTER_COMMIT] = hooks
            if self.is_sqlite:
                # Stands in for row locks; a reader that turned writer later could only fail.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            if dry_run:
                connection.rollback()
                return
        for hook in hooks:
            hook()

    def fold_in_log(self) -> None:
        """Leave SQLite as one file. Closing the last connection does; a worker never closes."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA schema_version")
            self.engine.dispose()


def after_commit(connection: sa.Connection, hook: Callable[[], None]) -> None:
    """Call `hook` once, when this `write` has committed and let go of its locks."""
    connection.info[_AFTER_COMMIT].add(hook)


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # the driver would begin transactions too late
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def insert_many(
    connection: sa.Connection,
    table: sa.Table,
    common: Mapping[str, Any],
    columns: Mapping[str, Sequence[Any]],
) -> None:
    """Insert rows given as columns. SQLAlchemy's work for each row is thrice the database's."""
    dialect = connection.dialect

    def for_driver(name: str, values: Sequence[Any]) -> Sequence[Any]:
        process = table.c[name].type.dialect_impl(dialect).bind_processor(dialect)
        return (
            [None if value is None else process(value) for value in values] if process else values
        )

    fixed = (repeat(for_driver(name, [value])[0]) for name, value in common.items())
    rows = list(zip(*fixed, *starmap(for_driver, columns.items()), strict=False))
    names = [dialect.identifier_preparer.quote(name) for name in (*common, *columns)]
    marks = ["?" if dialect.paramstyle == "qmark" else "%s"] * len(names)
    if rows:
        statement = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({', '.join(marks)})"
        connection.exec_driver_sql(statement, rows)


def in_chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    """Parts that stay under both databases' limits on the parameters of one statement."""
    return (values[start : start + 5000] for start in range(0, len(values), 5000))


@dataclass(frozen=True)
class Paging:
    limit: int = 100
    after: str | None = None

    def fetch(
        self,
        connection: sa.Connection,
        query: sa.Select[Any],
        order: sa.Column[Any],
        build: Callable[[Row], T],
    ) -> Page[T]:
        """One page of `query`, whose rows must include the unique column `order`."""
        if self.after is not None:
            query = query.where(order > self.position(order))
        rows = connection.execute(query.order_by(order).limit(self.limit + 1)).all()
        shown = rows[: self.limit]
        cursor = str(shown[-1]._mapping[order]) if len(rows) > self.limit else None
        return Page(items=[build(row) for row in shown], next=cursor)

    def position(self, order: sa.Column[Any]) -> Any:
        if order.type.python_type is str:
            return self.after
        if not (self.after and self.after.isdecimal() and len(self.after) < 19):
            raise Invalid.at("query.after", "bad_cursor", "Pass the `next` of an earlier page.")
        return sa.literal(int(self.after), sa.BigInteger)
