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
from ogive.engine.responses import Outcome, Responses


class PoolExhausted(EngineError):
    """No item is left that a sitting can be given."""

    code = "pool_exhausted"


class NextItem(NamedTuple):
    """The item to give next and its scheduled count, or else the reason to stop."""

    item: Item | None
    scheduled_options: int | None
    stop: Stop | None


class Lot(NamedTuple):
    """All that is settled for a sitting before its first response. Arrays are by item."""

    key: bytes
    margins: Floats  # positive where exposure control allows the item
    seeds: list[int]
    seed_turns: Floats  # for each seed, how many items that count come before it, unrounded
    barred: Mask  # withheld, or the enemy of a seed
    seen: Mask | None  # in the candidate's earlier sittings


class StopCheck:
    """Tells whether sittings have reached a stop.

    Their responses are to `items`, of which only those in the pool count.
    """

    def __init__(self, stopping: Stopping, items: Sequence[Item]) -> None:
        self.stopping, self.items = stopping, items
        self._finder = RowFinder(stopping.pool.index, items)

    def check(self, sitting: Responses) -> tuple[Mask, Estimate, Stop | None]:
        """Return which of a sitting's responses count, its estimate, and its stop or None."""
        stopping, rows = self.stopping, self.rows(sitting)
        counts, now = rows != stopping.pool.index.ignored_row, self.estimate(rows)
        if stopping.rules.judged_as_it_stands and Outcome.NOT_REACHED in sitting.outcome:
            return counts & (sitting.outcome != Outcome.NOT_REACHED), now, "out_of_time"
        return counts, now, STOPS[stopping.reason(int(np.count_nonzero(counts)), now)]

    def is_complete(self, sitting: Responses) -> bool:
        """Whether a sitting reached a stop, with enough items to be judged."""
        counts, _, stop = self.check(sitting)
        return bool(stop and np.count_nonzero(counts) >= self.stopping.rules.min_items)

    def rows(self, sitting: Responses) -> Indices:
        """Return each response's row in the pool's table."""
        return self._finder.rows(sitting)

    def estimate(self, rows: Indices) -> Estimate:
        """Estimate ability from the responses that have these rows."""
        stopping = self.stopping
        return stopping.estimate(np.add.reduce(stopping.table.take(rows, axis=0)) + stopping.prior)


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
        self._places = np.full(len(positions), -1)
        self._named = {item_id: place for place, item_id in enumerate(item_ids)}
        self._places[own] = np.arange(len(own))
        self._pretest = np.flatnonzero(np.isin(item_ids, list(pretest)))

    def next_item(self, sitting: Responses, key: bytes) -> NextItem:
        """Choose a sitting's next item, or say why it stops.

        `key` is secret, and the sitting's own. The same key and responses give the same item.
        """
        return self.next_with(sitting, self.lot(key))

    def lot(self, key: bytes, earlier: Collection[str] = ()) -> Lot:
        """Make a sitting's draws. It gets none of the `earlier` items while there are others."""
        size, barred, seen = len(self.items), self.selection.withheld, None
        chances = draws.uniforms(key, size + self.rules.pretest_items)
        margins = self.eligibility - chances[:size]
        if earlier:
            seen = np.zeros(size, bool)
            seen[[self._named[name] for name in earlier if name in self._named]] = True
        if seeds := self.seeds(chances if seen is None else chances[:size] + seen):
            barred = barred | self.selection.rules_out[seeds].any(axis=0)
        # Each seed comes before some one of the first `min_items` items, so before any stop.
        return Lot(key, margins, seeds, chances[size:] * self.rules.min_items, barred, seen)

    def next_with(self, sitting: Responses, lot: Lot) -> NextItem:
        """As `next_item`, for a sitting whose draws have been made."""
        counts, now, stop = self.stop_check.check(sitting)
        if stop:
            return NextItem(None, None, stop)
        had = self.places(sitting)
        counted = had[counts]
        if lot.seeds:
            seeded = had[~counts].tolist()
            waiting = [seed for seed in lot.seeds if seed not in seeded]
            if waiting and len(seeded) < np.count_nonzero(lot.seed_turns < len(counted) + 1):
                return self._giving(waiting[0], lot.key)
        if (chosen := self.choose(counted, now, lot)) is None:
            raise PoolExhausted(
                "The pool has no item left that this sitting can be given. Enlarge the pool."
            )
        return self._giving(chosen, lot.key)

    def choose(self, counted: Indices, now: Estimate, lot: Lot) -> int | None:
        """Return the place of the item that counts after these, or None if none is left."""
        selection = self.selection
        barred = np.logical_or.reduce(selection.rules_out.take(counted, axis=0)) | lot.barred
        by_stratum = np.bincount(
            selection.strata.take(counted), minlength=len(self.rules.blueprint) + 1
        )
        chosen = selection.choose(len(counted), now, by_stratum, barred, lot.margins, lot.seen)
        return None if barred[chosen] else int(chosen)

    def places(self, sitting: Responses) -> Indices:
        """Return the place of each response's item in `items`, or -1 if it has none."""
        return self._places.take(sitting.item)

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
