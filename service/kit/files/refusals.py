"""What is said of a file that cannot be read at all."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import BadZipFile

from ogive.service.kit.errors import Cure, Invalid, TooLarge

FORMATS = "Send CSV (with commas, semicolons or tabs), xlsx, xls, ods, Parquet or JSON Lines."

MAX_ROWS = 50_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 250_000_000
MAX_INFLATION = 200

# What the standard library raises for a zip that is damaged in one place or another.
DAMAGE = BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError, OverflowError


def unreadable(code: str, message: str, *cures: Cure, **place: object) -> Invalid:
    """Make the error for a file with one fault, past which nothing can be read."""
    return Invalid.at(place, code, message, *cures)


def not_a_table(why: str) -> Invalid:
    """Make the error for a file in no known format, which lists the known ones."""
    return unreadable("not_a_table", f"{why} {FORMATS}")


def binary() -> Invalid:
    """Make the error for a file that is not text."""
    return not_a_table("The file is binary, or is UTF-16 with no byte-order mark.")


@contextmanager
def refusing_damage(what: str, *others: type[Exception], **place: object) -> Iterator[None]:
    """Refuse a file that cannot be unpacked. `others` are the errors of its own library."""
    try:
        yield
    except DAMAGE + others:
        message = f"The {what} is cut short or damaged, or has a password. Send all of it again."
        raise unreadable("cut_short", message, **place) from None


def check_bytes(size: int, limit: int, what: str = "file") -> None:
    """Refuse a file that is over the limit once it is unzipped."""
    if size > limit:
        raise TooLarge(f"The {what} may be at most {limit:,} bytes, unzipped. Send it in parts.")


def check_inflation(size: int, zipped: int) -> None:
    """Refuse a file that unzips to far more than its size.

    Real tables shrink 5 to 50 times. Rows that repeat shrink 1,000 times, and cost as much.
    """
    if size > 2**23 + MAX_INFLATION * zipped:
        raise TooLarge(
            f"The file unzips to over {MAX_INFLATION} times its size, so it is nearly all repeats "
            "or empty cells. If it is meant to be, send it unzipped."
        )


def cell_limit(size: int) -> int:
    """Give the most cells for a text of this size. One byte can make a whole row of empty ones."""
    return min(MAX_CELLS, 1_000_000 + 40 * size)


def check_shape(rows: int, columns: int, max_cells: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > max_cells:
        raise TooLarge(
            f"The table is too large, at {rows:,} rows and {columns:,} columns. The limits for "
            f"this file are {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {max_cells:,} cells, "
            "including empty ones. Send it in parts."
        )
