"""Item lists as files, in and out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf, isclose
from typing import Any

from pydantic import Field, ValidationError

from ogive.service.domain.banks.items import in_json
from ogive.service.domain.banks.schemas import MAX_ITEMS, Item, ItemList, Marking, OptionCount
from ogive.service.domain.files.items import keys_across, list_cells
from ogive.service.domain.files.qti import documents, packages
from ogive.service.kit.errors import Cure, Place, TooLarge
from ogive.service.kit.files import cells, names, writing
from ogive.service.kit.files.options import FileOptions, FileReport, Listed, RowNumber
from ogive.service.kit.files.reading import SentFile
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import Id, Label, adapter

Columns = dict[str, Column | None]

ITEM_ID = ("item_id", "item", "id", "item_name", "question_id", "question")
_USUAL = {
    "status": ("status", "role"),
    "domain": ("domain", "content_domain", "content_area"),
    "answer_keys": ("answer_keys", "answer_key", "key", "correct_answer", "answer"),
    "marking": ("marking",),
    "option_ids": ("option_ids",),
    "max_score": ("max_score", "max_points"),
    "scores": ("scores",),
    "enemies": ("enemies", "enemy_items"),
}
_KIND = ("type", "item_type", "format")
_KEYS, _OPTIONS = ("n_keys", "keys"), ("n_options", "options")
_DOMC = ("domc_keys", "domc_options")
_MAX_ROWS = 10 * MAX_ITEMS  # an item may be listed for each of its booklets


class ItemFileOptions(FileOptions):
    item_column: Label | None = None
    key_column: Label | None = None
    domain_column: Label | None = None
    status_column: Label | None = None
    max_score_column: Label | None = None
    key_row: RowNumber | None = Field(
        None, description="Where items are columns, that of the keys."
    )
    keep_columns: Listed = Field(
        [], description="Of that row, items that look like something else."
    )
    marking: Marking | None = Field(None, description="Of each item with keys that states none.")
    dry_run: bool = Field(False, description="Report what would be saved, and save nothing.")


@dataclass
class SentItems:
    items: Sequence[Item]
    place: Callable[[int, str], Place] = in_json
    report: FileReport = field(default_factory=FileReport)


def read(
    upload: Upload, options: ItemFileOptions, max_json_bytes: int
) -> SentItems | packages.Package:
    """Read items from JSON, from QTI, from a table with a row for each, or from a row of keys."""
    sent_file = SentFile(upload, options)
    if documents.are_in(sent_file):
        return packages.read(sent_file)
    if sent_file.is_document("items"):
        return SentItems(sent_file.document(ItemList, max_json_bytes).items)
    usual = [*ITEM_ID, *_DOMC, *(name for each in _USUAL.values() for name in each)]
    table = sent_file.table(names.knowing(usual))
    if not len(table) and table.header_row > 1 and not (options.key_row or table.find(ITEM_ID)):
        # The label KEY has passed for the header.
        return read(
            upload, options.model_copy(update={"key_row": table.header_row}), max_json_bytes
        )
    if len(table) > _MAX_ROWS:
        raise TooLarge(f"A bank holds at most {MAX_ITEMS:,} items, and this lists {len(table):,}.")
    has_fields = options.chosen_columns or table.find(name for name in usual if name != "id")
    if options.key_row or (not has_fields and keys_across.fits(table)):
        kept = table.all_named(options.keep_columns)
        across = keys_across.read(table, options.key_row, options.marking, kept)
        return SentItems(*across, table.report())
    return _by_rows(table, options)


def _by_rows(table: Table, options: ItemFileOptions) -> SentItems:
    across = (Cure("key_row", str(row), "if the columns are items") for row in table.row_numbers)
    ids = item_column(table, options.item_column, *(across if len(table) == 1 else ()))
    chosen = dict(options) | {"answer_keys_column": options.key_column}
    columns = {
        name: table.take(usual, chosen.get(f"{name}_column")) for name, usual in _USUAL.items()
    }
    keys, options_count, is_domc = _domc_columns(table)
    columns["answer_keys"] = columns["answer_keys"] or table.take(["keys"])
    columns |= {"id": ids, "domc": keys}
    markings = table.cells(columns["marking"], cells.optional(names.squeezed))
    marking = options.marking or ("all" if "all" in markings else None)
    answer_keys = table.cells(
        columns["answer_keys"], partial(list_cells.read_keys, marking=marking)
    )
    domc = _domc(table, keys, options_count, is_domc)
    fields = {
        "id": table.cells(ids, adapter(Id).validate_python),
        "enemies": table.cells(columns["enemies"], list_cells.read_enemies),
        "status": table.cells(columns["status"], cells.optional(names.squeezed)),
        "domain": table.cells(columns["domain"], lambda text: cells.read_escaped(text, _domain)),
        "answer_keys": answer_keys,
        "marking": [
            own or (options.marking if keyed and not shape else None)
            for own, keyed, shape in zip(markings, answer_keys, domc, strict=True)
        ],
        "option_ids": table.cells(columns["option_ids"], list_cells.read_option_ids),
        "max_score": table.cells(columns["max_score"], cells.optional(_worth)),
        "scores": table.cells(columns["scores"], cells.optional(list_cells.read_scores)),
        "domc": domc,
    }
    table.faults.raise_any()
    *worth, last = fields["max_score"] or [None]
    is_sum = worth and isclose(last or -1, sum(filter(None, worth)), abs_tol=0.1)
    if is_sum and ids.matches("totals?|sum")[-1]:
        message = "This row seems to hold a total, and not an item."
        cure = table.skipping(-1, "if it is a total")
        table.faults.add("ambiguous_row", message, table.place(-1, ids), cure)
    items, rows = [], []
    for row, stated in _merged(table, fields, columns).values():
        try:
            items.append(Item.model_validate(stated))
            rows.append(row)
        except ValidationError as error:
            table.faults.add_validation(error.errors(), partial(_place, table, columns, row))
    table.faults.raise_any()
    return SentItems(
        items, lambda at, name: _place(table, columns, rows[at], [name]), table.report()
    )


def _place(table: Table, columns: Columns, row: int, path: Sequence[int | str]) -> Place:
    name = str(path[0]) if path else "scores"
    return table.place(row, columns.get(name) or name)


def _merged(
    table: Table, fields: dict[str, list[Any]], columns: Columns
) -> dict[str, tuple[int, dict[str, Any]]]:
    """Each item's first row, and what its rows state.

    An empty cell states nothing, so an update leaves that field as it was.
    """
    found: dict[str, tuple[int, dict[str, Any]]] = {}
    for row, item_id in enumerate(fields["id"]):
        first, stated = found.setdefault(item_id, (row, {}))
        for name, values in fields.items():
            if values[row] is not None and stated.setdefault(name, values[row]) != values[row]:
                message = (
                    f"{item_id!r} has another value here than in row {table.row_numbers[first]}."
                )
                table.faults.add("duplicate_item", message, _place(table, columns, row, [name]))
    return found


def item_column(table: Table, chosen: str | None, *others: Cure) -> Column:
    """Take the column of items' ids, or refuse the file with `others` among the cures.

    R writes the names of items in an unnamed first column.
    """
    column = table.take(ITEM_ID, chosen)
    if column is None and (index := table.index()) and not index.counts_rows:
        column = index
    if column is None:
        cures = [Cure("item_column", None, "to name the column of ids"), *others]
        if table.index():
            cures.append(Cure("item_column", "#1", "if the ids are these numbers of rows"))
        raise table.missing("item_id", "Items are matched by id.", *cures)
    table.mark_read([column])
    table.refuse_rows(
        column.codes == column.blank, column, "missing_item", "Fill in the item's id."
    )
    return column


def _domc_columns(table: Table) -> tuple[Column | None, Column | None, list[bool | None]]:
    """Take the columns that count keys and options, and tell which rows say they are DOMC.

    Standard items have keys and options too, so plain names count only where the row says so.
    """
    keys, options = (table.take([name]) for name in _DOMC)
    kind = table.find(_KIND)
    if kind and "domc" in map(names.squeezed, kind.values):
        table.mark_read([kind])
        stated = table.cells(kind, lambda text: names.squeezed(text) == "domc")
        if keys or options:
            return keys, options, [True if is_domc else None for is_domc in stated]
        why = "A DOMC item needs its counts of keys and options."
        keys = table.require([_DOMC[0], *_KEYS], why)
        options = table.require([_DOMC[1], *_OPTIONS], why)
        return keys, options, list(map(bool, stated))
    plain = table.find(_KEYS)
    if (
        not (keys or kind)
        and plain
        and table.find(_OPTIONS)
        and not any(map(str.isalpha, plain.values))
    ):
        message = (
            "These could be counts of DOMC keys or the answer keys of standard items. Name the "
            "columns domc_keys and domc_options, or name this one answer_keys."
        )
        raise table.refuse("ambiguous_column", message, plain)
    return keys, options, [None] * len(table)


def _domc(
    table: Table, keys: Column | None, options: Column | None, is_domc: list[bool | None]
) -> list[dict[str, int] | None]:
    counts = [table.cells(column, cells.optional(_count)) for column in (keys, options)]
    found = [
        {"keys": k, "options": n} if stated or (stated is None and (k or n)) else None
        for k, n, stated in zip(*counts, is_domc, strict=True)
    ]
    message = "A DOMC item needs both counts: of its keys, and of its options."
    for row, domc in enumerate(found):
        for column, name in zip((keys, options), _DOMC, strict=True):
            if domc and (column is None or cells.is_missing(column.at(row))):
                table.faults.add("missing", message, table.place(row, column or name))
    return found


def _count(text: str) -> Any:
    return adapter(OptionCount).validate_python(cells.number(text) or text)


def _worth(text: str) -> float:
    if not 0 < (number := cells.number(text) or 0) < inf:
        raise ValueError("An item is worth a number of points above 0, such as 2 or 2.5.")
    return number


def _domain(text: str) -> str | None:
    return None if cells.is_missing(text) else text


def to_table(items: Sequence[Item]) -> Iterator[writing.Part]:
    """Write items as a file that `read` takes back unchanged."""
    rows = [
        {
            "item_id": item.id,
            "domc_keys": item.domc and item.domc.keys,
            "domc_options": item.domc and item.domc.options,
            "status": item.status,
            "domain": item.domain and cells.escaped(item.domain, _domain),
            "answer_keys": list_cells.write(item.answer_keys, list_cells.read_keys),
            "marking": item.marking,
            "option_ids": item.option_ids,
            "max_score": item.max_score,
            "scores": item.scores,
            "enemies": list_cells.write(item.enemies, list_cells.read_enemies),
        }
        for item in items
    ]
    numbers = dict.fromkeys(_DOMC, int) | {"max_score": float}
    return writing.from_rows([rows], ["item_id", *_DOMC, *_USUAL], lambda n: numbers.get(n, str))
