"""An adaptive form: from the responses so far to the next item, with no memory between calls."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ogive.engine.adaptive import draws
from ogive.engine.adaptive.selection import Selection
from ogive.engine.adaptive.stopping import STOPS, Estimate, Stop, Stopping
from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.curves import RowFinder
from ogive.engine.errors import EngineError
from ogive.engine.items import Item
from ogive.engine.pool import PoolContent
from ogive.engine.responses import Responses


class PoolExhausted(EngineError):
    """No item is left that a sitting can be given."""

    code = "pool_exhausted"


class NextItem(NamedTuple):
    """The item to give next and its scheduled count, or else the reason to stop."""

    item: Item | None
    scheduled_options: int | None
    stop: Stop | None


class StopCheck:
    """Tells whether sittings have reached a stop.

    Their responses are to `items`, of which only those in the pool count.
    """

    def __init__(self, stopping: Stopping, items: Sequence[Item]) -> None:
        self.stopping, self.items = stopping, items
        self._finder = RowFinder(stopping.pool.index, items)

    def check(self, sitting: Responses) -> tuple[Mask, Estimate, Stop | None]:
        """Return which of a sitting's responses count, its estimate, and its stop or None."""
        stopping, rows = self.stopping, self._finder.rows(sitting)
        counts = rows != stopping.pool.index.ignored_row
        now = stopping.estimate(np.add.reduce(stopping.table.take(rows, axis=0)) + stopping.prior)
        return counts, now, STOPS[stopping.reason(int(np.count_nonzero(counts)), now)]


class AdaptiveForm:
    """Chooses the items of adaptive sittings. Threads may share one.

    A sitting may hold any of `item_ids`. Of those, it is given only the `offered` items of the
    pool, and the `pretest` items. Until `eligibility` is set, exposure is not controlled.
    """

    def __init__(
        self,
        stop_check: StopCheck,
        item_ids: Sequence[str],
        offered: Collection[str],
        pretest: Collection[str],
        content: PoolContent,
    ) -> None:
        self.stop_check, self.stopping = stop_check, stop_check.stopping
        self.rules = self.stopping.rules
        self.selection = Selection(self.stopping, item_ids, offered, content)
        self.eligibility = np.ones(len(item_ids))  # the chance that a sitting may have each item
        positions = {item.id: position for position, item in enumerate(stop_check.items)}
        own = [positions[item_id] for item_id in item_ids]
        self.items = [stop_check.items[position] for position in own]
        self._places = np.full(len(positions), len(own))  # out of range for any other item
        self._places[own] = np.arange(len(own))
        self._pretest = np.flatnonzero(np.isin(item_ids, list(pretest)))

    def next_item(self, sitting: Responses, key: bytes) -> NextItem:
        """Choose a sitting's next item, or say why it stops.

        `key` is secret, and the sitting's own. The same key and responses give the same item.
        """
        counts, now, stop = self.stop_check.check(sitting)
        if stop:
            return NextItem(None, None, stop)
        selection, size = self.selection, len(self.items)
        had = self._places.take(sitting.item)
        barred = np.logical_or.reduce(selection.rules_out.take(had, axis=0))
        counted, chances = had[counts], draws.uniforms(key, size + self.rules.pretest_items)
        if seeds := self.seeds(chances):
            # Each comes before some one of the first `min_items` items, so before any stop.
            due = np.count_nonzero(chances[size:] * self.rules.min_items < len(counted) + 1)
            waiting = [seed for seed in seeds if not barred[seed]]
            if waiting and len(had) - len(counted) < due:
                return self._giving(waiting[0], key)
            barred |= selection.rules_out[seeds].any(axis=0)
        barred |= selection.withheld
        by_stratum = np.bincount(
            selection.strata.take(counted), minlength=len(self.rules.blueprint) + 1
        )
        margins = self.eligibility - chances[:size]
        chosen = selection.choose(len(counted), now, by_stratum, barred, margins)
        if barred[chosen]:
            raise PoolExhausted(
                "The pool has no item left that this sitting can be given. Enlarge the pool."
            )
        return self._giving(chosen, key)

    def seeds(self, chances: Floats) -> list[int]:
        """Choose a sitting's pretest items, with no enemies, given a uniform for each item."""
        seeds: list[int] = []
        if self.rules.pretest_items:
            order: Indices = self._pretest[chances[self._pretest].argsort(kind="stable")]
            while len(order) and len(seeds) < self.rules.pretest_items:
                seeds.append(int(order[0]))
                order = order[~self.selection.rules_out[order[0], order]]
        return seeds

    def _giving(self, place: int, key: bytes) -> NextItem:
        return NextItem(self.items[place], draws.scheduled_count(key, self.items[place]), None)
