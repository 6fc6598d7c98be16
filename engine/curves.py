"""Numbers the curves of a list of items, and finds each response's row in a table over them.

A curve is one item at one scheduled count. A table has a column per ability node and the rows

    c            a wrong answer on curve c
    C + c        a right answer on curve c
    2C           zeros, for a response that is ignored
    2C + 1 + i   no answer to item i and no count: the wrong rows averaged over P(k)

so a record's log-likelihood is the sum of its responses' rows.
"""

from collections.abc import Sequence

import numpy as np

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.errors import InvalidResponses
from ogive.engine.responses import Item, Outcome, Responses

ILLEGAL = -1


class CurveIndex:
    """An item's curves are consecutive, by rising count. A standard item has one, at count 0."""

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
        self.ignored_row = 2 * len(self)
        self.row_count = self.ignored_row + 1 + len(items)

    def __len__(self) -> int:
        return len(self.item)

    def labels(self) -> list[tuple[str, int | None]]:
        """Each curve's item id and scheduled count."""
        pairs = zip(self.item.tolist(), self.scheduled.tolist(), strict=True)
        return [(self.items[item].id, count or None) for item, count in pairs]

    def ids(self, chosen: Mask) -> list[str]:
        """The items that own the chosen curves."""
        return [self.items[item].id for item in np.unique(self.item[chosen])]

    def per_item(self, by_curve: Floats) -> Floats:
        """Sum the first axis over each item's curves."""
        if len(self) == len(self.items):
            return by_curve
        return np.add.reduceat(by_curve, self.first)

    def table(self, logs: Floats, averaged: bool = True) -> Floats:
        """Lay out (2, C, Q) log-probabilities. The averaged rows are dear, and can stay 0."""
        table = np.zeros((self.row_count, logs.shape[2]))
        table[: self.ignored_row] = logs.reshape(self.ignored_row, logs.shape[2])
        if averaged:
            weighted = logs[0] + np.log(self.probability)[:, None]
            table[self.ignored_row + 1 :] = np.logaddexp.reduceat(weighted, self.first)
        return table

    def shares(self, table: Floats) -> Floats:
        """Each curve's part in its item's averaged row, (C, Q)."""
        averages = table[self.ignored_row + 1 + self.item]
        return self.probability[:, None] * np.exp(table[: len(self)] - averages)

    def by_curve(self, counts: Floats, table: Floats, averaged: bool) -> Floats:
        """Counts by table row as (2, C, Q). Omissions with no count are shared among the curves."""
        own = counts[: self.ignored_row].reshape(2, len(self), -1)
        if not averaged:
            return own
        shared = self.shares(table) * counts[self.ignored_row + 1 + self.item]
        return np.stack([own[0] + shared, own[1]])


class RowFinder:
    """Matches the items of some responses to curves, by id. Other items are ignored."""

    def __init__(self, index: CurveIndex, items: Sequence[Item]) -> None:
        self.index = index
        most = max((item.domc.options for item in (*items, *index.items) if item.domc), default=0)
        own = np.full((len(index.items) + 1, most + 1, len(Outcome)), ILLEGAL, dtype=np.intp)
        own[-1] = index.ignored_row
        averaged = index.ignored_row + 1 + np.arange(len(index.items))
        own[:-1, 0, Outcome.OMITTED :] = averaged[:, None]
        own[index.item, index.scheduled] = np.arange(len(index))[:, None]
        own[index.item, index.scheduled, Outcome.RIGHT] += len(index)
        positions = {item.id: position for position, item in enumerate(index.items)}
        # By item, scheduled count and outcome.
        self.lookup: Indices = own[[positions.get(item.id, -1) for item in items]]

    def rows(self, responses: Responses) -> Indices:
        """The table row of each response."""
        cells = (responses.item, responses.scheduled, responses.outcome)
        rows = self.lookup.take(np.ravel_multi_index(cells, self.lookup.shape))
        if rows.size and rows[worst := rows.argmin()] == ILLEGAL:
            count = responses.scheduled[worst]
            raise InvalidResponses(
                f"Item {responses.items[responses.item[worst]].id} has no curve for a response "
                + (f"with {count} scheduled options." if count else "without scheduled_options.")
            )
        return rows
