"""Rows of a table that are not examinees: keys, points, averages and further headers."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.service.domain.files.items.keys_across import KEY_LABEL
from ogive.service.domain.files.responses import usual_names
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.record_columns import RecordColumns
from ogive.service.kit.errors import Cure, Described
from ogive.service.kit.files.options import among
from ogive.service.kit.files.table import Column, Table

_POINTS = (
    r"(max(imum|\.)?|possible)([ _]?(points|score|marks?))?|points([ _]possible)?|weights?|out of"
)
_AVERAGE = r"((overall|group|class|item|question) )?averages?"
_SUMMARY = r"mean|median|totals?|sum|(%|percent) correct|p[ -]?values?|std\.? ?dev\w*"
_IMPORT_ID = r'\{"ImportId".*'  # Qualtrics

_GAP = "[ _.:-]*"
_MOST_COLUMNS = 20  # to look for labels in

KeyRow = tuple[int, dict[Column, str]]  # its number, and its cells


def take_key_row(table: Table, row: int) -> KeyRow:
    """Remove the row of keys from the table, and return it."""
    found = int(table.row_numbers[row]), {column: column.at(row) for column in table.columns}
    table.skip(np.arange(len(table)) == row, "It holds the keys.")
    return found


def refuse_repeated_header(
    table: Table, columns: Sequence[Column], options: RecordFileOptions
) -> None:
    """Refuse each row of a long file that repeats the header, as where two files were joined."""
    first, *others = (column for column in columns if column.name)
    if (again := first.matches(_loosely(first.name))).any():
        for column in others:
            again &= column.holds([column.name])
        _doubt(table, again & ~among(options.keep_rows, table.row_numbers), first, "another header")


def set_aside_labelled(
    table: Table, records: RecordColumns, items: Collection[Column], options: RecordFileOptions
) -> KeyRow | None:
    """Skip a wide file's rows of averages, and ask about others that are labelled as no examinee.

    It returns any row that seems to hold keys, so that one reply can list the other faults too.
    """
    own = list(dict.fromkeys(filter(None, [*records.ids[:1], records.examinee])))
    described = {*own, *items, *records.attributes.values()}
    others = [column for column in table.columns if column not in described][:_MOST_COLUMNS]
    if not (own or others):
        return None
    place = (own or others)[0]
    ids = [place.name, *(name for name in usual_names.ALL if name.endswith("id"))]
    header = "|".join([_IMPORT_ID, *map(_loosely, ids)])
    any_label = "|".join([header, _AVERAGE, _POINTS, _SUMMARY, KEY_LABEL])
    if not any(column.matches(any_label).any() for column in (*own, *others)):
        return None

    def labelled(pattern: str, edge: int) -> NDArray[np.bool_]:
        """Find rows with a label. Outside the ids, it counts only at an edge or with no id."""
        counts = np.arange(len(table)) == edge % max(len(table), 1)
        counts |= bool(own) and own[0].codes == own[0].blank
        found: Any = np.zeros(len(table), bool)
        for column in (*own, *others):
            matches = column.matches(pattern)
            found |= matches if column in own else matches & counts & (matches.sum() <= 2)
        return np.asarray(found & ~among(options.keep_rows, table.row_numbers))

    is_average = labelled(_AVERAGE, -1)
    if own:  # "average" beside an id could be what an examinee was rated
        is_average &= own[0].matches(f"{_AVERAGE}|")
    table.skip(is_average, "It holds averages.")
    headers = labelled(header, 0)
    if len(table) > 1 and place.at(1).startswith('{"ImportId"'):  # under the questions' texts
        headers[:2] = ~among(options.keep_rows, table.row_numbers[:2])
    _doubt(table, headers, place, "another header")
    _doubt(table, labelled(_POINTS, 0), place, "the items' points")
    _doubt(table, labelled(_SUMMARY, -1), place, "a summary")
    keys = labelled(KEY_LABEL, 0)
    if keys.sum() != 1 or options.key_row or all(c.at(int(keys.argmax())) == "1" for c in items):
        _doubt(table, keys, place, "keys")
        return None
    row = int(keys.argmax())
    table.faults.advise(cure := Cure("key_row", str(table.row_numbers[row]), "if that is so"))
    message = "This row seems to hold the keys."
    table.faults.add("ambiguous_row", message, table.place(row, place), cure, _keeping(table, row))
    return take_key_row(table, row)


def _loosely(name: str) -> str:
    """A pattern for the name, in any spacing."""
    letters = (c if c.isalnum() else "." for c in re.sub(_GAP, "", name[:100]) or "id")
    return _GAP.join(letters)


def _keeping(table: Table, row: int) -> Cure:
    return Cure("keep_rows", str(table.row_numbers[row]), "if it is an examinee")


def _doubt(table: Table, rows: NDArray[np.bool_], column: Column, what: str) -> None:
    def describe(row: int) -> Described:
        table.faults.advise(cure := table.skipping(row, "if that is so"))
        return (
            f"This row seems to hold {what}.",
            table.place(row, column),
            cure,
            _keeping(table, row),
        )

    table.faults.add_each("ambiguous_row", np.flatnonzero(rows), describe)
    table.skip(rows, f"It seems to hold {what}.")
