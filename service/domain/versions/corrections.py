"""A version made from another: items excluded, credited, promoted or given other keys."""

from typing import NamedTuple

from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.items import option_faults
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.versions.drafts import Draft
from ogive.service.domain.versions.schemas import Curve, NewVersion, Source, Version
from ogive.service.kit.errors import Conflict, Faults


class Refit(NamedTuple):
    curves: list[Curve]  # all that the corrected version is to have
    item_ids: list[str]  # whose curves are not their parent's
    parent: int


def draft(
    parent: Version, new: NewVersion, catalogue: Catalogue, refit: Refit | None = None
) -> Draft:
    """Apply a request's corrections to a version. `refit` has the curves under any new keys."""
    _check(parent, new, catalogue)
    curves, refitted, basis = refit or (parent.curves, [], parent.version)
    if basis != parent.version:
        raise Conflict("Another correction came into force meanwhile. Send this one again.")
    items = [_corrected(item, new, catalogue) for item in parent.items]
    named = {*new.exclude_items, *new.credit_items, *new.restore_items}
    return Draft(
        Source(kind="correction", from_version=parent.version, refitted_items=refitted),
        parent.model,
        parent.population,
        items,
        curves,
        parent,
        excluded={*parent.excluded_items} - named | {*new.exclude_items},
        credited={*parent.credited_items} - named | {*new.credit_items},
        edition=parent.edition if new.retroactive else None,
    )


def between(parent: Version, version: Version) -> NewVersion:
    """Give the exclusions, credits and new keys that made a version from its parent."""
    keys = {item.id: item.answer_keys for item in parent.items}
    return NewVersion(
        from_version=parent.version,
        exclude_items=sorted({*version.excluded_items} - {*parent.excluded_items}),
        credit_items=sorted({*version.credited_items} - {*parent.credited_items}),
        answer_keys={
            item.id: item.answer_keys
            for item in version.items
            if item.answer_keys and item.answer_keys != keys.get(item.id)
        },
    )


def left_uncorrected(version: Version, new: NewVersion, other: Version) -> list[str]:
    """List the items of a correction that another edition counts, and treats as before."""
    keys = [{item.id: item.answer_keys for item in each.items} for each in (version, other)]
    rekeyed = (item_id for item_id in new.answer_keys if keys[0][item_id] != keys[1].get(item_id))
    decided = other.countable_items().difference(other.credited_items)
    return sorted(decided.intersection([*new.exclude_items, *new.credit_items, *rekeyed]))


def _corrected(item: Item, new: NewVersion, catalogue: Catalogue) -> Item:
    changes: dict[str, object] = {"status": "scored"} if item.id in new.promote_items else {}
    if item.id in new.answer_keys:
        changes |= {
            "answer_keys": new.answer_keys[item.id],
            "marking": new.marking.get(item.id, item.marking),
            # The bank's item may have been given them since.
            "option_ids": item.option_ids or catalogue.items[catalogue.slots[item.id]].option_ids,
        }
    return item.model_copy(update=changes)


def _check(parent: Version, new: NewVersion, catalogue: Catalogue) -> None:
    items, faults, seen = {item.id: item for item in parent.items}, Faults(), set()
    corrected = {*parent.excluded_items, *parent.credited_items}
    scored = parent.countable_items() | corrected
    # An item with no curve can be excluded too, or a form that counts it could never be scored.
    on_forms = {item_id for form in catalogue.forms.values() for item_id in form.counted}
    for field, (allowed, kind) in {
        "exclude_items": (scored | on_forms, "scored"),
        "credit_items": (scored & items.keys(), "scored"),
        "restore_items": (scored, "scored"),
        "promote_items": (
            {item.id for item in parent.items if item.status == "pretest"},
            "pretest",
        ),
    }.items():
        for position, item_id in enumerate(getattr(new, field)):
            place = {"path": f"{field}[{position}]"}
            if item_id not in allowed:
                message = (
                    f"{item_id!r} is not a {kind} item of version {parent.version}, so it cannot "
                    f"be in {field}."
                )
                faults.add("unknown_item", message, place)
            elif item_id in seen:
                faults.add(
                    "duplicate_item",
                    f"{item_id!r} is named twice. List it only once, and in only one of the lists.",
                    place,
                )
            seen.add(item_id)
    for item_id in new.answer_keys:
        place = {"path": f"answer_keys.{item_id}"}
        if item_id not in items:
            faults.add("unknown_item", f"Version {parent.version} has no item {item_id!r}.", place)
            continue
        for code, _, message in option_faults(_corrected(items[item_id], new, catalogue)):
            faults.add(code, message, place)
    faults.raise_any()
