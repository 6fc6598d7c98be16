"""A bank's items, as adaptive tests and assembly choose among them."""

from collections.abc import Iterable

from ogive.engine.pool import PoolContent, Shortfall
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.kit.errors import Faults


def content(bank_items: Catalogue) -> PoolContent:
    """Collect the bank's domains and enemies. They change no score, so no version fixes them."""
    items = bank_items.items
    return PoolContent(
        {item.id: item.domain for item in items},
        [(item.id, enemy) for item in items for enemy in item.enemies or ()],
    )


def scored(bank_items: Catalogue) -> set[str]:
    """Give the ids of the bank's items whose status is `scored`."""
    return {item.id for item in bank_items.items if item.status == "scored"}


def refuse(shortfalls: Iterable[Shortfall], path: str = "{}") -> None:
    """Refuse a pool with any shortfall. `path` is where a rule is stated, with {} for its name."""
    faults = Faults()
    for shortfall in shortfalls:
        faults.add("pool_too_small", shortfall.message, {"path": path.format(shortfall.rule)})
    faults.raise_any()
