"""Which columns of a wide file are items, and what to say of those that cannot be."""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

import numpy as np

from ogive.engine.items import MAX_SCORE
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.files.items.keys_across import KEY_LABEL
from ogive.service.domain.files.responses import layouts, usual_names
from ogive.service.domain.files.responses.cell_codes import NOT_GIVEN, Codes
from ogive.service.domain.files.responses.layouts import Heading, Layout
from ogive.service.kit.errors import LISTED_PER_KIND, Invalid
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.advice import query
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.schema import Id, fits

_COUNT_PATTERNS = [
    pattern
    for name in usual_names.SCHEDULED
    for pattern in (f"{{item}}_{name}", f"{name}_{{item}}")
]
_IF_LONG = "If the file has a row per response, name the items' column with ?item_column=."


def item_finder(item_ids: Iterable[str]) -> Callable[[str], str | None]:
    """The item that a header names: exactly, or else the only one that it names loosely."""
    exact = set(item_ids)
    alike: dict[str, str | None] = {}
    for item_id in exact:
        alike[names.loose(item_id)] = None if names.loose(item_id) in alike else item_id
    alike[""] = None
    return lambda name: name if name in exact else alike.get(names.loose(name))


def claim_items(table: Table, catalogue: Catalogue, layout: Layout) -> dict[str, Column]:
    """The columns of the bank's items. They come first, so an item may be called `student`."""
    find, columns = item_finder(catalogue.slots), dict[str, Column]()
    is_named = names.knowing(layout.options.named_columns)
    for column in table.free:
        item_id = find(_heading(column, layout))
        if item_id and not is_named(column.name):
            if columns.setdefault(item_id, column) is not column:
                message = f"The item {item_id!r} has two columns. Remove one of them."
                table.faults.add("duplicate_item", message, table.place(None, column))
            table.mark_read([column])
    if len(columns) == 1 and _lists_items(next(iter(columns.values())), catalogue):
        raise table.refuse(
            "missing_column", f"The file's header row could not be found. {_IF_LONG}", "item_id"
        )
    return columns


def _heading(column: Column, layout: Layout) -> str:
    return layout.headings.get(column, Heading(column.name * layout.has_other_items)).item


def _lists_items(column: Column, catalogue: Catalogue) -> bool:
    """Under a header with no known name, a long file's first response passes for the header."""
    return sum(text in catalogue.slots and not text.isdigit() for text in column.values) > 1


def refuse_no_header(table: Table) -> None:
    """Names differ from each other, and from the cells below them."""
    named = [column for column in table.columns if column.name]
    like_cells = [c.name for c in named if len(c.name) == 1 or cells.is_missing(c.name)]
    is_numbering = (
        len(set(like_cells)) == len(like_cells) and "1" in like_cells and "2" in like_cells
    )
    repeats = len(set(like_cells)) < len(like_cells)
    found_below = sum(column.name in column.distinct for column in named[:50])
    if (
        2 * len(like_cells) >= len(named)
        and not is_numbering
        and (repeats or set(like_cells) == {"0", "1"} or (found_below > 1 and "0" in like_cells))
    ):
        message = "The file has no header row. Add one that names the id's column and each item."
        raise table.refuse("no_header", message, table.columns[0])


def claim_counts(table: Table, item_ids: list[str], pattern: str | None) -> dict[str, Column]:
    if pattern and "{item}" not in pattern:
        message = (
            "In a file with a column per item, scheduled_column must be a pattern such as "
            "{item}_count."
        )
        raise Invalid.at("query.scheduled_column", "invalid_pattern", message)
    owners = {
        names.loose(each.replace("{item}", item_id)): item_id
        for each in ([pattern] if pattern else _COUNT_PATTERNS)
        for item_id in (item_ids if table.free else ())
    }
    counts: dict[str, Column] = {}
    for column in table.free:
        item_id = owners.get(names.loose(column.name))
        if item_id and counts.setdefault(item_id, column) is not column:
            raise table.twice(column)
    table.mark_read(counts.values())
    return counts


