"""A consistent copy of a live SQLite database."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from ogive.service.kit.database import Database


class CannotBackUp(Exception):
    pass


def copy(database: Database, target: Path) -> None:
    """Copy a live SQLite database to a new file, which appears only once it is whole."""
    if not database.is_sqlite:
        raise CannotBackUp(
            "This command copies only SQLite. For PostgreSQL, run: pg_dump --format=custom "
            "--file=FILE URL"
        )
    if not Path(str(database.engine.url.database)).exists():
        raise CannotBackUp(
            f"There is no database at {database.engine.url.database}. Run this in the server's "
            "folder, or set OGIVE_DATA_DIR."
        )
    if target.exists():
        raise CannotBackUp(f"{target} exists already. Name a new file.")
    # Linked into place when whole, so that an interrupted backup cannot pass for a good one.
    with NamedTemporaryFile(dir=target.parent) as draft, database.engine.connect() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (draft.name,))
        os.fsync(draft.fileno())
        os.link(draft.name, target)
