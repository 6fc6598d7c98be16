"""Which columns of a wide file are items, and what to say of those that cannot be."""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

import numpy as np

from ogive.engine.points import MAX_SCORE
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.files.items.keys_across import KEY_LABEL
from ogive.service.domain.files.responses import layouts, usual_names
from ogive.service.domain.files.responses.cell_codes import NOT_GIVEN, Codebook
from ogive.service.domain.files.responses.layouts import Heading, Layout
from ogive.service.kit.errors import LISTED_PER_KIND, Cure, Invalid
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.schema import AttributeName, Id, fits

_COUNT_PATTERNS = [
    pattern
    for name in usual_names.SCHEDULED
    for pattern in (f"{{item}}_{name}", f"{name}_{{item}}")
]
_AS_LONG = Cure("item_column", None, "to name the items' column, if each row is a response")
_ADD = Cure("add_items", "true", "if it is a new item")


def item_finder(item_ids: Iterable[str]) -> Callable[[str], str | None]:
    """Make a function that finds the item which a header names, exactly or else loosely."""
    exact = set(item_ids)
    alike: dict[str, str | None] = {}
    for item_id in exact:
        alike[names.loose(item_id)] = None if names.loose(item_id) in alike else item_id
    alike[""] = None
    return lambda name: name if name in exact else alike.get(names.loose(name))


def claim_items(table: Table, catalogue: Catalogue, layout: Layout) -> dict[str, Column]:
    """Take the columns of the bank's items. They come first, so an item may be called `student`."""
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
        message = "The file's header row could not be found."
        raise table.refuse("missing_column", message, "item_id", _AS_LONG)
    return columns


def _heading(column: Column, layout: Layout) -> str:
    return layout.headings.get(column, Heading(column.name * layout.has_other_items)).item


def _lists_items(column: Column, catalogue: Catalogue) -> bool:
    """Tell whether a column's cells name items, as when a long file's header was missed."""
    return sum(text in catalogue.slots and not text.isdigit() for text in column.values) > 1


def refuse_no_header(table: Table) -> None:
    """Refuse a table whose first row looks like responses.

    Names differ from each other, and from the cells below them.
    """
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
    """Take the columns of DOMC counts, such as q1_scheduled, and return them by item."""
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


class UnknownColumns:
    """The columns that name nothing known. Each must be a new item, or say nothing."""

    def __init__(self, table: Table, layout: Layout, codebook: Codebook, has_ids: bool) -> None:
        self.table, self.layout, self.codebook, self.has_ids = table, layout, codebook, has_ids
        self.columns = [c for c in table.free if layout.has_other_items or c in layout.headings]

    def claim_as_items(self, items: dict[str, Column], keys: dict[Column, str] | None) -> None:
        """Add to `items` each column that holds responses, and refuse the others.

        `keys` has the cells of the row of keys, if there is one.
        """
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
                "The columns seem to hold chosen answers. Send the items with their keys first."
            )
            cure = Cure("key_row", None, "if a row of this file has the keys")
            raise self.table.refuse("no_answer_keys", message, others[0], cure)
        for column in unfit:
            why = (
                "This column does not hold responses, so it cannot be added as an item."
                if fits(Id, named[column])
                else "This column's name is not a valid item id."
            )
            self._refuse(column, why, "ignore")

    def refuse_all(self, items: dict[str, Column], catalogue: Catalogue) -> None:
        """Add a fault for each column, with the cures that could fit it."""
        self._refuse_several_columns_per_item(self.columns)
        absent = [item_id for item_id in catalogue.slots if item_id not in items]
        why, as_long = "The bank has no such item.", [] if items else [_AS_LONG]
        for at, column in enumerate(self.columns):
            name, is_listed = _heading(column, self.layout), at < LISTED_PER_KIND
            if is_listed and (alike := get_close_matches(name[:200], absent[:2000], 1, 0.75)):
                self._refuse(column, f"{why} Is it {alike[0]!r}?", None)
            elif fits(Id, name) and (not is_listed or self._holds_scores(column)):
                likely = "add_items" if len(self.columns) > len(items) else "ignore"
                self._refuse(column, why, likely, _ADD, *as_long)
            else:
                self._refuse(column, why, "ignore", *as_long)

    def _refuse_several_columns_per_item(self, unfit: Sequence[Column]) -> None:
        is_open = unfit and not self.layout.options.item_columns
        if is_open and (pattern := layouts.likely_pattern(self.table.columns)):
            self.table.faults.advise(cure := Cure("item_columns", pattern, "to read only those"))
            message = f"Each item seems to have several columns, with its score in {pattern}."
            raise self.table.refuse("ambiguous_column", message, unfit[0], cure)

    def _refuse(self, column: Column, why: str, likely: str | None, *first: Cure) -> None:
        """Add a fault for a column, with its cures. `likely` is the option of the one to advise."""
        table, label = self.table, column.label
        # With ?omitted= an empty cell is a wrong answer.
        if column.is_empty and len(table) and self.codebook.score("") == NOT_GIVEN:
            return
        cures = [*first, column.ignoring()]
        if fits(AttributeName, column.name) and table.named(label)[0] is column:
            cures.append(Cure("attributes", label, "if it describes the record"))
        if not self.has_ids and self._could_be_ids(column):
            cures.insert(len(first), Cure("id_columns", label, "if it names the records"))
            likely, self.has_ids = "id_columns", True
        table.faults.add("unknown_column", why, table.place(None, column), *cures)
        if likely:
            table.faults.advise(next(cure for cure in cures if cure.option == likely))

    def _holds_responses(self, column: Column, keys: dict[Column, str] | None) -> bool:
        """Tell whether a column is an item's. The key row's own label and total are not keys."""
        if keys is None:
            return self._holds_scores(column)
        is_label = re.fullmatch(KEY_LABEL, keys[column], re.IGNORECASE)
        return not (is_label or names.squeezed(column.name) in usual_names.TOTAL)

    def _could_be_ids(self, column: Column) -> bool:
        return len(column.texts) >= len(self.table) > 1 and not self._holds_scores(column)

    def _holds_scores(self, column: Column) -> bool:
        """Tell whether a column holds scores, or small numbers best refused cell by cell."""
        are_points = self.codebook.options.cells == "points"
        if are_points and names.squeezed(column.name) in usual_names.TOTAL:
            return False
        if len(column.texts) > MAX_SCORE + 20 or len(column.texts) >= len(self.table) > 10:
            return False
        most = MAX_SCORE if are_points else 9

        def weight(text: str) -> int:
            if self.codebook.absence(text) is not None:
                return 0
            number = cells.number(text)
            return (
                1
                if isinstance(self.codebook.score(text), int)
                or (number is not None and abs(number) <= most)
                else -1
            )

        weights = np.array(list(map(weight, column.values)))
        return bool(weights.min(initial=0) >= 0 or weights.take(column.codes).sum() >= 0)
