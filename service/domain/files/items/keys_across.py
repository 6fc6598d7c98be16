"""Keys laid across a row, under a header that names the items."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from ogive.service.domain.banks.schemas import Item, Marking
from ogive.service.domain.files.items.list_cells import read_keys
from ogive.service.kit.errors import Cure, Invalid, Place
from ogive.service.kit.files import names
from ogive.service.kit.files.table import Column, Table

Doubts = dict[Column, tuple[str, str | None]]  # why each may be no item, and the likely option

KEY_LABEL = re.compile(
    r"(?i)(\w+[ _-]|answer)?keys?|(correct.?)?answers?|correct|master|solutions?"
)
_LABELS = names.knowing(["form", "form_id", "id"])


def fits(table: Table) -> bool:
    """Tell whether a table with none of an item's usual columns is one row of keys.

    It refuses a table that has several such rows.
    """
    columns = [column for column in table.free if column.name and not _LABELS(column.name)]
    is_key = table.columns[0].matches(KEY_LABEL.pattern)
    are_short = all(column.matches(r".{0,3}|[A-H|,; ]+").all() for column in columns)
    if len(columns) < 2 or not len(table) or not (are_short or is_key.any()):
        return False
    if len(table) == 1 and (is_key.any() or not table.find(["id"])):
        return True
    row, first = int(is_key.argmax()), table.columns[0]
    message = "The items seem to be this file's columns, and not its rows."
    across = Cure("key_row", str(table.row_numbers[row]), "if this row holds their keys")
    down = Cure("item_column", first.label, "if each row is an item")
    table.faults.add("ambiguous_row", message, table.place(row, first), across, down)
    raise Invalid(table.faults.summary, table.faults)


def doubts(keys: dict[Column, str]) -> Doubts:
    """Say why some columns of a row of keys may be no items."""
    shapes = {column: _shape(key) for column, key in keys.items()}
    usual = max(counts := Counter(shapes.values()), key=counts.__getitem__, default="")
    loners, unnumbered = (find([c.name for c in keys]) for find in (names.loners, names.unnumbered))
    found: Doubts = {}
    for column, key in keys.items():
        if column.name in loners and (shapes[column] != usual or KEY_LABEL.fullmatch(key)):
            found[column] = f"This column's key would be {key!r}, unlike the others.", "ignore"
        elif column.name in unnumbered:
            found[column] = "This column is not named as the items are.", None
    return found


def _shape(keys: str) -> str:
    """Write the first of a cell's keys with `a` for each word and `0` for each number."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", keys.partition("|")[0]))


def read(
    table: Table, key_row: int | None, marking: Marking | None, kept: Collection[Column]
) -> tuple[list[Item], Callable[[int, str], Place]]:
    """Read an item from each column, with its keys. Also return where each was sent."""
    row = key_row or int(table.row_numbers[0])
    texts = table.key_row(row)
    table.ignore(c for c in table.columns[:3] if KEY_LABEL.fullmatch(texts[c]))
    columns = [c for c in table.free if c.name and texts[c] and not _LABELS(c.name)]
    for column, (why, _) in doubts({column: texts[column] for column in columns}).items():
        if column not in kept:
            cures = column.ignoring(), Cure("keep_columns", column.label, "if it is an item")
            table.refuse("unknown_column", why, column, *cures)
    table.mark_read(columns)
    items, stated = [], {"marking": marking} if marking else {}
    for column in columns:
        try:
            keys = read_keys(texts[column], marking)
            keyed = {"answer_keys": keys, **stated} if keys else {}
            items.append(Item.model_validate({"id": column.name, **keyed}))
        except ValueError as error:
            table.refuse_cell(error, {"row": row, "column": column.label})
    table.faults.raise_any()
    return items, lambda at, _: {"row": row, "column": columns[at].label}
