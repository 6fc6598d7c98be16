"""Item lists as files, in and out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import isclose
from typing import Any

import numpy as np
from pydantic import Field, ValidationError

from ogive.service.domain.banks.items import in_json
from ogive.service.domain.banks.schemas import MAX_ITEMS, Item, ItemList, Marking
from ogive.service.domain.files.items import keys_across, list_cells
from ogive.service.domain.files.qti import documents, packages
from ogive.service.kit.errors import Cure, Place, TooLarge
from ogive.service.kit.files import cells, names, writing
from ogive.service.kit.files.options import FileOptions, FileReport, Listed, RowNumber, Rows, among
from ogive.service.kit.files.reading import SentFile
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import Label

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
_READ: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(["status", "marking"], names.squeezed),
    "domain": partial(cells.read_escaped, read=cells.optional(str)),
    "option_ids": list_cells.read_option_ids,
    "max_score": cells.required_number,
    "scores": list_cells.read_scores,
    "enemies": list_cells.read_enemies,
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
    key_row: RowNumber | None = Field(None, description="Of the keys, where items are columns.")
    keep_columns: Listed = Field([], description="Items that look like something else.")
    keep_rows: Rows = Field([], description="Likewise, where items are rows.")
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
        options = options.model_copy(update={"key_row": table.header_row})  # KEY is no header
        return read(upload, options, max_json_bytes)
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
    columns = {name: table.take(own, chosen.get(f"{name}_column")) for name, own in _USUAL.items()}
    shapes = _domc(table, columns)
    columns |= {"id": ids, "answer_keys": columns["answer_keys"] or table.take(["keys"])}
    fields = {name: table.cells(columns[name], cells.optional(_READ[name])) for name in _READ}
    marking = options.marking or ("all" if "all" in fields["marking"] else None)
    keys = table.cells(columns["answer_keys"], partial(list_cells.read_keys, marking=marking))
    fields["marking"] = [
        own or (options.marking if keyed and not shape else None)
        for own, keyed, shape in zip(fields["marking"], keys, shapes, strict=True)
    ]
    fields |= {"id": table.cells(ids, str), "answer_keys": keys, "domc": shapes}
    table.faults.raise_any()
    _ask_if_total(table, ids, fields["max_score"], options.keep_rows)

    def place(row: int, path: Sequence[int | str]) -> Place:
        name = (
            "_".join(map(str, path[:2])) if "domc" in path else str(path[0] if path else "scores")
        )
        return table.place(row, columns.get(name) or name)

    # An item may have several rows. An empty cell states nothing, so an update keeps that field.
    found: dict[str, tuple[int, dict[str, Any]]] = {}
    for row, item_id in enumerate(fields["id"]):
        first, stated = found.setdefault(item_id, (row, {}))
        for name, values in fields.items():
            if values[row] is not None and stated.setdefault(name, values[row]) != values[row]:
                message = f"{item_id!r} has another value in row {table.row_numbers[first]}."
                table.faults.add("duplicate_item", message, place(row, [name]))
    items, rows = [], [row for row, _ in found.values()]
    for row, stated in found.values():
        try:
            items.append(Item.model_validate(stated))
        except ValidationError as error:
            table.faults.add_validation(error.errors(), partial(place, row))
    table.faults.raise_any()
    return SentItems(items, lambda at, name: place(rows[at], [name]), table.report())


def _ask_if_total(table: Table, ids: Column, maxima: list[float | None], kept: list[str]) -> None:
    """Ask about a last row that is worth all the others together, and has no number in its id."""
    *worth, last = maxima or [None]
    is_sum = len(worth) > 1 and isclose(last or -1, sum(filter(None, worth)), abs_tol=0.1)
    if is_sum and ids.matches(r"\D{3,}")[-1] and not among(kept, table.row_numbers[-1]):
        keep = Cure("keep_rows", str(table.row_numbers[-1]), "if it is an item")
        cures, place = (table.skipping(-1, "if it is a total"), keep), table.place(-1, ids)
        table.faults.add("ambiguous_row", "This row seems to hold a total.", place, *cures)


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
    table.refuse_rows(column.codes == column.blank, column, "missing_item", "Fill in the id.")
    return column


def _domc(table: Table, columns: dict[str, Column | None]) -> list[dict[str, Any] | None]:
    """Read each row's counts of DOMC keys and options, and add their columns to `columns`.

    Standard items have keys and options too, so plain names count only where the row says so.
    """
    keys, options = (table.take([name]) for name in _DOMC)
    kind, has_own_names = table.find(_KIND), bool(keys or options)
    says_domc = kind.matches("domc") if kind else np.zeros(len(table), bool)
    if says_domc.any():
        table.take(_KIND)
        why = "A DOMC item needs its counts of keys and options."
        keys = keys or table.require([_DOMC[0], *_KEYS], why)
        options = options or table.require([_DOMC[1], *_OPTIONS], why)
    plain = not (keys or kind) and table.find(_OPTIONS) and table.find(_KEYS)
    if plain and not any(map(str.isalpha, plain.values)):
        message = (
            "If this counts DOMC keys, call it “DOMC keys”. If it has the keys, call it “Key”."
        )
        raise table.refuse("ambiguous_column", message, plain)
    columns.update(domc=keys, domc_keys=keys, domc_options=options)
    read = cells.optional(lambda text: cells.number(text) or text)
    rows = zip(table.cells(keys, read), table.cells(options, read), says_domc, strict=True)
    return [
        {field: count for field, count in (("keys", k), ("options", n)) if count is not None}
        if is_domc or (has_own_names and (k or n))
        else None
        for k, n, is_domc in rows
    ]


def to_table(items: Sequence[Item]) -> Iterator[writing.Part]:
    """Write items as a file that `read` takes back unchanged."""
    rows = [
        {
            "item_id": item.id,
            "domc_keys": item.domc and item.domc.keys,
            "domc_options": item.domc and item.domc.options,
            "status": item.status,
            "domain": item.domain and cells.escaped(item.domain, cells.optional(str)),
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
