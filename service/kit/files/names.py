"""Column names, which people write in any case and spacing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ogive.service.kit.files.options import among
from ogive.service.kit.schema import LONGEST_NORMALISED

# Tells whether a cell names a column that the reader of this kind of file knows.
Knows = Callable[[str], bool]

HEADER_WITHIN_ROWS = 100

_GAPS = re.compile(r"[\s_.:-]+")


def loose(name: str) -> str:
    """Reduce "Item 1", "item_1" and "Item.1" to one form. The gap stays, or b3.1 would be b31."""
    plain = unicodedata.normalize("NFKC", name[:LONGEST_NORMALISED]).casefold()
    return _GAPS.sub("_", plain).strip("_")


def squeezed(name: str) -> str:
    """Reduce "Examinee ID", "examinee_id" and "examineeId" to one form."""
    return loose(name).replace("_", "")


def stem(name: str) -> str:
    """Reduce "Item 1", "Item 12" and "Item B" to one form."""
    return re.sub(r"\d+|(?<=_)[a-z]$", "#", loose(name))


def loners(found: Sequence[str]) -> set[str]:
    """Find the names that are not one of a series, as q1 and q2 are."""
    stems = Counter(map(stem, found))
    return {name for name in found if stems[stem(name)] == 1}


def unnumbered(found: Sequence[str]) -> set[str]:
    """Find the names that have no number, where most have one."""
    plain = {name for name in found if "#" not in stem(name)}
    return plain if len(found) - len(plain) > len(plain) else set()


def knowing(names: Iterable[str]) -> Knows:
    """Make a test of whether a header is one of these names, in any case and spacing."""
    known = set(map(squeezed, names)) - {""}
    return lambda name: bool(known) and squeezed(name) in known


class Search(NamedTuple):
    """How to find the header."""

    knows: Knows
    aside: list[str]  # the numbers of rows that are not it
    is_headless: bool = False  # so that the first row is taken, to be put back


class Header(NamedTuple):
    known: int  # how many of its names the reader knows
    breadth: int  # decides only between rows with no known name
    row: int  # from 0

    @property
    def merit(self) -> tuple[int, int]:
        """How good a header this row is, for comparing it with others."""
        return self.known, self.breadth


def find_header(rows: Sequence[Sequence[str]], search: Search) -> Header:
    """Find the row with the most known names, or else with the most different cells.

    So that no row of data is passed over, it is the first among equals, and gives way to an earlier
    row with two of its names: that is the header of the first of two files that were joined.
    """
    knows, aside = search.knows, among(search.aside, range(1, len(rows) + 1))
    different = [
        set() if aside[at] else set(map(str.strip, row)) - {""} for at, row in enumerate(rows)
    ]
    if search.is_headless:
        firsts = (Header(0, len(rows[at]), at) for at, cells in enumerate(different) if cells)
        return next(firsts, Header(0, 0, 0))
    # Where items are numbered, any row of data holds the ids of several.
    known = {cell for cell in set().union(*different) if not cell.isdigit() and knows(cell)}
    candidates = []
    for position, (row, cells) in enumerate(zip(rows, different, strict=True)):
        count = len(cells & known)
        unnamed_index = bool(cells) and not row[0].strip()
        candidates.append(Header(count, 0 if count else len(cells) + unnamed_index, position))
    best = max(candidates, key=lambda header: header.merit, default=Header(0, 0, 0))
    alike = (
        row for row in range(best.row) if len(different[row] & different[best.row] & known) > 1
    )
    return best._replace(row=next(alike, best.row))
