"""Which version scores, and the guards that keep that from changing anything unasked."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa

from ogive.engine.errors import listed
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.answer_keys import Key
from ogive.service.domain.banks.schemas import Bank, Item
from ogive.service.domain.versions import editions, versions
from ogive.service.domain.versions.changes import Change, changes
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.schemas import Version
from ogive.service.domain.versions.tables import versions as table
from ogive.service.kit.database import now
from ogive.service.kit.errors import Conflict, Faults, Forbidden, Place

_CARRIED = ("answer_keys", "marking", "status")


class ScaleChange(Conflict):
    code = "scale-change"


class StaleVersion(Conflict):
    code = "stale-version"


def activate(connection: sa.Connection, bank: Bank, number: int, new_scale: bool) -> None:
    """Make a version the one for new sittings, in a locked bank.

    Going back to an earlier version is always allowed, and withdraws the later ones.
    """
    version = versions.get(connection, bank, number)
    active = versions.get(connection, bank, bank.active_version) if bank.active_version else None
    if active and active.scale != version.scale and not new_scale:
        raise ScaleChange(
            f"Version {number} is not on the scale of the active version {active.version}, so "
            "their scores and cuts cannot be compared. To stay on the scale, calibrate with "
            "link. To start a new scale, pass new_scale: true."
        )
    _carry_corrections(connection, bank, version)
    if version.activated_at is None:
        if active and active.scale == version.scale:
            _refuse_to_undo(connection, bank, version, active)
        _refuse_outdated_keys(connection, bank, version, active)
    put_in_force(connection, bank, version)
    banks.update(connection, bank, active_version=number)


def put_in_force(connection: sa.Connection, bank: Bank, version: Version) -> None:
    """Make a version the one that scores its edition's sittings, in a locked bank."""
    known, own = editions.load(connection, bank), table.update().where(table.c.bank == bank.uuid)
    if (displaced := known.current.get(version.edition or 0)) is None:
        connection.execute(own.where(table.c.version == version.edition), {"follows": known.active})
    if version.activated_at is None:
        if displaced not in (None, bank.active_version):
            _refuse_to_undo(connection, bank, version, versions.get(connection, bank, displaced))
        connection.execute(own.where(table.c.version == version.version), {"activated_at": now()})
    is_this = table.c.version == version.version
    connection.execute(own.where(table.c.edition == version.edition).values(current=is_this))


def check_pin(connection: sa.Connection, bank: Bank, caller: Caller, number: int) -> None:
    """Refuse a version that does not exist, or a draft unless the caller is an administrator."""
    if (
        versions.summary(connection, bank, number).activated_at is None
        and "admin" not in caller.scopes
    ):
        raise Forbidden(
            f"Version {number} is a draft: it has never been active, so only a key with the scope "
            "admin can issue scores by it."
        )


def protect_active_keys(
    connection: sa.Connection, bank: Bank, sent: Sequence[Item], place: Callable[[int, str], Place]
) -> None:
    """Refuse new answer keys for an item that the active version marks by its own.

    Such an edit would look like a fix, while sittings went on being marked by the old keys.
    """
    marks = {"answer_keys", "marking"}
    if not (bank.active_version and any(marks & item.model_fields_set for item in sent)):
        return
    marking = _marking(versions.get(connection, bank, bank.active_version))
    before, faults = items.catalogue(connection, bank), Faults()
    for position, item in enumerate(sent):
        keys = _keys(items.merged(before, item))
        if (
            keys
            and item.id in marking
            and keys not in (marking[item.id], before.answer_keys[before.slots[item.id]])
        ):
            message = (
                f"The active version {bank.active_version} marks {item.id!r} by its own keys, so "
                "editing the item would not change any marks. Make a correction instead: POST a "
                "version with from_version, answer_keys and activate: true, and with marking if "
                "that changes too."
            )
            faults.add("keys_in_use", message, place(position, "answer_keys"))
    faults.raise_any(Conflict)


def _keys(item: Item) -> frozenset[str]:
    return Key.parse(item.answer_keys, item.marking).marks


def _marking(version: Version) -> dict[str, frozenset[str]]:
    """The keys of the items whose answers can decide a score."""
    deciding = version.countable_items().difference(version.credited_items)
    return {
        item.id: _keys(item) for item in version.items if item.answer_keys and item.id in deciding
    }


def _refuse_outdated_keys(
    connection: sa.Connection, bank: Bank, version: Version, active: Version | None
) -> None:
    own = {item.id: _keys(item) for item in items.catalogue(connection, bank).items}
    in_use = _marking(active) if active else {}
    if outdated := [
        item_id
        for item_id, keys in _marking(version).items()
        if own[item_id] and keys not in (own[item_id], in_use.get(item_id))
    ]:
        raise StaleVersion(
            f"Version {version.version} has outdated answer keys for these items: "
            f"{listed(outdated)}. Make the version again, or correct it with answer_keys."
        )


def _refuse_to_undo(
    connection: sa.Connection, bank: Bank, version: Version, displaced: Version
) -> None:
    """Refuse a version that would undo a change made in the one whose place it takes."""
    known = editions.load(connection, bank)
    theirs, ours = known.ancestry(displaced.version), known.ancestry(version.version)
    fork = next((number for number in ours if number in theirs), version.parent)
    if fork in (None, version.version, displaced.version):
        return
    base = versions.get(connection, bank, fork)
    decided = {(change.item_id, change.field) for change in changes(base, version)}
    if any(field == "answer_keys" for _, field in decided):  # which move a raw cut unasked
        decided -= {(None, "cuts"), (None, "scale"), (None, "minimums")}
    if lost := [
        f"{change.field} of {change.item_id}" if change.item_id else change.field
        for change in changes(base, displaced)
        if (change.item_id, change.field) not in decided and _is_inherited(change, version)
    ]:
        raise StaleVersion(
            f"This version was made from version {fork}, so activating it would undo these later "
            f"changes in version {displaced.version}: {listed(lost)}. Make it again, and it will "
            f"keep them. If you mean to undo them, first activate version {fork}."
        )


def _is_inherited(change: Change, version: Version) -> bool:
    """Tell whether a version made now would inherit this change.

    A calibration or an import brings its own model, population and items' fields.
    """
    if version.source.kind == "correction" or change.field in (*Reporting.model_fields, "minimums"):
        return True
    is_new_item = change.field == "status" and change.before is None
    return is_new_item or change.after in ("excluded", "credited")


def _carry_corrections(connection: sa.Connection, bank: Bank, version: Version) -> None:
    """Copy corrected keys and promotions, or their undoing, to the bank's own items.

    Later calibrations read those.
    """
    earlier = versions.origin(connection, bank, version.version).version
    active = bank.active_version
    if active and versions.origin(connection, bank, active).version == earlier:
        earlier = active
    if earlier == version.version:
        return
    own, carried = {item.id: item for item in items.catalogue(connection, bank).items}, []
    for old, new in zip(versions.get(connection, bank, earlier).items, version.items, strict=True):
        if fields := {
            field: value
            for field in _CARRIED
            if (value := getattr(new, field))
            and getattr(own[old.id], field) == getattr(old, field) != value
        }:
            carried.append(Item(id=new.id, **fields))
    items.save(connection, bank, carried)
