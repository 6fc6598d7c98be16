"""Files with a row per record and a column per item."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.records.files import entries, usual_names
from ogive.service.domain.records.files.cell_codes import NOT_GIVEN, Cell, Codes
from ogive.service.domain.records.files.options import RecordFileOptions
from ogive.service.domain.records.submission import Coded, Submission
from ogive.service.kit.errors import Invalid, Place
from ogive.service.kit.files import names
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


def claim_items(
    table: Table, catalogue: Catalogue, options: RecordFileOptions
) -> dict[str, Column]:
    """The columns of the bank's items. They come first, so an item may be called `student`."""
    find, columns = item_finder(catalogue.slots), dict[str, Column]()
    is_named = names.knowing(options.named_columns)
    for column in table.free:
        item_id = find(column.name)
        if item_id and not is_named(column.name):
            if columns.setdefault(item_id, column) is not column:
                message = f"{item_id!r} has two columns. Keep one."
                table.faults.add("duplicate_item", message, table.place(None, column))
            table.mark_read([column])
    if len(columns) == 1 and _lists_items(next(iter(columns.values())), catalogue):
        raise table.refuse("missing_column", f"No row names the columns. {_IF_LONG}", "item_id")
    return columns


def _lists_items(column: Column, catalogue: Catalogue) -> bool:
    """Under a header with no known name, a long file's first response passes for the header."""
    return sum(text in catalogue.slots and not text.isdigit() for text in column.values) > 1


@dataclass
class WideFile:
    table: Table
    items: dict[str, Column]
    counts: dict[str, Column]  # by item

    @classmethod
    def of(
        cls, table: Table, items: dict[str, Column], options: RecordFileOptions, add_items: bool
    ) -> "WideFile":
        """Every column that is left must be a scheduled count, a new item, or say nothing."""
        empty_says_nothing = Codes(options).is_blank("")  # with ?omitted= it is a wrong answer
        new = [column.name for column in table.free if add_items and column.name]
        counts = _claim_counts(table, [*items, *new], options.scheduled_column)
        for column in table.free:
            if add_items and fits(Id, column.name) and column.name not in items:
                items[column.name] = column
                table.mark_read([column])
            elif column.name in items:
                raise table.twice(column)
            elif not (column.is_empty and len(table) and empty_says_nothing):
                message = (
                    "The bank has no such item. Check the spelling, or pass ?ignore=, ?attributes= "
                    "or ?id_columns= with the column's name, or ?add_items=true."
                )
                message += "" if items else f" {_IF_LONG}"
                table.faults.add("unknown_column", message, table.place(None, column))
        if not items:
            table.faults.raise_any()
            raise table.missing("item_id", "Give each item a column, or each response a row.")
        return cls(table, items, counts)

    def submission(self, catalogue: Catalogue, codes: Codes) -> Submission:
        table = self.table
        rows, cell_codes, scheduled = [], [], []
        found: list[Cell] = []
        for item_id, column in self.items.items():
            keys = catalogue.answer_keys[catalogue.slots[item_id]]
            # Cells that are not given go first, as they are most of a sparse file.
            given = np.flatnonzero(column.map(lambda text: not codes.is_blank(text), bool))
            rows.append(given.astype(np.int32))
            cell_codes.append(column.codes[given] + len(found))
            times = np.bincount(column.codes[given], minlength=len(column.values)).tolist()
            found += [Cell(keys, *pair) for pair in zip(column.values, times, strict=True)]
            if count := self.counts.get(item_id):
                scheduled.append(entries.scheduled(count, codes)[given])
            else:
                scheduled.append(np.zeros(len(given), np.uint8))
        row = np.concatenate(rows)
        item = np.arange(len(rows), dtype=np.int32).repeat(list(map(len, rows)))
        item_ids = list(self.items)

        def place(entry: int, field: str = "correct") -> Place:
            item_id = item_ids[item[entry]]
            if field == "scheduled_options":
                return table.place(row[entry], self.counts.get(item_id) or f"{item_id}_{field}")
            return table.place(row[entry], self.items[item_id])

        cell = Coded(np.concatenate(cell_codes), [cell.text for cell in found])
        meant = entries.outcomes(cell, codes.either(found), table.faults, place)
        counts = np.concatenate(scheduled)
        if not (kept := meant.outcome != NOT_GIVEN).all():
            row, item, counts = row[kept], item[kept], counts[kept]
        answer = meant.answer and meant.answer.take(kept)
        return Submission(
            len(table),
            row,
            Coded(item, item_ids),
            counts,
            meant.outcome[kept].view(np.uint8),
            place,
            answer,
        )


def _claim_counts(table: Table, item_ids: list[str], pattern: str | None) -> dict[str, Column]:
    if pattern and "{item}" not in pattern:
        message = "For a wide file, give a pattern such as {item}_count."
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
