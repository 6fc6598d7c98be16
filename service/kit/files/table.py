"""A table of text, in which each column holds its different values once."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import ValidationError

from ogive.service.kit.errors import Cure, Described, Faults, Invalid, Place, Refusal, invalid_json
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.options import FileReport, SkippedRow
from ogive.service.kit.schema import LONGEST_NORMALISED

Codes = NDArray[np.int32]

_SKIPPED_LISTED = 1000


@dataclass(eq=False)
class Column:
    name: str  # as the header has it, or empty
    position: int  # from 0
    codes: Codes  # into `texts`, a row each
    texts: Any  # an Arrow array, so that a column nobody reads never becomes Python strings

    @cached_property
    def values(self) -> list[str]:
        """The different texts, by code."""
        return list(self.texts.to_pylist())

    @cached_property
    def distinct(self) -> frozenset[str]:
        """The different texts, as a set."""
        return frozenset(self.values)

    @cached_property
    def blank(self) -> int:
        """The code of an empty cell, or -1 if there is none."""
        return int(pc.index(self.texts, "").as_py())

    @property
    def is_empty(self) -> bool:
        """Whether every cell is empty."""
        return bool((self.codes == self.blank).all())

    @property
    def counts_rows(self) -> bool:
        """Whether the cells only number the rows. As ids, they would clash with the next file's."""
        texts = [self.values[code] for code in self.codes.tolist()]
        return any(texts == list(map(str, range(first, first + len(texts)))) for first in (0, 1))

    @property
    def label(self) -> str:
        """The column's name in messages and queries, which is #3 for an unnamed third."""
        return self.name[:200] or f"#{self.position + 1}"

    def ignoring(self, when: str = "if the column is not needed") -> Cure:
        """Make the cure that leaves this column unread."""
        return Cure("ignore", self.name[:LONGEST_NORMALISED] or self.label, when)

    def at(self, row: int) -> str:
        """Give the text in one row."""
        return str(self.texts[int(self.codes[row])].as_py())

    def tally(self) -> list[tuple[str, int]]:
        """Count the rows that have each text."""
        times = np.bincount(self.codes, minlength=len(self.values)).tolist()
        return list(zip(self.values, times, strict=True))

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """The number that each different text is, by code, or NaN."""
        return np.array(list(map(cells.number, self.values)), float)

    @property
    def missing(self) -> NDArray[np.bool_]:
        """By row, whether the cell is empty, or is a mark for no value such as NA."""
        return np.asarray(pc.is_in(self.texts, pa.array(cells.MISSING)))[self.codes]

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        """Tell by row whether the whole cell matches, in any letter case."""
        found: Any = pc.match_substring_regex(self.texts, f"^({pattern})$", ignore_case=True)
        return np.asarray(found).take(self.codes)

    def recode(self, codes: Codes, texts: Any) -> None:
        """Replace the cells. Texts that no row has any more are dropped, so that none is judged."""
        used = pa.array(codes).dictionary_encode()
        merged = texts.take(used.dictionary).dictionary_encode()
        self.codes = merged.indices.to_numpy()[used.indices.to_numpy()]
        self.texts = merged.dictionary
        for cached in ("values", "distinct", "blank", "numbers"):
            vars(self).pop(cached, None)

    def map(self, read: Callable[[str], Any], dtype: Any) -> NDArray[Any]:
        """Apply `read` to each row's cell, calling it once for each different text."""
        return np.array([read(text) for text in self.values], dtype)[self.codes]


