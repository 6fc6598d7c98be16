"""Numbers the curves of a list of items, and finds each response's row in a table over them.

A curve is one item at one scheduled count. A table has a column per ability node and the rows

    0 to K − 1   one category of one curve, in the order of `Categories`
    K            zeros, for a response that is ignored
    K + 1 + i    no answer to item i and no count: no points, averaged over P(k)

so a record's log-likelihood is the sum of its responses' rows.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Final

import numpy as np
from scipy.sparse import csr_array

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.categories import Categories
from ogive.engine.errors import InvalidResponses
from ogive.engine.items import Item
from ogive.engine.points import written
from ogive.engine.responses import Outcome, Responses, codes_of, points_of

ILLEGAL = -1

_CLIP_OUTCOMES: Final = ("raise", "raise", "clip")


class CurveIndex:
    """The numbering of some items' curves, and of the rows of a table over them.

    An item's curves are consecutive, by rising count. A standard item has one, at count 0.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = tuple(items)
        shapes = {item.domc for item in items if item.domc}
        chances = {shape: shape.count_probabilities.tolist() for shape in shapes}
        curves = [
            (position, count, chance)
            for position, item in enumerate(items)
            for count, chance in (
                zip(item.domc.counts, chances[item.domc], strict=True) if item.domc else [(0, 1)]
            )
        ]
        columns = np.array(curves, dtype=float).reshape(-1, 3).T
        self.item: Indices = columns[0].astype(np.intp)
        self.scheduled: Indices = columns[1].astype(np.intp)
        self.probability: Floats = columns[2]  # P(k)
        self.first: Indices = np.searchsorted(self.item, np.arange(len(items)))
        earned = [item.scores[1:] for item in items]
        by_item = Categories(
            np.fromiter(map(len, earned), np.intp), np.fromiter(chain.from_iterable(earned), float)
        )
        self.categories = by_item.take(self.item)
        self.ignored_row = len(self.categories)
        self.row_count = self.ignored_row + 1 + len(items)

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def step_item(self) -> Indices:
        """The item of each step: (T,)."""
        return self.item[self.categories.step_curve]

    @cached_property
    def row_item(self) -> Indices:
        """The item of each table row. The ignored row has item 0."""
        return np.concatenate([self.item[self.categories.curve], [0], np.arange(len(self.items))])

    @cached_property
    def row_points(self) -> Floats:
        """The points that each table row earns."""
        return np.concatenate([self.categories.points, np.zeros(1 + len(self.items))])

    def labels(self) -> list[tuple[str, int | None]]:
        """List each curve's item id and scheduled count, which is None on a standard item."""
        pairs = zip(self.item.tolist(), self.scheduled.tolist(), strict=True)
        return [(self.items[item].id, count or None) for item, count in pairs]

    def positions_in(self, other: "CurveIndex") -> Indices:
        """Return the position in `other` of each of these curves, or −1 if it lacks one."""
        positions = {label: at for at, label in enumerate(other.labels())}
        return np.array([positions.get(label, -1) for label in self.labels()], np.intp)

    def ids(self, chosen: Mask) -> list[str]:
        """List the ids of the items that own the chosen curves."""
        return [self.items[item].id for item in np.unique(self.item[chosen])]

    def ids_of_steps(self, chosen: Mask) -> list[str]:
        """List the ids of the items that own the chosen steps."""
        return [self.items[item].id for item in np.unique(self.step_item[chosen])]

    def per_item(self, by_curve: Floats) -> Floats:
        """Sum the first axis over each item's curves."""
        if len(self) == len(self.items):
            return by_curve
        return np.add.reduceat(by_curve, self.first)

    def averaged(self, by_curve: Floats) -> Floats:
        """Average the first axis over each item's curves, by P(k): (C, ...) to (I, ...)."""
        return self.per_item((by_curve.T * self.probability).T)

    def draw(self, items: Indices, uniforms: Floats) -> Indices:
        """Draw a curve of each of `items` from its P(k), given numbers in [0, 1)."""
        # Each item's P(k) sum to 1, so item i owns i to i + 1 of their running sum.
        ends = self.probability.cumsum()
        return np.asarray(ends.searchsorted(items + uniforms.clip(1e-9, 1 - 1e-9)))

    def table(self, logs: Floats, averaged: bool = True) -> Floats:
        """Extend (K, Q) log-probabilities into a whole table.

        The rows that are averaged over P(k) are costly, and stay 0 unless `averaged`.
        """
        table = np.zeros((self.row_count, logs.shape[1]))
        table[: self.ignored_row] = logs
        if averaged:
            weighted = logs[: len(self)] + np.log(self.probability)[:, None]
            table[self.ignored_row + 1 :] = np.logaddexp.reduceat(weighted, self.first)
        return table

    def shares(self, table: Floats) -> Floats:
        """Return each curve's share of the probability in its item's averaged row: (C, Q)."""
        averages = table[self.ignored_row + 1 + self.item]
        return self.probability[:, None] * np.exp(table[: len(self)] - averages)

    def by_category(self, counts: Floats, table: Floats, averaged: bool) -> Floats:
        """Turn counts by table row into counts by category: (K, Q).

        If `averaged`, omissions with no scheduled count are shared among their item's curves.
        """
        own = counts[: self.ignored_row]
        if averaged:
            own = own.copy()
            own[: len(self)] += self.shares(table) * counts[self.ignored_row + 1 + self.item]
        return own


