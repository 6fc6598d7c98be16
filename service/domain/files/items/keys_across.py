"""Keys laid across a row, under a header that names the items."""

from collections.abc import Callable

from ogive.service.domain.banks.schemas import Item, Marking
from ogive.service.domain.files.items.list_cells import read_keys
from ogive.service.kit.errors import Cure, Invalid, Place
from ogive.service.kit.files import names
from ogive.service.kit.files.table import Table
from ogive.service.kit.schema import Id, adapter

KEY_LABEL = r"(answer|scoring|master)?[ _-]?keys?|(correct[ _]?)?answers?|correct|master|solutions?"
_FORMS = ("form", "form_id", "version", "booklet", "test", "exam")
_LABELS = names.knowing([*_FORMS, "id", "name", "student_id", "examinee_id", "record_id"])


def fits(table: Table) -> bool:
    """Tell whether a table with none of an item's usual columns is one row of keys.

    It refuses a table that has several such rows.
    """
    columns = [column for column in table.free if column.name and not _LABELS(column.name)]
    is_key = table.columns[0].matches(KEY_LABEL)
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


def read(
    table: Table, key_row: int | None, marking: Marking | None
) -> tuple[list[Item], Callable[[int, str], Place]]:
    """Read an item from each column, with its keys. Also return where each was sent."""
    row = table.row_numbered(key_row, "key_row") if key_row else 0
    labelled = {column for column in table.columns[:3] if column.matches(KEY_LABEL)[row]}
    columns = [
        column
        for column in table.free
        if column.name and column.at(row) and not (_LABELS(column.name) or column in labelled)
    ]
    table.mark_read(columns)
    items, stated = [], {"marking": marking} if marking else {}
    for column in columns:
        try:
            item_id = adapter(Id).validate_python(column.name)
            keys = read_keys(column.at(row), marking)
            items.append(
                Item.model_validate(
                    {"id": item_id} | ({"answer_keys": keys, **stated} if keys else {})
                )
            )
        except ValueError as error:
            table.refuse_cell(error, table.place(row, column))
    table.faults.raise_any()
    return items, lambda at, _: table.place(row, columns[at])
