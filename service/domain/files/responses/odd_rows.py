"""Rows of a table that may be no examinees: keys, maxima, means and further headers."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ogive.service.domain.files.items.keys_across import KEY_LABEL
from ogive.service.domain.files.responses.cell_codes import Codebook
from ogive.service.domain.files.responses.layouts import Layout
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.record_columns import RecordColumns
from ogive.service.kit.errors import Cure
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.options import among
from ogive.service.kit.files.table import Column, Table

_EDGE = 8  # rows at each end of the table
_MOST_COLUMNS = 20  # to look for labels in
_MOST_SCORES = 200  # different cells of an item
_FEW = 5  # rows, among which full marks at an edge are no surprise
_RANDOM_ID = 8  # characters, from which an id of the usual length may lack digits by chance
# Where the ids are people's names, nothing but the word itself tells these rows from theirs.
_LIKE_A_NAME = re.compile(r"(?i)max(imum)?|totals?|mean|median|(\w+ )?average|points( \w+)?")

KeyRow = tuple[int, dict[Column, str]]  # its number, and its cells


def take_key_row(table: Table, number: int) -> KeyRow:
    """Remove the row of keys from the table, and return it."""
    keys = table.key_row(number)
    table.skip(table.row_numbers == number, "It holds the keys.")
    return number, keys


def ask_about_headers(table: Table, columns: Sequence[Column], options: RecordFileOptions) -> None:
    """Ask about each row that repeats these columns' names, as where two files were joined."""
    again = [c.matches("[ _.:-]*".join(filter(str.isalnum, c.name[:100]))) for c in columns]
    if all(names.squeezed(column.name) for column in columns):
        rows = np.flatnonzero(np.all(again, axis=0) & ~among(options.keep_rows, table.row_numbers))
        _doubt(table, dict.fromkeys(rows.tolist(), "another header"), columns[0])


def ask(
    table: Table, records: RecordColumns, items: list[Column], layout: Layout, is_first: bool
) -> KeyRow | None:
    """Ask about the rows at each end of a wide file that are unlike examinees'.

    It returns any row that seems to hold keys, so that one reply can list the other faults too.
    `is_first` says that the file adds items.
    """
    place = records.examinee or (records.ids or table.columns)[0]
    if records.ids:
        ask_about_headers(table, [place], layout.options)
    edges = _Edges(table, place if records.ids else None, items, layout, is_first)
    is_kept, found = among(layout.options.keep_rows, table.row_numbers), dict[int, str]()
    for rows in (range(len(table)), range(len(table))[::-1]):
        for row in rows[:_EDGE]:
            if is_kept[row] or not (what := edges.holds(row, row != rows[0])):
                break
            found[row] = what
    keys = [row for row, what in found.items() if what == "keys"]
    if len(keys) != 1 or layout.options.key_row:
        _doubt(table, found, place)
        return None
    number = int(table.row_numbers[keys[0]])
    key_row = number, table.key_row(number)
    _doubt(table, found, place, Cure("key_row", str(number), "if that is so"))
    return key_row


