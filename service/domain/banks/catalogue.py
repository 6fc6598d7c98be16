"""A bank's items by slot, in the form that checking and marking responses needs."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ogive.service.domain.banks.schemas import Item
from ogive.service.kit.errors import Faults
from ogive.service.kit.schema import composed


class Catalogue:
    def __init__(self, items: Iterable[Item]) -> None:
        self.items = tuple(items)
        self.slots = {item.id: slot for slot, item in enumerate(self.items)}
        self.engine_items = tuple(item.for_engine() for item in self.items)
        self.answer_keys = [
            frozenset(comparable(key) for key in item.answer_keys or ()) for item in self.items
        ]
        self.keyed = np.array([bool(keys) for keys in self.answer_keys], bool)
        # The range of scheduled counts; 0 to 0 on a standard item.
        ranges = [
            (item.domc.keys, item.domc.options) if item.domc else (0, 0) for item in self.items
        ]
        self.fewest, self.most = np.array(ranges, np.uint8).reshape(-1, 2).T.copy()

    def overlaid(self, items: Iterable[Item]) -> "Catalogue":
        """This catalogue with `items` in place of their namesakes, and new ones at the end."""
        return Catalogue({item.id: item for item in (*self.items, *items)}.values())

    def with_keys(self, answer_keys: Mapping[str, list[str] | None]) -> "Catalogue":
        return self.overlaid(
            self.items[self.slots[item_id]].model_copy(update={"answer_keys": keys})
            for item_id, keys in answer_keys.items()
        )

    def slots_of(self, item_ids: Sequence[str]) -> NDArray[np.intp]:
        """-1 for an unknown item. The ids are composed only once one has not been found."""
        try:
            return np.fromiter(map(self.slots.__getitem__, item_ids), np.intp, len(item_ids))
        except KeyError:
            return np.array([self.slots.get(composed(name), -1) for name in item_ids], np.intp)

    def among(self, item_ids: Iterable[str]) -> NDArray[np.bool_]:
        """By slot, whether the item is one of those named."""
        named = set(item_ids)
        return np.array([item.id in named for item in self.items], bool)

    def require(self, item_ids: Sequence[str], path: str) -> list[Item]:
        """The named items. `path` is where the request names each, with {} for its position."""
        faults = Faults()
        for position, item_id in enumerate(item_ids):
            if item_id not in self.slots:
                faults.add("unknown_item", unknown_item(item_id), {"path": path.format(position)})
        faults.raise_any()
        return [self.items[self.slots[item_id]] for item_id in dict.fromkeys(item_ids)]


def comparable(answer: str) -> str:
    return answer.strip().casefold()


def unknown_item(item_id: str) -> str:
    return f"The bank has no item {item_id[:200]!r}. Check the spelling, or add the item first."
