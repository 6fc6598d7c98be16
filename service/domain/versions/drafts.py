"""A version in the making, from whatever source."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ogive import engine
from ogive.service.domain.banks.catalogue import Catalogue, unknown_item
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.domain.versions.schemas import Curve, Population, Source, Version
from ogive.service.kit.errors import Faults, Invalid, Place

CurvePlace = Callable[[int | None, str], Place]


@dataclass(frozen=True)
class Draft:
    source: Source
    model: ModelName
    population: Population
    items: list[Item]
    curves: list[Curve]
    parent: Version | None  # whose scale it stays on
    excluded: Collection[str]
    credited: Collection[str]
    edition: int | None = None  # that it corrects, unless it starts one


def in_json(position: int | None, field: str) -> Place:
    """Name the place of a curve's field in a JSON request or, with no position, of the list."""
    return {"path": "curves" if position is None else f"curves[{position}].{field}"}


def from_curves(
    source: Source,
    model: ModelName,
    population: Population,
    curves: Sequence[Curve],
    catalogue: Catalogue,
    parent: Version | None = None,
    place: CurvePlace = in_json,
) -> Draft:
    """Check the curves against the bank's items and the model's limits, and copy the items."""
    faults = Faults()
    for position, curve in enumerate(curves):
        if curve.item_id not in catalogue.slots:
            faults.add("unknown_item", unknown_item(curve.item_id), place(position, "item_id"))
    faults.raise_any()

    named = {curve.item_id for curve in curves}
    items = [item for item in catalogue.items if item.id in named]
    try:
        parameters = engine.Parameters.from_curves(
            model,
            population.for_engine(),
            [item.for_engine() for item in items],
            [curve.for_engine() for curve in curves],
            # In any other import, a slope on a one-parameter curve would be a slip.
            stretched=source.kind != "import" or bool(parent and parent.parameters().unit != 1),
        )
    except engine.InvalidCurves as error:
        for fault in error.faults:
            faults.add("invalid_curve", fault.message, place(fault.curve, fault.field))
        raise Invalid(faults.summary, faults) from None

    sent = {(curve.item_id, curve.scheduled_options): curve for curve in curves}
    in_order = [
        sent[row["item_id"], row["scheduled_options"]].model_copy(
            update={name: row[name] for name in ("model", "b", "b50")}
        )
        for row in parameters.curves()
    ]
    # Corrections carry over, since nobody asked for a faulty item to count again.
    excluded, credited = (parent.excluded_items, parent.credited_items) if parent else ((), ())
    return Draft(source, model, population, items, in_order, parent, excluded, credited)


def on_top_of(draft: Draft, active: Version, catalogue: Catalogue) -> Draft:
    """Add what the active version has gained since the version that a draft is linked to.

    Two forms can then be linked to one version, and the second keeps the first one's items.
    """
    assert draft.parent
    base, own, latest = (_by_item(each.curves) for each in (draft.parent, draft, active))
    is_import = draft.source.kind == "import"  # which states every curve that it has
    gained = {
        item_id: curves
        for item_id, curves in latest.items()
        if own.get(item_id) == base.get(item_id) and not (is_import and item_id in base)
    }
    curves = [curve for each in (own | gained).values() for curve in each]
    return from_curves(draft.source, draft.model, draft.population, curves, catalogue, active)


def _by_item(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    found = defaultdict(list)
    for curve in curves:
        found[curve.item_id].append(curve)
    return dict(found)
