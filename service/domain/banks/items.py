"""Reading and saving a bank's items."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.engine.points import written
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.answer_keys import comparable
from ogive.service.domain.banks.catalogue import Catalogue, unknown_item, vacancy
from ogive.service.domain.banks.schemas import MAX_ITEMS, Bank, Item, ItemsSaved
from ogive.service.domain.banks.tables import items
from ogive.service.kit import memory
from ogive.service.kit.database import Row
from ogive.service.kit.errors import Conflict, Faults, Invalid, NotFound, Place
from ogive.service.kit.paging import Page, Paging


class SlotsInUse(NamedTuple):
    """The items that stored records mention at all, and those with answers still to mark."""

    responded: Collection[int] = ()
    answered: Collection[int] = ()


_PEAK_BYTES_PER_CURVE = 6000  # while a version is loaded and made ready to score, as measured


def catalogue(connection: sa.Connection, bank: Bank) -> Catalogue:
    """The bank's items by slot, without its forms, which `forms.catalogue` adds."""
    by_slot = {row.slot: _item(row) for row in connection.execute(_of(bank))}
    slots = range(max(by_slot, default=-1) + 1)
    return with_room(Catalogue(by_slot.get(slot) or vacancy(slot) for slot in slots))


def with_room(bank_items: Catalogue) -> Catalogue:
    """Keep an upload from being charged for the memory that these items and their curves take."""
    curves = len(bank_items.items) + int((bank_items.most - bank_items.fewest).sum())
    memory.set_aside(_PEAK_BYTES_PER_CURVE * curves)
    return bank_items


def find(connection: sa.Connection, bank: Bank, item_id: str) -> Item:
    """Read one item, or raise `NotFound`."""
    if (row := connection.execute(_of(bank).where(items.c.id == item_id)).first()) is None:
        raise NotFound(f"The bank has no item {item_id!r}.")
    return _item(row)


def delete(connection: sa.Connection, bank: Bank, item_id: str) -> None:
    """Delete an item of a locked bank, leaving its slot vacant."""
    connection.execute(items.delete().where(items.c.bank == bank.uuid, items.c.id == item_id))
    banks.update(
        connection, bank, items_revision=bank.items_revision + 1, item_count=bank.item_count - 1
    )


def page(connection: sa.Connection, bank: Bank, paging: Paging) -> Page[Item]:
    """Read a page of a bank's items, in the order of their slots."""
    return paging.fetch(connection, _of(bank), items.c.slot, _item)


def _of(bank: Bank) -> sa.Select[Any]:
    return items.select().where(items.c.bank == bank.uuid)


def _item(row: Row) -> Item:
    return Item.model_validate(row, from_attributes=True)


def in_json(position: int, field: str) -> Place:
    """Name the place of an item's field in a JSON request."""
    return {"path": f"items[{position}].{field}"}


def save(
    connection: sa.Connection,
    bank: Bank,
    sent: Sequence[Item],
    slots_in_use: Callable[[], SlotsInUse] = SlotsInUse,
    place: Callable[[int, str], Place] = in_json,
) -> ItemsSaved:
    """Add or update items of a locked bank. `slots_in_use` is asked only if it matters."""
    before = catalogue(connection, bank)
    whole = [merged(before, item) for item in sent]
    _check(whole, place)
    _protect_stored_responses(before, whole, slots_in_use, place)
    after = before.overlaid(whole)
    _check_enemies(sent, after, place)
    if len(after.items) > MAX_ITEMS:
        raise Invalid(f"A bank holds at most {MAX_ITEMS:,} items.")

    created, updated = [], []
    for slot, item in enumerate(after.items):
        if slot >= len(before.items):
            created.append({"bank": bank.uuid, "slot": slot, **item.model_dump()})
        elif item != before.items[slot]:
            updated.append({"at": slot, **item.model_dump()})
    if created:
        connection.execute(items.insert(), created)
    if updated:
        at_slot = items.c.bank == bank.uuid, items.c.slot == sa.bindparam("at")
        connection.execute(items.update().where(*at_slot), updated)
    if created or updated:
        revision = bank.items_revision + 1
        banks.update(connection, bank, items_revision=revision, item_count=len(after.slots))
    unchanged = len(sent) - len(created) - len(updated)
    return ItemsSaved(created=len(created), updated=len(updated), unchanged=unchanged)


