"""Finding each judge's cells, whether judges have a row, a column, or a row for each rating."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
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
EXTREMES = {"min", "max"}  # either alone may be a judge's name
_RATING = ("rating", "angoff", "estimate", "probability", "percent", "points", "score", "value")
# As `names.loose` has them. A fact's word must be the whole name, since a judge can be Ann Marks.
_STATISTIC = re.compile(
    r"(.*[_(])?(means?|averages?|avg|medians?|sd|stdev|std|deviation|variance|sums?|totals?"
    r"|cut|cutscore|passing|consensus|overall|p_?values?|difficulty|facility|comments?|notes?)"
    r"([_()].*)?"
)
_FACT = re.compile(
    r"((item|question|answer|max|maximum)_?)?(points|marks|score|weight|key|domain|objective|topic"
    r"|section|text|stem|type|number|no|#|order|position|minimum|maximum|range|mode|count|se)"
)
_SKIP_THEIRS = Cure("skip_rows", None, "to name rows that are no judge's")


class Cell(NamedTuple):
    """One rating as it was typed."""

    text: str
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
        return _long(table, find, listing, judge)
    if layout is None and across and listing and not judge and not table.find(ITEM):
        message = "Both the header and this column name items, so either could be the judges."
        cures = (Cure("judges_in", each, f"if they are in {each}") for each in ("rows", "columns"))
        raise table.refuse("ambiguous_layout", message, listing, *cures)
    if across and (layout == "rows" if layout else judge or not listing):
        return _in_rows(table, across, judge or table.find(["name", "id"]))
    if listing:
        return _in_columns(table, find, listing)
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
        is_known = is_aside(column.name) or names.loose(column.name) in EXTREMES
        if has_numbers(column.values) and not (is_known or column is table.index()):
            table.faults.add(*_unknown(column.label), table.place(None, column), column.ignoring())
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


def _in_columns(table: Table, find: FindItem, items: Column) -> list[Line]:
    table.mark_read([items])
    rounds = table.take(["round"])
    rows = _item_rows(table, find, items, table.free)
    found: dict[tuple[Column, str], Line] = {}
    for column in table.free:
        if not column.name and column.counts_rows:
            continue
        leaving_out = column.ignoring("if the column is not a judge's")
        for row, item_id in rows.items():
            new = Line(column.name, table.place(None, column), leaving_out, column=column)
            new.round = rounds.at(row) if rounds else ""
            _add(table, found.setdefault((column, new.round), new), item_id, row, column, items)
    return list(found.values())


def _long(table: Table, find: FindItem, items: Column, judge: Column) -> list[Line]:
    table.mark_read([items, judge])
    rounds, rating = table.take(["round"]), table.require(_RATING, "It holds each rating.")
    found: dict[tuple[str, str], Line] = {}
    for row, item_id in _item_rows(table, find, items, [rating]).items():
        new = Line(judge.at(row), table.place(row, judge), _SKIP_THEIRS)
        new.round = rounds.at(row) if rounds else ""
        line = found.setdefault((names.loose(new.name), new.round), new)
        line.rows.append(row)
        _add(table, line, item_id, row, rating, items)
    return list(found.values())


def _item_rows(table: Table, find: FindItem, items: Column, rated: list[Column]) -> dict[int, str]:
    """Skip the rows of headings and statistics, and return the item of each other row."""

    def is_other(row: int) -> bool:
        has_ratings = has_numbers(column.at(row) for column in rated)
        label = items.at(row) or next(c.at(row) for c in table.columns if c.at(row))
        is_known = is_aside(label) or names.loose(label) in EXTREMES
        return not find(items.at(row)) and (is_known or not has_ratings)

    table.skip(np.array([is_other(row) for row in range(len(table))], bool), "It is no item's.")
    found = {row: find(items.at(row)) for row in range(len(table))}
    for row in (row for row, item_id in found.items() if not item_id):
        cure = table.skipping(row, "if the row is not an item's")
        table.faults.add(*_unknown(items.at(row)), table.place(row, items), cure)
    return {row: item_id for row, item_id in found.items() if item_id}


def _add(table: Table, line: Line, item_id: str, row: int, column: Column, items: Column) -> None:
    if item_id in line.cells:
        message = f"{item_id!r} is rated twice. Keep one row, or give each its judge and round."
        raise Invalid.at(table.place(row, items), "duplicate_item", message)
    line.cells[item_id] = _cell(table, row, column)


def _cell(table: Table, row: int, column: Column) -> Cell:
    text = column.at(row)
    return Cell("" if cells.is_missing(text) else text, table.place(row, column))


def _unknown(name: str) -> tuple[str, str]:
    return "unknown_item", f"There are ratings here, but the bank has no item {name[:200]!r}."
