"""Text whose columns are set apart by spaces, or only by their positions."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.service.kit.errors import Cure, Faults, Invalid
from ogive.service.kit.files import refusals
from ogive.service.kit.files.assembly import assemble
from ogive.service.kit.files.options import among
from ogive.service.kit.files.table import Table

Span = tuple[str, int, int]  # its name, and where it starts and stops, as in a slice
# Given a field's name and length, names each of its characters if it is a run of cells.
Split = Callable[[str, int], Sequence[str]]

_WORD = re.compile(rb'"[^"]*"|\S+')
_FIELD = re.compile(r"\s*(.+):(\d{1,6})(?:-(\d{1,6}))?\s*")


def words(line: bytes, most: int = 0) -> list[bytes]:
    """Split a line at spaces, without the semicolon that Winsteps puts before some."""
    line = line.strip().removeprefix(b";")
    return _WORD.findall(line) if b'"' in line else line.split(None, most - 1)


def with_tabs(text: bytes, header: Sequence[str]) -> bytes:
    """Separate each line's words by tabs. A last column of names keeps its spaces."""
    most = len(header) if header[-1].casefold() in ("name", "label") else 0
    tabbed = BytesIO()
    for line in BytesIO(text if b"\n" in text else text.replace(b"\r", b"\n")):
        tabbed.write(b"\t".join(words(line, most)) + b"\n")
    return tabbed.getvalue()


def refuse_fixed_width(lines: Sequence[bytes]) -> None:
    """Refuse a file whose lines mostly end in a run of responses, in the same place."""
    runs = [re.search(rb"(?<![^ ])[0-9A-H.*-]{4,}$", line[:5000].rstrip()) for line in lines]
    spans = Counter(run.span() for run in runs if run)
    for (start, stop), count in spans.most_common(1):
        if count > max(1, len(lines) // 2) and runs[0]:
            fields = f"id:1-{start}," * bool(start) + f"responses:{start + 1}-{stop}"
            message = "The file has no header, and seems to have fixed-width columns."
            cure = Cure("fixed_width", fields, "if those characters hold those fields")
            raise refusals.unreadable("not_a_table", message, cure)


def _fields(spec: str, split: Split) -> list[Span]:
    """Parse the fields' names and positions."""
    found: list[Span] = []
    for part in spec.split(","):
        match = _FIELD.fullmatch(part)
        if not match or not 0 < int(match[2]) <= int(match[3] or match[2]) <= refusals.MAX_COLUMNS:
            message = "Give each column's name and positions, as in id:1-5,responses:12-23."
            raise Invalid.at("query.fixed_width", "invalid_pattern", message)
        name, start, stop = match[1], int(match[2]) - 1, int(match[3] or match[2])
        run = [(one, at, at + 1) for at, one in enumerate(split(name, stop - start), start)]
        found += run or [(name, start, stop)]
        refusals.check_shape(1, len(found), refusals.MAX_CELLS)
    return found


def read_fixed(text: bytes, spec: str, split: Split, skip_rows: list[str]) -> Table:
    """Read a table whose columns are at the positions in `spec`, such as id:1-5,responses:7-30.

    Editors trim a line's last blanks, so a short line is whole.
    """
    columns = _fields(spec, split)
    count = max(text.count(b"\n"), text.count(b"\r")) + 1
    refusals.check_shape(count, len(columns), refusals.cell_limit(len(text)))
    # Only one byte for each character lets a slice be found without counting from the start.
    is_ascii, whole = text.isascii(), pa.array([text], pa.large_string())
    lines: Any = pc.split_pattern_regex(whole, r"\r\n?|\n").flatten()
    cut: Any = pc.binary_slice if is_ascii else pc.utf8_slice_codeunits
    lines = lines.cast(pa.large_binary()) if is_ascii else lines
    numbers = np.arange(1, len(lines) + 1, dtype=np.int32)

    def characters(start: int, stop: int) -> Any:
        return cut(lines, start, stop).cast(pa.string())

    cells = (characters(*span).dictionary_encode() for _, *span in columns)
    table = assemble([name for name, *_ in columns], cells, numbers, 1)
    rows = table.row_numbers[~among(skip_rows, table.row_numbers)]
    for position, name in _margins(columns).items():
        beside = pc.utf8_trim_whitespace(characters(position, position + 1))
        is_filled = np.asarray(pc.binary_length(beside))[rows - 1] > 0
        if 2 * is_filled.sum() <= len(rows):
            _refuse_shifted(table.faults, rows[is_filled], position, name, spec)
    return table


def _margins(columns: Sequence[Span]) -> dict[int, str]:
    """The positions that are next to a field and in none, each with that field's name."""
    is_read = np.zeros(max(stop for *_, stop in columns) + 1, bool)
    for _, start, stop in columns:
        is_read[start:stop] = True
    beside = {at: name for name, start, stop in columns for at in (start - 1, stop)}
    return {at: name for at, name in beside.items() if at >= 0 and not is_read[at]}


def _refuse_shifted(faults: Faults, rows: Any, position: int, name: str, spec: str) -> None:
    """A line that has slipped by one character would give each item its neighbour's response."""
    message = (
        f"This line has a character at position {position + 1}, next to this field, where most "
        "lines have none. Its fields seem to have shifted, as a long name or an accent can make "
        "them. Realign the line."
    )
    extra = f"extra{position + 1}"
    wider = f"{spec},{extra}:{position + 1}"
    cure = Cure("fixed_width", wider, "if it is right as it is", {"ignore": extra})
    faults.add_each("shifted_row", rows, lambda row: (message, {"row": row, "column": name}, cure))