def merged(before: Catalogue, sent: Item) -> Item:
    """Apply the fields that were sent to the bank's item of that id, if it has one.

    Unstated fields stay, or setting a domain would turn a pretest item into a scored one.
    """
    if sent.id not in before.slots:
        return sent
    stated = {field: getattr(sent, field) for field in sent.model_fields_set}
    return before.items[before.slots[sent.id]].model_copy(update=stated)


def _check(whole: Sequence[Item], place: Callable[[int, str], Place]) -> None:
    faults, seen = Faults(), set()
    for position, item in enumerate(whole):
        if item.id in seen:
            faults.add("duplicate_item", f"{item.id!r} is listed twice.", place(position, "id"))
        for code, field, message in option_faults(item):
            faults.add(code, message, place(position, field))
        if item.domc and len(item.possible_scores) > 2:
            most = written(item.max_score)
            message = f"A DOMC item is right or wrong, so give it scores: [0, {most}]."
            faults.add("partial_credit_on_domc_item", message, place(position, "max_score"))
        seen.add(item.id)
    faults.raise_any()


def option_faults(item: Item) -> Iterator[tuple[str, str, str]]:
    """Yield the code, field and message of each fault in an item's options and DOMC keys."""
    options, keys = (set(map(comparable, ids or ())) for ids in (item.option_ids, item.answer_keys))
    if not item.domc:
        if len(options) < len(item.option_ids or ()):
            yield "invalid_options", "option_ids", "The options' ids must differ, in any case."
        return
    if item.option_ids and not len(options) == len(item.option_ids) == item.domc.options:
        message = f"The item has {item.domc.options} options, so it needs as many different ids."
        yield "invalid_options", "option_ids", message
    if keys and not (keys <= options and len(keys) == item.domc.keys):
        message = f"The answer_keys of this DOMC item must be {item.domc.keys} of its option_ids."
        yield "keys_on_domc_item", "answer_keys", message
    if item.marking == "all":
        yield (
            "keys_on_domc_item",
            "marking",
            "A DOMC item is marked option by option, so its marking cannot be all.",
        )


def _changed_field(before: Item, after: Item) -> str:
    """Name a changed field that stored responses depend on, or give an empty text."""
    changes = {
        "domc": before.domc != after.domc,
        "max_score": before.max_score != after.max_score
        or not set(before.possible_scores).issubset(after.possible_scores),
        "option_ids": not set(before.option_ids or ()).issubset(after.option_ids or ()),
    }
    return next((field for field, has_changed in changes.items() if has_changed), "")


def _check_enemies(
    sent: Sequence[Item], after: Catalogue, place: Callable[[int, str], Place]
) -> None:
    faults = Faults()
    for position, item in enumerate(sent):
        for enemy in item.enemies or ():
            if enemy not in after.slots:
                faults.add("unknown_item", unknown_item(enemy), place(position, "enemies"))
            elif enemy == item.id:
                message = "An item cannot be its own enemy."
                faults.add("duplicate_item", message, place(position, "enemies"))
    faults.raise_any()


def _protect_stored_responses(
    before: Catalogue,
    whole: Sequence[Item],
    slots_in_use: Callable[[], SlotsInUse],
    place: Callable[[int, str], Place],
) -> None:
    reshaped, unkeyed = {}, {}
    for position, item in enumerate(whole):
        if (slot := before.slots.get(item.id)) is not None:
            if _changed_field(before.items[slot], item):
                reshaped[position] = slot
            if before.items[slot].answer_keys and not item.answer_keys:
                unkeyed[position] = slot
    if not (reshaped or unkeyed):
        return
    in_use, faults = slots_in_use(), Faults()
    for position, slot in reshaped.items():
        if slot in in_use.responded:
            field = _changed_field(before.items[slot], whole[position])
            message = f"The item has responses, so {field} cannot change. Add it under a new id."
            faults.add("item_has_responses", message, place(position, field))
    for position, slot in unkeyed.items():
        if slot in (in_use.responded if before.most[slot] else in_use.answered):
            message = "This item has stored answers to mark, so it must keep at least one key."
            faults.add("item_has_responses", message, place(position, "answer_keys"))
    faults.raise_any(Conflict)
