"""Which item comes next.

With no blueprint, enemies or limit on exposure, it is the item with the most information at the
EAP. Under those, good items are scarce, and it is the one with the most information averaged over
the posterior (van der Linden's posterior-weighted criterion), which wastes fewer on an early guess.

Arrays may have a leading axis of R sittings. I counts the form's items, its pretest items included.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ogive.engine.adaptive.stopping import Estimate, Stopping
from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.pool import PoolContent, item_information

_WINDOW = 3.5  # in nodes: the SD of the Gaussian that tapers the interpolating sinc


class Selection:
    """Chooses the most informative of the `offered` items that the rules allow."""

    def __init__(
        self,
        stopping: Stopping,
        item_ids: Sequence[str],
        offered: Collection[str],
        content: PoolContent,
    ) -> None:
        rules, pool, pairs = stopping.rules, stopping.pool, content.enemy_pairs(item_ids)
        places = {item_id: place for place, item_id in enumerate(item_ids)}
        self.in_pool: Indices = np.array([places[item.id] for item in pool.items], np.intp)
        self.strata = content.strata(item_ids, rules.blueprint)
        self.withheld: Mask = ~np.isin(item_ids, list(offered))
        # Row i has the items that cannot follow item i: itself, and its enemies.
        self.rules_out: Mask = np.eye(len(item_ids), dtype=bool)
        self.rules_out[pairs, pairs[:, ::-1]] = True
        # Up to the shortest test, the domains can come in any order.
        lengths = np.arange(1, rules.max_items + 1).clip(rules.min_items)
        self._quotas = rules.quotas[lengths]
        self._is_constrained = bool(rules.blueprint or (rules.max_exposure or 1) < 1 or len(pairs))
        # Every second node is enough to integrate over, but not to interpolate from.
        self._nodes = stopping.nodes[:: 2 if self._is_constrained else 1]
        self._information = np.zeros((len(self._nodes), len(item_ids)))
        self._information[:, self.in_pool] = item_information(pool, self._nodes).T.clip(0)

    def choose(
        self,
        given: int | Indices,
        now: Estimate,
        counts: Indices,
        barred: Mask,
        margins: Floats,
        seen: Mask | None = None,
    ) -> Any:
        """Return the position of each sitting's next item, which is barred only if all are.

        `counts` has its items so far by stratum, and `margins` is positive on the items that
        exposure control allows it. If a stratum runs out, the limit on exposure gives way first,
        starting with the item that was most nearly allowed, and the blueprint gives way last.
        Between the two comes the rule that a candidate gets no item that they have `seen`.
        """
        is_full = (counts >= self._quotas[given]).take(self.strata, axis=-1)
        if seen is not None:
            barred = barred | (seen & ~(barred | seen | is_full).all(axis=-1, keepdims=True))
        ranks = margins - 2.0 * is_full
        worth = np.where(ranks > 0, self._weights(now).dot(self._information), ranks)
        np.putmask(worth, barred, -np.inf)
        return worth.argmax(axis=-1)

    def _weights(self, now: Estimate) -> Floats:
        if self._is_constrained:
            return np.ascontiguousarray(now.weights[..., ::2])
        steps = (now.theta - self._nodes) / (self._nodes[1] - self._nodes[0])
        return np.asarray(np.sinc(steps) * np.exp(np.maximum(-0.5 * (steps / _WINDOW) ** 2, -50)))
