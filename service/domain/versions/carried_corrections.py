"""The corrections that go with a version's curves when they are exported and imported again."""

from dataclasses import replace
from operator import not_

from pydantic import Field

from ogive.service.domain.banks.answer_keys import Key
from ogive.service.domain.banks.catalogue import Catalogue, unknown_item
from ogive.service.domain.banks.schemas import AnswerKeys, Marking
from ogive.service.domain.versions.drafts import Draft
from ogive.service.domain.versions.schemas import ItemIds, NewVersion, Version
from ogive.service.kit.errors import Faults
from ogive.service.kit.schema import Id, Schema


class Corrections(Schema):
    exclude_items: ItemIds = Field([], exclude_if=not_, description="An import excludes them too.")
    credit_items: ItemIds = Field([], exclude_if=not_, description="An import credits them too.")
    promote_items: ItemIds = Field(
        [], exclude_if=not_, description="An import is refused while the bank has them as pretest."
    )
    answer_keys: dict[Id, AnswerKeys] = Field(
        {}, exclude_if=not_, description="An import is refused while the bank has other keys."
    )
    marking: dict[Id, Marking] = Field({}, exclude_if=not_, description="Of those keys.")


def corrections_of(version: Version, origin: Version) -> Corrections:
    """List a version's exclusions and credits, and how its items differ from its origin's."""
    pairs = list(zip(origin.items, version.items, strict=True))
    rekeyed = [
        new
        for old, new in pairs
        if (old.answer_keys, old.marking) != (new.answer_keys, new.marking)
    ]
    return Corrections(
        exclude_items=version.excluded_items,
        credit_items=version.credited_items,
        promote_items=[new.id for old, new in pairs if old.status != new.status],
        answer_keys={item.id: item.answer_keys for item in rekeyed if item.answer_keys},
        marking={item.id: item.marking for item in rekeyed},
    )


def apply(draft: Draft, new: NewVersion, catalogue: Catalogue) -> Draft:
    """Give an import the exclusions and credits that came with its curves.

    Keys and promotions belong to the bank's items, which an import never changes. So they must
    be there already.
    """
    items, faults = {item.id: item for item in draft.items}, Faults()
    for field in ("exclude_items", "credit_items", "promote_items", "answer_keys"):
        for item_id in getattr(new, field):
            if item_id not in catalogue.slots:
                faults.add("unknown_item", unknown_item(item_id), {"path": field})
            elif item_id not in items and field != "exclude_items":
                message = f"{item_id!r} has no curve here, so it cannot be in {field}."
                faults.add("unknown_item", message, {"path": field})
    for item_id in sorted({*new.exclude_items} & {*new.credit_items}):
        message = f"{item_id!r} cannot be both excluded and credited."
        faults.add("duplicate_item", message, {"path": "credit_items"})
    faults.raise_any()

    for item_id in (each for each in new.promote_items if items[each].status == "pretest"):
        message = (
            f"{item_id!r} counted in the version that these curves are from, but it is a pretest "
            "item here. Make it a scored item first."
        )
        faults.add("uncorrected_item", message, {"path": "promote_items"})
    for item_id, keys in new.answer_keys.items():
        item = items[item_id]
        theirs = Key.parse(keys, new.marking.get(item_id, item.marking)).marks
        if item.answer_keys and Key.parse(item.answer_keys, item.marking).marks != theirs:
            message = (
                f"The curve of {item_id!r} is for the corrected key {'|'.join(keys)}, but the "
                "item is marked otherwise here. Correct its key first."
            )
            faults.add("uncorrected_item", message, {"path": "answer_keys"})
    faults.raise_any()
    return replace(
        draft,
        excluded={*draft.excluded} - {*new.credit_items} | {*new.exclude_items},
        credited={*draft.credited} - {*new.exclude_items} | {*new.credit_items},
    )
