"""Bringing a database to this release's format, and refusing one from a later release."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS, DBOSClient, error

from ogive.service.kit.database import Database

_ADVISORY_LOCK = int.from_bytes(b"ogive")


class WrongFormat(Exception):
    pass


def alembic_config(connection: sa.Connection) -> Config:
    """Configure Alembic to run ogive's migrations on this connection."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "ogive.migrations:.")
    return config


def is_current(connection: sa.Connection) -> bool:
    """Whether the database has this release's format. Raises if no migration could give it that."""
    _require_utf8(connection)
    scripts = ScriptDirectory.from_config(alembic_config(connection))
    found = MigrationContext.configure(connection).get_current_revision()
    if found not in (None, *(script.revision for script in scripts.walk_revisions())):
        raise WrongFormat(
            f"The database has format {found}, which a later release of ogive wrote. "
            "Run that release, or restore a backup from before the upgrade."
        )
    return found == scripts.get_current_head()


def _require_utf8(connection: sa.Connection) -> None:
    if connection.dialect.name == "postgresql":
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding != "UTF8":
            raise WrongFormat(
                f"The database's encoding is {encoding}, and ogive needs UTF8 to store names in "
                "any script. Make a database with: createdb --encoding=UTF8 --template=template0"
            )


def migrate(database: Database) -> None:
    """Bring ogive's tables and the queue's to this release's format.

    Ogive's change in one transaction under a lock, so any number of processes may try at once.
    """
    url = database.engine.url
    if database.is_sqlite:
        file = Path(str(url.database))
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql(
                "SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0"
            )
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            # Waiting long for a table would queue every request behind us.
            connection.exec_driver_sql("SET LOCAL lock_timeout = '10s'")
        if not is_current(connection):
            command.upgrade(alembic_config(connection), "head")
    DBOS.migrate(url.render_as_string(hide_password=False))


def prepare(database: Database) -> None:
    """Migrate SQLite, and refuse a PostgreSQL database that is not in this release's format.

    PostgreSQL is shared, so the operator chooses when to migrate it.
    """
    if database.is_sqlite:
        migrate(database)
    with database.read() as connection:
        if not (is_current(connection) and _queue_is_current(database)):
            raise WrongFormat(
                "The database is not in this release's format. Back it up, and then run: ogive "
                "migrate"
            )


def _queue_is_current(database: Database) -> bool:
    """Tell whether DBOS's own tables are up to date, which its client does not check."""
    try:
        DBOSClient(system_database_engine=database.engine, lazy=True)._sys_db.verify_migrations()
    except error.DBOSInitializationError:
        return False
    return True