class Leftovers:
    """The columns that name nothing known. Each must be a new item, or say nothing."""

    def __init__(self, table: Table, layout: Layout, codes: Codes, has_ids: bool) -> None:
        self.table, self.layout, self.codes, self.has_ids = table, layout, codes, has_ids
        self.columns = [c for c in table.free if layout.has_other_items or c in layout.headings]

    def claim_as_items(self, items: dict[str, Column], keys: dict[Column, str] | None) -> None:
        """`keys` has the cells of the row of keys, if there is one."""
        named = {column: _heading(column, self.layout) for column in self.columns}
        unfit = [
            column
            for column, name in named.items()
            if not fits(Id, name)
            or not (column in self.layout.headings or self._holds_responses(column, keys))
        ]
        for column in self.columns:
            if column not in unfit and items.setdefault(named[column], column) is not column:
                raise self.table.twice(column)
        self.table.mark_read(items.values())
        self._refuse_several_columns_per_item(unfit)
        others = [
            c for c in unfit if fits(Id, c.name) and (self.has_ids or not self._could_be_ids(c))
        ]
        are_options = all(column.matches("[a-h]?").any() for column in others)
        if len(others) > len(items) and (are_options or not items or len(others) > 10):
            message = (
                "The columns seem to hold chosen answers, which need keys. Send the items with "
                "their answer_keys first. If a row of this file has the keys, pass ?key_row=."
            )
            raise self.table.refuse("no_answer_keys", message, others[0])
        for column in unfit:
            is_named = fits(Id, named[column])
            why = (
                "This column does not hold responses, so it cannot be added as an item"
                if is_named
                else "This column's name is not a valid item id"
            )
            self._refuse(column, f"{why}.")

    def refuse_all(self, items: dict[str, Column], catalogue: Catalogue) -> None:
        self._refuse_several_columns_per_item(self.columns)
        absent = [item_id for item_id in catalogue.slots if item_id not in items]
        for at, column in enumerate(self.columns):
            name = _heading(column, self.layout)
            if alike := at < LISTED_PER_KIND and get_close_matches(
                name[:200], absent[:2000], 1, 0.75
            ):
                self._refuse(column, f"The bank has no such item. Is it {alike[0]!r}?", likely=None)
            elif fits(Id, name) and (at >= LISTED_PER_KIND or self._holds_scores(column)):
                why = "The bank has no such item. To add it, pass ?add_items=true."
                is_most = len(self.columns) > len(items)
                self._refuse(
                    column, why + f" {_IF_LONG}" * (not items), "add_items" if is_most else "ignore"
                )
            else:
                self._refuse(column, "The bank has no such item." + f" {_IF_LONG}" * (not items))

    def _refuse_several_columns_per_item(self, unfit: Sequence[Column]) -> None:
        if (
            unfit
            and not self.layout.options.item_columns
            and (pattern := layouts.likely_pattern(self.table.columns))
        ):
            message = "Each item seems to have several columns. Name those to read, as in " + query(
                item_columns=pattern
            )
            self.table.faults.advise("item_columns", pattern)
            raise self.table.refuse("ambiguous_column", message, unfit[0])

    def _refuse(self, column: Column, why: str, likely: str | None = "ignore") -> None:
        table, label = self.table, column.label
        # With ?omitted= an empty cell is a wrong answer.
        if column.is_empty and len(table) and self.codes.score("") == NOT_GIVEN:
            return
        cure = f"To leave the column out, pass {query(ignore=label)}. "
        cure += f"To keep it as an attribute, pass {query(attributes=label)}."
        if not self.has_ids and self._could_be_ids(column):
            cure = f"If the column names the records, pass {query(id_columns=label)}. {cure}"
            likely, self.has_ids = "id_columns", True
        table.faults.add("unknown_column", f"{why} {cure}", table.place(None, column))
        if likely:
            table.faults.advise(likely, "true" if likely == "add_items" else label)

    def _holds_responses(self, column: Column, keys: dict[Column, str] | None) -> bool:
        """The row of keys has its own name and total too, and those are no item's key."""
        if keys is None:
            return self._holds_scores(column)
        is_label = re.fullmatch(KEY_LABEL, keys[column], re.IGNORECASE)
        return not (is_label or names.squeezed(column.name) in usual_names.TOTAL)

    def _could_be_ids(self, column: Column) -> bool:
        return len(column.texts) >= len(self.table) > 1 and not self._holds_scores(column)

    def _holds_scores(self, column: Column) -> bool:
        """Or small numbers, which are better refused cell by cell."""
        are_points = self.codes.options.cells == "points"
        if are_points and names.squeezed(column.name) in usual_names.TOTAL:
            return False
        if len(column.texts) > MAX_SCORE + 20 or len(column.texts) >= len(self.table) > 10:
            return False
        most = MAX_SCORE if are_points else 9

        def weight(text: str) -> int:
            if self.codes.absence(text) is not None:
                return 0
            number = cells.number(text)
            return (
                1
                if isinstance(self.codes.score(text), int)
                or (number is not None and abs(number) <= most)
                else -1
            )

        weights = np.array(list(map(weight, column.values)))
        return bool(weights.min(initial=0) >= 0 or weights.take(column.codes).sum() >= 0)
