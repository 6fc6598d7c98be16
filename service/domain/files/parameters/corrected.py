"""The columns in which an exported table of curves has its version's corrections."""

from functools import partial
from typing import Any, Literal

from ogive.service.domain.banks.schemas import Marking
from ogive.service.domain.files.items import list_cells
from ogive.service.domain.files.parameters.options import setting
from ogive.service.domain.versions.carried_corrections import Corrections
from ogive.service.kit.files import cells, writing
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.schema import adapter

_LISTS = {"excluded": "exclude_items", "credited": "credit_items", "promoted": "promote_items"}


def read_corrections(table: Table, ids: Column) -> dict[str, Any]:
    """Read the fields of `Corrections` from those of its columns that a table has."""

    def by_item(name: str, read: Any) -> dict[str, Any]:
        values = table.cells(table.take([name]), cells.optional(read))
        return {ids.at(row): value for row, value in enumerate(values) if value}

    words = adapter(list[Literal["excluded", "credited", "promoted"]]).validate_python
    stated = by_item("corrected_as", lambda text: words(text.split(writing.LIST_SEPARATOR)))
    keys, marking = by_item("corrected_keys", list_cells.read_keys), partial(setting, Marking)
    return {field: [i for i in stated if word in stated[i]] for word, field in _LISTS.items()} | {
        "answer_keys": keys,
        "marking": {i: x for i, x in by_item("corrected_marking", marking).items() if i in keys},
    }


def correction_cells(corrections: Corrections) -> dict[str, dict[str, Any]]:
    """Give the cells of each corrected item, by its id."""
    found: dict[str, dict[str, Any]] = {}
    for word, field in _LISTS.items():
        for item_id in getattr(corrections, field):
            found.setdefault(item_id, {"corrected_as": []})["corrected_as"].append(word)
    for item_id, keys in corrections.answer_keys.items():
        found.setdefault(item_id, {}).update(
            corrected_keys=list_cells.write(keys, list_cells.read_keys),
            corrected_marking=corrections.marking.get(item_id),
        )
    return found
