"""What is said of a file that cannot be read at all."""

from ogive.service.kit.errors import Cure, Invalid, TooLarge

FORMATS = "Send CSV (with commas, semicolons or tabs), xlsx, xls, ods or JSON Lines."

MAX_ROWS = 50_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 250_000_000
MAX_INFLATION = 200


def unreadable(code: str, message: str, *cures: Cure, **place: object) -> Invalid:
    return Invalid.at(place, code, message, *cures)


def not_a_table(why: str) -> Invalid:
    return unreadable("not_a_table", f"{why} {FORMATS}")


def binary() -> Invalid:
    return not_a_table(
        "The file holds NUL bytes, so it is binary, or is UTF-16 with no byte-order mark."
    )


def damaged(what: str) -> Invalid:
    return unreadable("cut_short", f"The {what} is cut short or damaged. Send all of it again.")


def check_bytes(size: int, limit: int, what: str = "file") -> None:
    if size > limit:
        raise TooLarge(
            f"The {what} is too large: it may be at most {limit:,} bytes once it is unzipped. "
            "Send it in parts."
        )


def check_inflation(size: int, zipped: int) -> None:
    """Real tables shrink 5 to 50 times. Rows that repeat shrink 1,000 times, and cost as much."""
    if size > 2**23 + MAX_INFLATION * zipped:
        raise TooLarge(
            f"The file unzips to over {MAX_INFLATION} times its size, so it is nearly all repeats "
            "or empty cells. If it is meant to be, send it unzipped."
        )


def cell_limit(size: int) -> int:
    """By the size of a text, since one byte can make a whole row of empty cells."""
    return min(MAX_CELLS, 1_000_000 + 40 * size)


def check_shape(rows: int, columns: int, max_cells: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > max_cells:
        raise TooLarge(
            f"The table is too large, at {rows:,} rows and {columns:,} columns. The limits for "
            f"this file are {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {max_cells:,} cells, "
            "including empty ones. Send it in parts."
        )
