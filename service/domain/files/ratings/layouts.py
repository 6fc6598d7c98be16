"""Finding each judge's cells, whether judges have a row, a column, or a row for each rating."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from ogive.service.domain.files.ratings.schemas import RatingFileOptions
from ogive.service.domain.files.responses.usual_names import ITEM
from ogive.service.kit.errors import Cure, Invalid, Place
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.table import Column, Table

FindItem = Callable[[str], str | None]

_PEOPLE = ("judge", "rater", "panelist", "panellist", "sme", "expert", "reviewer", "member")
JUDGE = (*_PEOPLE, *(f"{who}_{what}" for what in ("id", "name") for who in _PEOPLE))
_RATING = ("rating", "angoff", "estimate", "probability", "percent", "points", "score", "value")
# As `names.loose` has them. A fact's word must be the whole name, since a judge can be Ann Marks.
_STATISTIC = re.compile(
    r"(.*[_(])?(means?|averages?|avg|medians?|sd|stdev|std|deviation|variance|sums?|totals?"
    r"|cut|cutscore|passing|consensus|overall|p_?values?|difficulty|facility|comments?|notes?)"
    r"([_()].*)?"
)
_FACT = re.compile(
    r"((item|question|answer|max|maximum)_?)?(points|marks|score|weight|key|domain|objective|topic"
    r"|section|text|stem|type|number|no|#|order|position|(min|max)(imum)?|range|mode|count|se)"
)
_SKIP_THEIRS = Cure("skip_rows", None, "to name rows that are no judge's")


class Cell(NamedTuple):
    text: str  # a rating as it was typed
    place: Place


@dataclass(eq=False)
class Line:
    """A row or a column that may be a judge's."""

    name: str
    place: Place
    leaving_out: Cure
    round: str = ""
    cells: dict[str, Cell] = field(default_factory=dict)  # by item id
    rows: list[int] = field(default_factory=list)  # the table's, if the line is not a column
    column: Column | None = None


def is_aside(name: str) -> bool:
    """Tell whether a heading names a statistic or a fact about items, such as "Panel mean"."""
    return any(kind.fullmatch(names.loose(name)) for kind in (_STATISTIC, _FACT))


def has_numbers(texts: Iterable[str]) -> bool:
    """Tell whether any cell starts as a number does, though it may be mistyped."""
    return any(re.match(r"[-+.,]?\d", text) for text in texts)


def lines(table: Table, find: FindItem, options: RatingFileOptions) -> list[Line]:
    """Tell the table's layout from where the bank's items are named, and read its lines."""
    across = {column: item_id for column in table.free if (item_id := find(column.name))}
    listing = table.find(ITEM)
    if not (listing and any(map(find, listing.values))):
        found = {column: sum(map(bool, map(find, column.values))) for column in table.free}
        # Where items are numbered, any column of percentages holds the ids of some.
        fitting = [c for c in found if found[c] and (c not in across or c is table.columns[0])]
        listing = max(fitting, key=found.__getitem__, default=None)
    judge, layout = table.find(JUDGE), options.judges_in
    if listing and judge and not across and listing is not judge:
        return _in_columns(table, find, listing, judge)
    if layout is None and across and listing and not judge and not table.find(ITEM):
        message = "Both the header and this column name items, so either could be the judges."
        cures = (Cure("judges_in", each, f"if they are in {each}") for each in ("rows", "columns"))
        raise table.refuse("ambiguous_layout", message, listing, *cures)
    if across and (layout == "rows" if layout else judge or not listing):
        return _in_rows(table, across, judge or table.find(["name", "id"]))
    if listing:
        return _in_columns(table, find, listing, None)
    raise table.missing("item_id", "Neither they nor any column's cells are the bank's items.")


def _in_rows(table: Table, items: dict[Column, str], judge: Column | None) -> list[Line]:
    table.mark_read(items)
    rounds = table.take(["round"])
    first_item = min(column.position for column in items)
    judge = judge or next((column for column in table.free if column.position < first_item), None)
    if judge is None:
        raise table.missing("judge", "Add a first column with a name or a code for each judge.")
    table.mark_read([judge])
    for column in table.free:
        if has_numbers(column.values) and not (is_aside(column.name) or column is table.index()):
            table.refuse(*_unknown(column.label), column, column.ignoring())
    if len(set(items.values())) < len(items):
        ids = list(items.values())
        raise table.twice(next(c for at, c in enumerate(items) if ids[at] in ids[:at]))
    return [
        Line(
            judge.at(row),
            table.place(row, judge),
            table.skipping(row, "if the row is not a judge's"),
            rounds.at(row) if rounds else "",
            {item_id: _cell(table, row, column) for column, item_id in items.items()},
            [row],
        )
        for row in range(len(table))
    ]


def _in_columns(table: Table, find: FindItem, items: Column, judge: Column | None) -> list[Line]:
    """Read a column for each judge, or else one column of ratings beside one of judges."""
    table.mark_read(filter(None, [items, judge]))
    rounds = table.take(["round"])
    rated = [table.require(_RATING, "It holds each rating.")] if judge else table.free
    rows = _item_rows(table, find, items, rated)
    found: dict[tuple[Column, str, str], Line] = {}
    for column, row in product((c for c in rated if c.name or not c.counts_rows), rows):
        if judge:
            new = Line(judge.at(row), table.place(row, judge), _SKIP_THEIRS)
        else:
            unread = column.ignoring("if the column is not a judge's")
            new = Line(column.name, table.place(None, column), unread, column=column)
        new.round = rounds.at(row) if rounds else ""
        line = found.setdefault((column, names.loose(new.name), new.round), new)
        if rows[row] in line.cells:
            message = f"{rows[row]!r} is rated twice. Keep one row, or give each judge and round."
            raise Invalid.at(table.place(row, items), "duplicate_item", message)
        line.rows += [row] if judge else []
        line.cells[rows[row]] = _cell(table, row, column)
    return list(found.values())


def _item_rows(table: Table, find: FindItem, items: Column, rated: list[Column]) -> dict[int, str]:
    """Skip the rows of headings and statistics, and return the item of each other row."""

    def is_other(row: int) -> bool:
        has_ratings = has_numbers(column.at(row) for column in rated)
        label = items.at(row) or next(c.at(row) for c in table.columns if c.at(row))
        return not find(items.at(row)) and (is_aside(label) or not has_ratings)

    table.skip(np.array([is_other(row) for row in range(len(table))], bool), "It is no item's.")
    found = {row: find(items.at(row)) for row in range(len(table))}
    for row in (row for row, item_id in found.items() if not item_id):
        cure = table.skipping(row, "if the row is not an item's")
        table.faults.add(*_unknown(items.at(row)), table.place(row, items), cure)
    return {row: item_id for row, item_id in found.items() if item_id}


def _cell(table: Table, row: int, column: Column) -> Cell:
    text = column.at(row)
    return Cell("" if cells.is_missing(text) else text, table.place(row, column))


def _unknown(name: str) -> tuple[str, str]:
    return "unknown_item", f"There are ratings here, but the bank has no item {name[:200]!r}."
