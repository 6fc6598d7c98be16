"""A consistent copy of a live SQLite database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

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
    with new_file(target) as draft, database.engine.connect() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (draft.name,))


@contextmanager
def new_file(target: Path) -> Iterator[IO[bytes]]:
    """Open a draft that only its owner can read, and link it into place once it is whole.

    So an interrupted copy cannot pass for a good one.
    """
    if target.exists():
        raise CannotBackUp(f"{target} exists already. Name a new file.")
    with NamedTemporaryFile(dir=target.parent) as draft:
        yield draft
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, target)