class RowFinder:
    """Matches the items of some responses to curves, by id. Other items are ignored."""

    def __init__(self, index: CurveIndex, items: Sequence[Item]) -> None:
        self.index, curve = index, index.categories.curve
        most = max((item.domc.options for item in (*items, *index.items) if item.domc), default=0)
        codes = codes_of(index.categories.points)
        width = max(int(codes.max(initial=0)), *Outcome) + 2  # the last stands for any higher code
        own = np.full((len(index.items) + 1, most + 1, width), ILLEGAL, dtype=np.intp)
        own[-1] = index.ignored_row
        unanswered = slice(Outcome.OMITTED, Outcome.NOT_REACHED + 1)
        own[:-1, 0, unanswered] = index.ignored_row + 1 + np.arange(len(index.items))[:, None]
        own[index.item, index.scheduled, unanswered] = np.arange(len(index))[:, None]
        own[index.item[curve], index.scheduled[curve], codes] = np.arange(len(curve))
        positions = {item.id: position for position, item in enumerate(index.items)}
        # By item, scheduled count and outcome.
        self.lookup: Indices = own[[positions.get(item.id, -1) for item in items]]

    def columns(self, responses: Responses) -> Indices | None:
        """Return the table row of each column and outcome, if the records form a matrix.

        None if they do not, or if an item needs a scheduled count.
        """
        if not responses.is_matrix:
            return None
        lookup = self.lookup[responses.item[: responses.common_length], 0]
        return None if (lookup[:, Outcome.WRONG] == ILLEGAL).any() else lookup

    def indicators(self, responses: Responses) -> csr_array:
        """Return the records × table rows matrix that has a 1 for each response."""
        rows, shape = self.rows(responses), (len(responses), self.index.row_count)
        return csr_array((np.ones(len(rows)), rows, responses.offsets), shape)

    def rows(self, responses: Responses) -> Indices:
        """Return each response's table row, refusing a score or a count that its item lacks."""
        cells = (responses.item, responses.scheduled, responses.outcome)
        rows = self.lookup.take(np.ravel_multi_index(cells, self.lookup.shape, _CLIP_OUTCOMES))
        if rows.size and rows[worst := rows.argmin()] == ILLEGAL:
            item, count = responses.item[worst], responses.scheduled[worst]
            name = responses.items[item].id
            if self.lookup[item, count, Outcome.WRONG] != ILLEGAL:
                points = written(float(points_of(responses.outcome[worst])))
                raise InvalidResponses(f"Item {name} has no category for a score of {points}.")
            raise InvalidResponses(
                f"Item {name} has no curve for a response "
                + (f"with {count} scheduled options." if count else "without scheduled_options.")
            )
        return rows
