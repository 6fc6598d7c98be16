"""CSV, with any of the usual separators."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ogive.service.kit.errors import Cure, Faults
from ogive.service.kit.files import names, refusals, spaced
from ogive.service.kit.files.assembly import assemble
from ogive.service.kit.files.options import among
from ogive.service.kit.files.table import Column, Table

SEPARATORS = ",;\t|"
_START_BYTES = 8 * 2**20  # enough for the header of the largest bank
_MAX_RAGGED_ROWS = 100_000
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|\Z)")
_BEYOND = "\0"  # stands for a cell that comes after the closing quote
_TEXT = pa.dictionary(pa.int32(), pa.string())


class _Start(NamedTuple):
    """The first rows of a file, as one separator would have them."""

    separator: str
    rows: list[list[str]]
    ends: list[int]  # the byte after each row
    header: names.Header


def read(text: bytes, search: names.Search) -> Table:
    """Read a table of delimited text, finding its separator and its header."""
    lines = _first_lines(text)
    if b"\0" in text[: lines[-1].end()]:
        raise refusals.binary()
    # csv.Sniffer is misled by titles and decimal commas. The names in the header are not.
    starts = (_start(lines, separator, search) for separator in SEPARATORS)
    start = max(starts, key=lambda start: start.header.merit)
    if spaced_header := _spaced_header([line[0] for line in lines], start, search):
        refusals.check_shape(_line_count(text), len(spaced_header), refusals.cell_limit(len(text)))
        text = spaced.with_tabs(text, spaced_header)
        start = _start(_first_lines(text), "\t", search)
    if start.header.merit <= (0, 1):
        raise refusals.not_a_table("The file has no header row that names the columns of a table.")
    at = start.header.row
    header = _fitted(start.rows[at], start.rows[at + 1 :], text.startswith(b'"', start.ends[at]))
    refusals.check_shape(_line_count(text), len(header), refusals.cell_limit(len(text)))
    table = _body(text, start.ends[at], start.separator, header, at + 1, search.aside)
    return replace(table, above=start.rows[:at])


def _first_lines(text: bytes) -> list[re.Match[bytes]]:
    return list(islice(_LINE.finditer(text, 0, _START_BYTES), names.HEADER_WITHIN_ROWS))


def _start(lines: list[re.Match[bytes]], separator: str, search: names.Search) -> _Start:
    texts = (line[0].decode(errors="ignore") for line in lines)  # the last may end in mid-letter
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with suppress(csv.Error):  # with the wrong separator, a whole line is one overlong cell
        for row in reader:
            rows.append(row)
            ends.append(lines[reader.line_num - 1].end())
    return _Start(separator, rows, ends, names.find_header(rows, search))


def _spaced_header(lines: list[bytes], best: _Start, search: names.Search) -> list[str] | None:
    """Names hold spaces too, so spaces separate only where nothing else does."""
    widths = [sum(map(bool, row)) for row in best.rows[best.header.row :] if any(row)]
    if 2 * widths.count(1) <= len(widths):
        return None
    rows = [[w.decode(errors="ignore").strip('"') for w in spaced.words(line)] for line in lines]
    found = names.find_header(rows, search)
    if not (found.known or best.header.known):
        spaced.refuse_fixed_width([line for line in lines if line.strip()])
    header, below = rows[found.row], list(filter(None, rows[found.row + 1 :]))
    is_table = len(header) > 1 and 2 * sum(len(row) >= len(header) for row in below) > len(below)
    is_better = found.known > best.header.known or not best.header.known
    return header if is_table and is_better else None


def _fitted(header: list[str], below: list[list[str]], starts_quoted: bool) -> list[str]:
    """The header, as wide as the rows where they differ by nothing but unnamed columns."""
    rows = [row for row in below if "".join(row).strip()]
    if not rows:
        return header
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width <= len(header):
        return header if "".join(header[width:]).strip() else header[:width]
    if not any("".join(row[len(header) :]).strip() for row in rows):
        return header + [""] * (width - len(header))
    # R's write.table leaves out the cell above the names of the rows, which it numbers or quotes.
    # Any other cell too many, as from a decimal comma, must not shift the columns.
    firsts = {row[0] for row in rows if len(row) == len(header) + 1}
    if len(firsts) == len(rows) > 1 and (
        starts_quoted or firsts == set(map(str, range(1, len(rows) + 1)))
    ):
        return ["", *header]
    return header


def _line_count(text: bytes) -> int:
    whole = np.frombuffer(text, np.uint8)
    parts = np.array_split(whole, len(whole) // 2**20 + 1)
    return max(sum(int(np.count_nonzero(part == end)) for part in parts) for end in b"\r\n")


def _body(
    text: bytes, offset: int, separator: str, header: list[str], header_row: int, aside: list[str]
) -> Table:
    # An empty row at the end comes back as one unless a quote was left open, which swallows it.
    is_quoted = text.find(b'"', offset) >= 0
    body = memoryview(text + b"\n\n" if is_quoted or offset == len(text) else text)[offset:]
    keys = list(map(str, range(len(header))))
    ragged: list[Any] = []

    def note(row: Any) -> str:
        ragged.append(row)
        return "skip" if len(ragged) < _MAX_RAGGED_ROWS else "error"

    def parse(on_ragged_row: Any) -> Any:
        source: Any = pa.BufferReader(pa.py_buffer(body))
        return arrow_csv.read_csv(
            source,
            arrow_csv.ReadOptions(
                column_names=keys, block_size=_START_BYTES, use_threads=not on_ragged_row
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,  # so that rows keep their numbers
                invalid_row_handler=on_ragged_row,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, _TEXT), check_utf8=False),
        )

    parsed = None
    for on_ragged_row in (None, note):  # only a single thread knows the number of a ragged row
        with suppress(pa.ArrowInvalid):
            parsed = parse(on_ragged_row)
            break
    is_aside = among(aside, [header_row + row.number for row in ragged])
    faults = _ragged_faults(compress(ragged, ~is_aside), separator, header, header_row)
    if parsed is None:
        faults.raise_any()
        raise refusals.not_a_table("The file cannot be split into rows. Is a quote left open?")

    numbers = np.arange(len(parsed) + len(ragged), dtype=np.int32) + (header_row + 1)
    numbers = np.delete(numbers, [row.number - 1 for row in ragged])
    columns = parsed.columns
    if is_quoted and len(parsed) and columns[-1][-1].as_py().endswith("\n\n"):
        message = "A quote opens here and never closes. Close it, or send the whole file."
        raise refusals.unreadable("cut_short", message, row=int(numbers[-1]), column=header[-1])
    if is_quoted:
        columns = list(map(_without_padded_quotes, columns))
        as_sent = [
            Column(header[at].strip(), at, cells.indices.to_numpy(), cells.dictionary)
            for at, cells in enumerate(columns)
        ]
        _refuse_swallowed_rows(Table(as_sent, numbers, header_row, faults), separator)
    return assemble(header, columns, numbers, header_row, faults)


def _without_padded_quotes(column: Any) -> Any:
    """After `, ` a quote is just a character to Arrow."""
    cells = column.combine_chunks()
    texts = pc.replace_substring_regex(cells.dictionary, r'^ +"([^"]*)" *$', r" \1")
    return pa.DictionaryArray.from_arrays(cells.indices, texts, safe=False)


def _ragged_faults(
    ragged: Iterable[Any], separator: str, header: list[str], header_row: int
) -> Faults:
    faults, width = Faults(), len(header)
    for row in ragged:
        if not row.text.replace(separator, "").strip():
            continue
        count, number = row.actual_columns, header_row + row.number
        message = f"The header has {width} cells, but this row has {count}. " + (
            "Check whether the file is cut short, or a quote is left open."
            if count < width
            else f"Put quotes around any cell that holds {separator!r}."
        )
        place = {"row": number, "column": header[min(count, width - 1)][:200]}
        cure = Cure("skip_rows", str(number), "if the row is a note")
        faults.add("cut_short" if count < width else "too_many_cells", message, place, cure)
    return faults


def _refuse_swallowed_rows(table: Table, separator: str) -> None:
    """Refuse two stray quotes, which make one cell of all the rows between them and still parse.

    The table's cells must be untrimmed, since a lone quote starts one with a line end.
    """
    width = len(table.columns)
    message = (
        "A quote opens in this cell and closes only in a later row, so the rows between would be "
        "lost. Remove the quote, or close it in this row."
    )

    def is_row(cells: list[str]) -> bool:
        """Prose can have as many commas as a row, but not the cells that the columns have."""
        return len(cells) == width and any(
            len(text) < 2 or text in table.columns[at].distinct
            for at, text in enumerate(map(str.strip, cells))
            if text != _BEYOND
        )

    def holds_rows(text: str, column: Column) -> bool:
        _, *later = (line.split(separator) for line in re.split(r"[\r\n]+", text))
        later[-1] += [_BEYOND] * (width - 1 - column.position)
        if column.position == 0:  # the last line has only a first cell, so judge by the first line
            later[-1] = re.split(r"[\r\n]", text)[0].split(separator)
        return 2 * sum(map(is_row, later)) >= len(later)

    for column in table.columns:
        broken = np.flatnonzero(np.asarray(pc.match_substring_regex(column.texts, r"[\r\n]")))
        if codes := [at for at in broken.tolist() if holds_rows(column.values[at], column)]:
            table.refuse_rows(np.isin(column.codes, codes), column, "stray_quote", message)