class _Edges:
    """Judges a row by its cells and by the shape of its id, so in any language."""

    def __init__(
        self, table: Table, ids: Column | None, items: list[Column], layout: Layout, is_first: bool
    ) -> None:
        self.table, self.is_first, self.states_maxima = table, is_first, bool(layout.headings)
        self.ids, self.codebook = ids, Codebook(layout.options)
        self.items = [column for column in items if len(column.texts) < _MOST_SCORES]
        scores = {column: np.array(list(map(self._score, column.values))) for column in self.items}
        self.scores = {column: own for column, own in scores.items() if not np.isnan(own).all()}
        self.others = [c for c in table.columns if c not in self.scores][:_MOST_COLUMNS]
        self.is_word = _shapes(ids) == 0 if ids else np.zeros(len(table), bool)
        # An id of words is a label where the ids of all the inner rows have digits.
        words, inner = np.flatnonzero(self.is_word), np.flatnonzero(~self.is_word)
        self.are_labels = 0 < len(words) <= 2 * _EDGE and 1 < len(inner) == np.ptp(inner) + 1
        if ids and self.are_labels and len(ids.at(words[0])) >= _RANDOM_ID:
            self.are_labels = len({len(ids.at(row)) for row in (*words, *inner[:_EDGE])}) > 1

    def _score(self, text: str) -> float:
        if self.codebook.absence(text) is None and (number := cells.number(text)) is not None:
            return number
        return score if (score := self.codebook.score(text)) in (0, 1) else np.nan

    def holds(self, row: int, is_inner: bool) -> str | None:
        """Say what a row seems to hold, or give None if it looks like an examinee's."""
        is_label = self.are_labels and self.is_word[row]
        is_label |= bool(self.ids and _LIKE_A_NAME.fullmatch(self.ids.at(row)))
        texts = {column.at(row) for column in self.items}
        if any(KEY_LABEL.fullmatch(column.at(row)) for column in self.others):
            return "the items' maxima or totals" if texts == {"1"} else "keys"
        stated = [c for c in self.scores if not np.isnan(self.scores[c][c.codes[row]])]
        if 2 * len(stated) > len(self.scores):
            if self._are_means(row, stated):
                return "the items' means"
            is_top = all(self.scores[c][c.codes[row]] >= np.nanmax(self.scores[c]) for c in stated)
            if is_top and (is_label or self._stands_apart(row, stated, is_inner)):
                return "the items' maxima or totals"
        elif 2 * len(self.scores) > len(self.items) and not stated:
            is_label |= all(len(text) > 3 and self.codebook.absence(text) is None for text in texts)
        are_keys = row < _EDGE and not self.scores and all(len(text) < 3 for text in texts)
        return ("keys" if are_keys else "no examinee's responses") if is_label else None

    def _are_means(self, row: int, columns: list[Column]) -> bool:
        """The means are of the rows on its longer side, with blanks left out or as 0."""
        rest = slice(row) if 2 * row >= len(self.table) else slice(row + 1, None)

        def is_mean(column: Column) -> bool:
            own, others = (self.scores[column][column.codes[at]] for at in (row, rest))
            counts = np.array([len(others), np.count_nonzero(~np.isnan(others))]).clip(1)
            return bool((abs(np.nansum(others) / counts - own) < 0.051).any())

        has_fraction = any(self.scores[c][c.codes[row]] % 1 for c in columns)
        return has_fraction and len(self.table) > 2 and all(map(is_mean, columns))

    def _stands_apart(self, row: int, columns: list[Column], is_inner: bool) -> bool:
        """Tell whether a row of full marks could be more than a good examinee's."""
        for shapes in map(_shapes, self.others if len(self.table) > 2 else ()):
            if np.ptp(rest := np.delete(shapes, row)) == 0 and rest[0] != shapes[row]:
                return True
        if self.states_maxima or len(self.table) < _FEW or (is_inner and not self.is_word[row]):
            return False
        has_points = any(np.nanmax(self.scores[column]) > 1 for column in columns)
        if self.is_word[row] or not (self.is_first or has_points) or len(self.table) < 2 * _FEW:
            return bool(self.is_word[row])
        return bool(np.all([c.codes == c.codes[row] for c in columns], axis=0).sum() == 1)


def _shapes(column: Column) -> NDArray[np.intp]:
    """Give 0 for each cell of words, 1 for one with a digit or an @, and 2 for an empty one."""
    return np.asarray(column.matches(r".*[\d@].*") + 2 * (column.codes == column.blank))


def _doubt(table: Table, found: dict[int, str], column: Column, *as_keys: Cure) -> None:
    for row, what in sorted(found.items()):
        cures = [as_keys[0] if as_keys and what == "keys" else table.skipping(row, "if that is so")]
        if column.at(row):
            cures.append(Cure("keep_rows", str(table.row_numbers[row]), "if it is an examinee"))
        table.faults.advise(cures[0])
        message = f"This row seems to hold {what}."
        table.faults.add("ambiguous_row", message, table.place(row, column), *cures)
    table.skip(np.isin(np.arange(len(table)), [*found]), "It seems to be no examinee's.")
