"""A version made from another: items excluded, credited or given other keys."""

from collections.abc import Sequence

from ogive.service.domain.versions.drafts import Draft
from ogive.service.domain.versions.schemas import Curve, NewVersion, Source, Version
from ogive.service.kit.errors import Faults


def draft(parent: Version, new: NewVersion, refitted: Sequence[Curve] = ()) -> Draft:
    _check(parent, new)
    renewed = {curve.item_id: curve for curve in refitted}  # an item with keys has one curve
    items = [
        item.model_copy(update={"answer_keys": new.answer_keys.get(item.id, item.answer_keys)})
        for item in parent.items
    ]
    named = {*new.exclude_items, *new.credit_items, *new.restore_items}
    return Draft(
        Source(kind="correction", from_version=parent.version, refitted_items=sorted(renewed)),
        parent.model,
        parent.population,
        items,
        [renewed.get(curve.item_id, curve) for curve in parent.curves],
        parent,
        excluded={*parent.excluded_items} - named | {*new.exclude_items},
        credited={*parent.credited_items} - named | {*new.credit_items},
    )


def _check(parent: Version, new: NewVersion) -> None:
    items, faults, seen = {item.id: item for item in parent.items}, Faults(), set()
    correctable = {*parent.counted_items(), *parent.excluded_items, *parent.credited_items}
    for field in ("exclude_items", "credit_items", "restore_items"):
        for position, item_id in enumerate(getattr(new, field)):
            place = {"path": f"{field}[{position}]"}
            if item_id not in correctable:
                message = f"{item_id!r} is not a scored item of version {parent.version}."
                faults.add("unknown_item", message, place)
            elif item_id in seen:
                faults.add("duplicate_item", f"{item_id!r} is named twice.", place)
            seen.add(item_id)
    for item_id in new.answer_keys:
        if item_id not in items or items[item_id].domc:
            message = f"{item_id!r} is not a standard item of version {parent.version}."
            faults.add("unknown_item", message, {"path": f"answer_keys.{item_id}"})
    faults.raise_any()
