"""Which columns of a wide file are items, and what to say of those that cannot be."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

import numpy as np

from ogive.engine.points import MAX_SCORE
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.files.items import keys_across
from ogive.service.domain.files.responses import bookkeeping, layouts, usual_names
from ogive.service.domain.files.responses.cell_codes import KEY_ROW, NOT_GIVEN, Codebook
from ogive.service.domain.files.responses.layouts import Layout
from ogive.service.kit.errors import LISTED_PER_KIND, Cure, Invalid
from ogive.service.kit.files import names
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.schema import AttributeName, Id, fits

_COUNT_PATTERNS = [p for n in usual_names.SCHEDULED for p in (f"{{item}}_{n}", f"{n}_{{item}}")]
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
        item_id = find(layout.heading(column).item)
        if item_id and not is_named(column.name):
            if columns.setdefault(item_id, column) is not column:
                message = f"The item {item_id!r} has two columns. Remove one of them."
                table.refuse("duplicate_item", message, column)
            table.mark_read([column])
    # If the only item's cells name other items, it is a long file whose header was missed.
    texts = next(iter(columns.values())).values if len(columns) == 1 else ()
    if sum(text in catalogue.slots and not text.isdigit() for text in texts) > 1:
        message = "The file's header row could not be found."
        raise table.refuse("missing_column", message, "item_id", _AS_LONG)
    return columns


def claim_counts(table: Table, item_ids: list[str], pattern: str | None) -> dict[str, Column]:
    """Take the columns of DOMC counts, such as q1_scheduled, and return them by item."""
    if pattern and "{item}" not in pattern:
        message = "In a file with a column per item, give a pattern such as {item}_count."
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
        self.columns = layout.candidates(table)
        if layout.headings and not (has_ids or layout.has_other_items or layout.options.id_prefix):
            items = tuple(layout.heading(column).item for column in layout.headings)
            others = (c for c in table.free if not (c.name.startswith(items) or c in self.columns))
            unread = (column for column in others if not layouts.holds_times(column))
            if column := next(filter(self._could_be_ids, unread), None):
                self._refuse(column, "The records have no ids, and this column is unread.", None)

    def claim_as_items(self, items: dict[str, Column], keys: dict[Column, str] | None) -> None:
        """Add to `items` each column that holds responses, and ask about the others.

        `keys` has the cells of the row of keys, if there is one.
        """
        named = {column: self.layout.heading(column).item for column in self.columns}
        scored = (c for c in named if keys or c in self.layout.headings or self._holds_scores(c))
        fit = {column: named[column] for column in scored if fits(Id, named[column])}
        unfit = [column for column in named if column not in fit]
        kept = {*self.table.all_named(self.layout.options.keep_columns), *items.values()}
        every = fit | {column: name for name, column in items.items()}
        doubts = bookkeeping.doubts(every, self.layout.headings)
        doubts = keys_across.doubts({c: keys[c] for c in every}) if keys else doubts
        for column, name in fit.items():
            if column in doubts and column not in kept:
                keep = Cure("keep_columns", column.label, "if it is an item")
                self._refuse(column, *doubts[column], keep)
            elif items.setdefault(name, column) is not column:
                raise self.table.twice(column)
        self.table.mark_read(items.values())
        self._refuse_several_columns_per_item(unfit)
        others = [c for c in unfit if fits(Id, c.name) and not self._could_be_ids(c)]
        are_options = all(column.matches("[a-h]?").any() for column in others)
        if len(others) > len(items) and (are_options or not items or len(others) > 10):
            message = "These seem to be chosen answers. Upload the items first, with their keys."
            raise self.table.refuse("no_answer_keys", message, others[0], KEY_ROW)
        for column in unfit:
            why = "does not hold responses" if fits(Id, named[column]) else "has no valid item id"
            self._refuse(column, f"This column {why}, so it cannot be added as an item.", "ignore")

    def refuse_all(self, items: dict[str, Column], catalogue: Catalogue) -> None:
        """Add a fault for each column, with the cures that could fit it."""
        # With ?omitted= an empty cell is a wrong answer.
        if len(self.table) and self.codebook.score("") == NOT_GIVEN:
            self.columns = [column for column in self.columns if not column.is_empty]
        self._refuse_several_columns_per_item(self.columns)
        absent = [item_id for item_id in catalogue.slots if item_id not in items]
        can_add = self.layout.options.can_add
        why, as_long = "The bank has no such item.", [] if items else [_AS_LONG]
        for at, column in enumerate(self.columns):
            name, is_listed = self.layout.heading(column).item, at < LISTED_PER_KIND
            if is_listed and (alike := get_close_matches(name[:200], absent[:2000], 1, 0.75)):
                self._refuse(column, f"{why} Is it {alike[0]!r}?", None)
            elif can_add and fits(Id, name) and (not is_listed or self._holds_scores(column)):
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
        cures = [*first, column.ignoring()]
        if fits(AttributeName, column.name) and table.named(label)[0] is column:
            cures.append(Cure("attributes", label, "if it describes the record"))
        if self._could_be_ids(column):
            cures.insert(len(first), Cure("id_columns", label, "if it names the records"))
            likely, self.has_ids = "id_columns", True
        table.faults.add("unknown_column", why, table.place(None, column), *cures)
        if likely:
            table.faults.advise(next(cure for cure in cures if cure.option == likely))

    def _could_be_ids(self, column: Column) -> bool:
        is_distinct = not self.has_ids and len(column.texts) >= len(self.table) > 1
        return is_distinct and (column.counts_rows or not self._holds_scores(column))

    def _holds_scores(self, column: Column) -> bool:
        """Tell whether a column holds scores, or small numbers best refused cell by cell."""
        if len(column.texts) > MAX_SCORE + 20 or len(column.texts) >= len(self.table) > 10:
            return False
        most = MAX_SCORE if self.codebook.options.cells == "points" else 9
        is_score = [isinstance(self.codebook.score(text), int) for text in column.values]
        weights = np.where(np.array(is_score, bool) | (abs(column.numbers) <= most), 1, -1)
        weights *= np.array([self.codebook.absence(text) is None for text in column.values], bool)
        return bool(weights.min(initial=0) >= 0 or weights.take(column.codes).sum() >= 0)
