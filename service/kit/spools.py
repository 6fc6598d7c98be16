"""Temporary files that a helper process can open. They hold examinees' data."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO


@contextmanager
def spool() -> Iterator[tuple[IO[bytes], Path]]:
    """Open a temporary file, and yield it with a path by which another process can open it.

    On Linux it has no name in any folder, so not even a crash leaves it behind.
    """
    if (open_files := Path(f"/proc/{os.getpid()}/fd")).exists():
        with TemporaryFile() as file:
            yield file, open_files / str(file.fileno())
    else:
        with NamedTemporaryFile(prefix="ogive-") as named:
            yield named, Path(named.name)
