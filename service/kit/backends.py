"""All that differs between a connection to SQLite and one to PostgreSQL."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

LOCK_SECONDS = 20  # the longest wait for a lock
SILENT_SECONDS = 30  # after which a transaction that holds locks is taken to be frozen
SILENT_READER_SECONDS = 600

_WRITER = "ogive writer"


def _engine(url: sa.URL, **options: Any) -> sa.Engine:
    return sa.create_engine(
        url,
        hide_parameters=True,  # errors are logged, and parameters hold examinees' data
        json_serializer=lambda value: to_json(value).decode(),
        json_deserializer=from_json,
        **options,
    )


class Sqlite:
    def __init__(self, url: sa.URL) -> None:
        # All banks queue for its one lock. So they wait longer, and readers need connections too.
        self.connect_args: dict[str, Any] = {"timeout": 3 * LOCK_SECONDS}
        self.engine = _engine(url, connect_args=self.connect_args, max_overflow=-1)
        sa.event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(driver: Any, _record: object) -> None:
        driver.isolation_level = None  # it would begin transactions too late
        for name in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            driver.execute(f"PRAGMA {name}")

    def begin(self, connection: sa.Connection, writing: bool) -> None:
        """Begin a transaction. A writer takes the database's one lock at once."""
        # IMMEDIATE stands in for row locks; a reader that turned writer later could only fail.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    def try_a_write(self, connection: sa.Connection) -> None:
        """Run a write that changes nothing, to learn whether the database takes writes."""
        with self._impatient(connection):
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = version_num")

    def empty_log(self, connection: sa.Connection) -> None:
        """Fold the write-ahead log into the database and truncate it, if no reader needs it."""
        with self._impatient(connection):  # all writers wait while this waits for a reader
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def end_frozen_writers(self, connection: sa.Connection) -> None:
        """Do nothing, as SQLite cannot end another connection."""

    @contextmanager
    def _impatient(self, connection: sa.Connection) -> Iterator[None]:
        connection.exec_driver_sql("PRAGMA busy_timeout=250")
        try:
            yield
        finally:
            usual = int(1000 * self.connect_args["timeout"])
            connection.exec_driver_sql(f"PRAGMA busy_timeout={usual}")


class Postgres:
    def __init__(self, url: sa.URL) -> None:
        defaults = {
            "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 3),
            # A server that has vanished is noticed in a minute, and not in two hours.
            "keepalives_idle": 30,
            "keepalives_interval": 10,
            "tcp_user_timeout": 60_000,
        }
        self.connect_args: dict[str, Any] = {
            name: value for name, value in defaults.items() if name not in url.query
        }
        # A prepared statement keeps the plan that suited a table when it was small, and a pooler
        # would lose it.
        self.connect_args["prepare_threshold"] = None
        # Whatever the role or the environment prefers, since a name can be in any script.
        self.connect_args["client_encoding"] = "UTF8"
        self.engine = _engine(url, connect_args=self.connect_args, max_overflow=15, pool_timeout=10)

    def begin(self, connection: sa.Connection, writing: bool) -> None:
        """Begin a transaction with its isolation level and time-outs.

        They are set each time, since behind a pooler the next may be in another session.
        """
        silence = SILENT_SECONDS if writing else SILENT_READER_SECONDS
        connection.exec_driver_sql(
            f"SET TRANSACTION ISOLATION LEVEL {'READ COMMITTED' if writing else 'REPEATABLE READ'};"
            f"SET LOCAL application_name = '{_WRITER if writing else 'ogive reader'}';"
            f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s';"
            f"SET LOCAL idle_in_transaction_session_timeout = '{silence}s';"
            "SET LOCAL DateStyle = ISO"  # the only one that psycopg reads
        )

    def try_a_write(self, connection: sa.Connection) -> None:
        """Take a row lock, which a read-only server refuses."""
        connection.exec_driver_sql("SELECT FROM alembic_version FOR KEY SHARE")

    def empty_log(self, connection: sa.Connection) -> None:
        """Do nothing, as PostgreSQL's log is the operator's to keep or recycle."""

    def end_frozen_writers(self, connection: sa.Connection) -> None:
        """End the sessions of ogive's writers that have been silent for too long.

        The server's own time-out misses a client that froze in the middle of a batch.
        """
        connection.exec_driver_sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            f"WHERE datname = current_database() AND application_name = '{_WRITER}' "
            "AND wait_event IN ('ClientRead', 'ClientWrite') "
            f"AND state_change < now() - interval '{SILENT_SECONDS}s'"
        )
