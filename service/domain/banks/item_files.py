"""Item lists as files, in and out."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field, ValidationError
from pydantic_core import from_json, to_json

from ogive.service.domain.banks.enemy_cells import enemies_cell, read_enemies
from ogive.service.domain.banks.items import in_json
from ogive.service.domain.banks.schemas import MAX_ITEMS, AnswerKeys, Item, ItemList, OptionCount
from ogive.service.kit.errors import Place, TooLarge
from ogive.service.kit.files import cells, names, writing
from ogive.service.kit.files.reading import Content, FileOptions
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import Id, Label, adapter

ITEM_ID = ("item_id", "item", "id", "item_name", "question_id", "question")
_USUAL = {
    "status": ("status", "role"),
    "domain": ("domain", "content_domain", "content_area"),
    "answer_keys": ("answer_keys", "answer_key", "key", "correct_answer", "answer"),
    "enemies": ("enemies", "enemy_items"),
}
_KIND = ("type", "item_type", "format")
_KEYS, _OPTIONS = ("n_keys", "keys"), ("n_options", "options")
_DOMC = ("domc_keys", "domc_options")
_OPTIONS_LISTED = re.compile(r"[a-z](\s*[,;/]\s*[a-z])+|[1-8](\s*[,;]\s*[1-8])+", re.IGNORECASE)


class ItemFileOptions(FileOptions):
    item_column: Label | None = None
    key_column: Label | None = None
    domain_column: Label | None = None
    status_column: Label | None = None
    dry_run: bool = Field(False, description="Report what would be saved, and save nothing.")


@dataclass
class SentItems:
    items: Sequence[Item]
    place: Callable[[int, str], Place] = in_json
    ignored_columns: list[str] | None = None  # None unless it was a table


def read(upload: Upload, options: ItemFileOptions, max_json_bytes: int) -> SentItems:
    content = Content.of(upload)
    if content.is_document("items"):
        return SentItems(content.document(ItemList, max_json_bytes).items)
    chosen = {
        "id": options.item_column,
        "status": options.status_column,
        "domain": options.domain_column,
        "answer_keys": options.key_column,
    }
    usual = [*ITEM_ID, *_DOMC, *(name for each in _USUAL.values() for name in each)]
    table = content.table(names.knowing([*usual, *filter(None, chosen.values())]), options)
    if len(table) > MAX_ITEMS:
        raise TooLarge(f"A bank holds at most {MAX_ITEMS:,} items, and this lists {len(table):,}.")
    ids = item_column(table, options.item_column)
    columns = {field: table.take(usual, chosen.get(field)) for field, usual in _USUAL.items()}
    keys, options_count, is_domc = _domc_columns(table)
    columns["answer_keys"] = columns["answer_keys"] or table.take(["keys"])
    columns |= {"id": ids, "domc": keys}

    def place(row: int, field: str) -> Place:
        return table.place(row, columns.get(field) or field)

    fields = {
        "id": table.cells(ids, adapter(Id).validate_python),
        "enemies": table.cells(columns["enemies"], read_enemies),
        "status": table.cells(columns["status"], cells.optional(names.squeezed)),
        "domain": table.cells(columns["domain"], lambda text: cells.read_escaped(text, _domain)),
        "answer_keys": table.cells(columns["answer_keys"], _answer_keys),
        "domc": _domc(table, keys, options_count, is_domc),
    }
    table.faults.raise_any()
    items = []
    for row, values in enumerate(zip(*fields.values(), strict=True)):
        # An empty cell states nothing, so an update leaves that field as it was.
        stated = {field: v for field, v in zip(fields, values, strict=True) if v is not None}
        try:
            items.append(Item.model_validate(stated))
        except ValidationError as error:
            table.faults.add_validation(error.errors(), lambda at: place(row, str(at[0])))  # noqa: B023
    table.faults.raise_any()
    return SentItems(items, place, table.ignored)


def item_column(table: Table, chosen: str | None) -> Column:
    """R writes the names of items in an unnamed first column."""
    column = table.take(ITEM_ID, chosen)
    if column is None and (index := table.index()) and not index.counts_rows:
        column = index
    if column is None:
        cure = "Items are matched by id and never by position: add it, or pass ?item_column=."
        raise table.missing("item_id", cure)
    table.mark_read([column])
    table.refuse_empty(column, "missing_item", "Fill in the item's id.")
    return column


def _domc_columns(table: Table) -> tuple[Column | None, Column | None, list[bool | None]]:
    """The counts of keys and options, and whether each row says that it is DOMC.

    Standard items have keys and options too, so plain names count only where the row says so.
    """
    keys, options = (table.take([name]) for name in _DOMC)
    kind = table.find(_KIND)
    if kind and "domc" in map(names.squeezed, kind.values):
        table.mark_read([kind])
        stated = table.cells(kind, lambda text: names.squeezed(text) == "domc")
        if keys or options:
            return keys, options, [True if is_domc else None for is_domc in stated]
        cure = "A DOMC item needs its counts of keys and options."
        keys = table.require([_DOMC[0], *_KEYS], cure)
        options = table.require([_DOMC[1], *_OPTIONS], cure)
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


def _count(text: str) -> int:
    count: int = adapter(OptionCount).validate_python(cells.number(text) or text)
    return count


def _domain(text: str) -> str | None:
    return None if cells.is_missing(text) else text


def _answer_keys(text: str) -> list[str] | None:
    if cells.is_missing(text):
        return None
    if re.match(r'\[\s*"', text):
        keys = from_json(text)
    elif _OPTIONS_LISTED.fullmatch(text) or (text[0], text[-1]) == ("[", "]"):
        raise ValueError('For either of two answers write A|B; for one with a comma, ["A,B"].')
    else:
        keys = [_key(key.strip()) for key in text.split(writing.LIST_SEPARATOR)]
    checked: list[str] = adapter(AnswerKeys).validate_python(keys)
    return checked


def _key(text: str) -> str:
    key = cells.without_zero_decimals(text)
    if key != text and cells.may_be_thousands(text):
        raise ValueError(f"{text!r} could be {key} or {key}000. Write the key in digits alone.")
    return key


def to_csv(items: Sequence[Item]) -> Iterator[bytes]:
    rows = [
        {
            "item_id": item.id,
            "domc_keys": item.domc and item.domc.keys,
            "domc_options": item.domc and item.domc.options,
            "status": item.status,
            "domain": item.domain and cells.escaped(item.domain, _domain),
            "answer_keys": item.answer_keys and _keys_cell(item.answer_keys),
            "enemies": enemies_cell(item.enemies),
        }
        for item in items
    ]
    return writing.from_rows([rows], ["item_id", *_DOMC, *_USUAL])


def _keys_cell(keys: list[str]) -> str:
    """As a JSON list wherever the plain form would be read as something else."""
    plain = writing.LIST_SEPARATOR.join(keys)
    with suppress(ValueError):
        if _answer_keys(plain) == keys:
            return plain
    return to_json(keys).decode()