@dataclass
class Table:
    """Rows are counted from 0 here; only `place` speaks of the file's own numbers."""

    columns: list[Column]
    row_numbers: Codes  # as a spreadsheet would show them
    header_row: int
    faults: Faults
    encoding: str | None = None
    unsaved: Sequence[tuple[int, int]] = ()  # formulas with no value, by row number and position
    above: Sequence[Sequence[str]] = ()  # the rows before the header
    _skipped: list[SkippedRow] = field(default_factory=list)
    _read: set[Column] = field(default_factory=set)
    _set_aside: set[Column] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def place(self, row: int | None, column: Column | str) -> Place:
        """Name a cell as the file numbers it. With no `row`, it is in the header."""
        number = self.header_row if row is None else int(self.row_numbers[row])
        return {"row": number, "column": column if isinstance(column, str) else column.label}

    def skip(self, rows: NDArray[np.bool_], why: str) -> None:
        """Leave rows out, and say so in the reply."""
        if rows.any():
            numbers = self.row_numbers[rows][:_SKIPPED_LISTED].tolist()
            self._skipped += [SkippedRow(row=number, reason=why) for number in numbers]
            self.row_numbers = self.row_numbers[~rows]
            for column in self.columns:
                column.recode(column.codes[~rows], column.texts)

    def key_row(self, number: int) -> dict[Column, str]:
        """Give the cells of the row that the query's `key_row` names, or refuse the option."""
        for row in np.flatnonzero(self.row_numbers == number):
            return {column: column.at(int(row)) for column in self.columns}
        if number <= len(self.above) and any(self.above[number - 1]):
            texts = dict(enumerate(self.above[number - 1]))
            return {column: texts.get(column.position, "").strip() for column in self.columns}
        message = f"Row {number} is empty. Give the row's number as a spreadsheet shows it."
        raise Invalid.at("query.key_row", "missing_row", message)

    def name_columns(self, header: Sequence[str]) -> None:
        """Give the columns these names, and make a first row of what was taken for their names."""
        self.row_numbers = np.insert(self.row_numbers, 0, self.header_row)
        for column, name in zip(self.columns, header, strict=True):
            texts = pa.array([*column.values, column.name])
            column.recode(np.insert(column.codes, 0, len(texts) - 1), texts)
            column.name = name

    def refuse(self, code: str, message: str, column: Column | str, *cures: Cure) -> Invalid:
        """Add a fault of the header, and return the error to raise if nothing more can be read."""
        self.faults.add(code, message, self.place(None, column), *cures)
        return Invalid(self.faults.summary, self.faults)

    def refuse_rows(
        self, wrong: NDArray[np.bool_], column: Column, code: str, message: str, *cures: Cure
    ) -> None:
        """Add a fault in this column for each row that is `wrong`."""
        rows = np.flatnonzero(wrong)
        self.faults.add_each(code, rows, lambda row: (message, self.place(row, column), *cures))

    def skipping(self, row: int, when: str) -> Cure:
        """Make the cure that leaves this row unread."""
        return Cure("skip_rows", str(self.row_numbers[row]), when)

    def parse(self, column: Column, read: Callable[[str], Any]) -> list[Any]:
        """Apply `read` to each different text, giving None if it is empty or refused.

        `read` refuses with a ValueError, pydantic's included, which becomes a fault in each row.
        """
        parsed: list[Any] = []
        refusals: dict[int, Refusal] = {}
        for code, text in enumerate(column.values):
            try:
                parsed.append(read(text) if text else None)
            except ValueError as error:
                parsed.append(None)
                refusals[code] = _as_refusal(error)
        self.refuse_cells(column.codes, refusals, lambda row: self.place(row, column))
        return parsed

    def refuse_cell(self, error: ValueError, place: Place) -> None:
        """Add a fault for what a reader raised about one cell."""
        self.refuse_cells([0], {0: _as_refusal(error)}, lambda _: place)

    def refuse_cells(
        self, codes: Any, refusals: Mapping[int, Refusal], place: Callable[[int], Place]
    ) -> None:
        """Add a fault for each cell whose code is among those of the `refusals`."""

        def describe(at: int) -> Described:
            return refusals[codes[at]].message, place(at), *refusals[codes[at]].cures

        for kind in dict.fromkeys(refusal.code for refusal in refusals.values()):
            alike = [code for code, refusal in refusals.items() if refusal.code == kind]
            self.faults.add_each(kind, np.flatnonzero(np.isin(codes, alike)), describe)

    def cells(self, column: Column | None, read: Callable[[str], Any]) -> list[Any]:
        """Parse a column, and give the value of each row. With no column, all are None."""
        if column is None:
            return [None] * len(self)
        return list(map(self.parse(column, read).__getitem__, column.codes.tolist()))

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            found.setdefault(names.squeezed(column.name or column.label), []).append(column)
        return found

    def find(self, usual_names: Iterable[str]) -> Column | None:
        """Find the free column with the first of these names that any has."""
        for name in usual_names:
            found = [c for c in self._by_name.get(names.squeezed(name), ()) if self._is_free(c)]
            if len(found) > 1:
                raise self.twice(found[1])
            if found:
                return found[0]
        return None

    def twice(self, column: Column) -> Invalid:
        """Make the error for a column whose name another has too."""
        return self.refuse("duplicate_column", "Two columns have this name. Rename one.", column)

    def take(self, usual_names: Iterable[str], chosen: str | None = None) -> Column | None:
        """Find a column and count it as read. The caller's `chosen` name comes first."""
        column = self.named(chosen)[0] if chosen else self.find(usual_names)
        self.mark_read([column] if column else [])
        return column

    def require(self, usual_names: Sequence[str], why: str, *cures: Cure) -> Column:
        """Take a column, or refuse the file and say `why` it needs one."""
        if column := self.take(usual_names):
            return column
        raise self.missing(usual_names[0], why, *cures)

    def missing(self, name: str, why: str, *cures: Cure) -> Invalid:
        """Make the error for a column that the file lacks, which lists those that it has."""
        message = f"The file has no column {name[:200]!r}. Its columns are {self.listing()}. {why}"
        return self.refuse("missing_column", message.rstrip(), name[:200], *cures)

    def named(self, name: str) -> list[Column]:
        """Find the columns of a name that the caller gave, or refuse the file."""
        alike = self._by_name.get(names.squeezed(name), [])
        if not alike:
            raise self.missing(name, "Check the name that you gave.")
        return [column for column in alike if column.name == name] or alike

    def listed(self, given: Iterable[str]) -> list[str]:
        """Split names from a query at commas, except for those within a column's name."""
        return [
            name.strip()
            for text in given
            for name in ([text] if names.squeezed(text) in self._by_name else text.split(","))
            if name.strip()
        ]

    def all_named(self, given: Iterable[str], spared: names.Knows = lambda _: False) -> set[Column]:
        """Find the columns of a list in the query. * is any text in a name that is not `spared`."""
        found: set[Column] = set()
        for name in self.listed(given):
            pattern = re.sub(r"[?\[]", r"[\g<0>]", name.casefold())
            among = (
                self.columns if "*" in name and names.squeezed(name) not in self._by_name else ()
            )
            matching = [c for c in among if fnmatchcase(c.label.casefold(), pattern)]
            found.update([c for c in matching if not spared(c.name)] or self.named(name))
        return found

    def mark_read(self, columns: Iterable[Column]) -> None:
        """Count columns as read, so that they are neither free nor reported as ignored."""
        self._read.update(columns)

    def ignore(self, columns: Iterable[Column]) -> None:
        """Leave columns unread, so that they are no longer free."""
        self._set_aside.update(columns)

    def _is_free(self, column: Column) -> bool:
        return column not in self._read and column not in self._set_aside

    @property
    def free(self) -> list[Column]:
        """The columns that are neither read nor ignored so far."""
        return list(filter(self._is_free, self.columns))

    def report(self) -> FileReport:
        """Say how the file was read, and what was left out."""
        return FileReport(
            encoding=self.encoding,
            ignored_columns=[column.label for column in self.columns if column not in self._read],
            skipped_rows=sorted(self._skipped, key=lambda each: each.row)[:_SKIPPED_LISTED],
        )

    def listing(self) -> str:
        """List the first columns' names, for a message."""
        shown = ", ".join(repr(column.label[:40]) for column in self.columns[:12])
        return shown + (" and more" if len(self.columns) > 12 else "")

    def index(self) -> Column | None:
        """Find the unnamed first column, in which R and pandas write rows' names or numbers."""
        first = self.columns[0]
        return first if not first.name and self._is_free(first) else None


def _as_refusal(error: ValueError) -> Refusal:
    """Turn whatever a reader of cells raised, pydantic included, into a refusal."""
    if isinstance(error, ValidationError):
        return Refusal(invalid_json(error).detail)
    return error if isinstance(error, Refusal) else Refusal(str(error))


def grouped(columns: Sequence[tuple[NDArray[Any], int]]) -> tuple[Codes, NDArray[np.int64]]:
    """Number the different combinations of codes, each column given with how many it has.

    Returns each row's group, counted in order of appearance, and each group's first row.
    """
    group: Any = None
    for codes, size in columns:
        keys = codes if group is None else group.astype(np.int64) * size + codes
        group = pa.array(keys).dictionary_encode().indices.to_numpy()
    groups = np.arange(group.max(initial=-1) + 1, dtype=np.int32)
    return group, np.maximum.accumulate(group).searchsorted(groups)
