"""The responses that examinees gave, and the byte that holds each one's outcome."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ogive.engine import matrices
from ogive.engine.arrays import Floats, Indices, Mask, runs, sample_positions
from ogive.engine.errors import InvalidResponses, listed
from ogive.engine.items import MAX_OPTIONS, RIGHT_OR_WRONG, Domc, Item
from ogive.engine.points import FRACTIONS, MAX_SCORE, TWELFTHS, in_parts

MAX_ITEMS = 65_535

_CELLS_AT_ONCE = 1 << 19


class Outcome(IntEnum):
    """What became of an item on an examinee's form. Stored records hold these codes.

    Wrong and right are also 0 points and 1 point. A whole score of 2 or more has the code of its
    points plus 4, and the fractions have those from 106. Codes 4, 5 and 105 are the service's.
    """

    WRONG = 0
    RIGHT = 1
    OMITTED = 2
    NOT_REACHED = 3


_FIRST_FRACTION = 106
_POINTS = np.array([0, 1, 0, 0, 0, 0, *range(2, MAX_SCORE + 1), 0, *FRACTIONS])  # by code
_WHOLE_POINTS = _POINTS.astype(np.uint8)
_CODES = np.zeros(TWELFTHS * MAX_SCORE + 1, np.uint8)  # by twelfths of a point
_CODES[in_parts(_POINTS[_POINTS > 0], TWELFTHS)] = np.flatnonzero(_POINTS)
_IS_SCORE: Mask = np.append(True, _POINTS[1:] > 0)


def codes_of(points: ArrayLike) -> NDArray[np.uint8]:
    """Return the outcome code of each score, which must be one that an item could give."""
    return _CODES.take(in_parts(points, TWELFTHS))


def points_of(codes: ArrayLike) -> NDArray[np.uint8] | Floats:
    """Return the points that each outcome code earns, which are 0 if it is not a score.

    They take a byte each, unless some are fractions.
    """
    codes = np.asarray(codes)
    return (_POINTS if codes.max(initial=0) >= _FIRST_FRACTION else _WHOLE_POINTS).take(codes)


def is_score(codes: ArrayLike) -> Mask:
    """Tell whether each outcome code stands for a number of points, 0 included."""
    return _IS_SCORE.take(np.asarray(codes))


@dataclass(frozen=True, eq=False)
class Responses:
    """The records of many examinees, one entry per response, laid out like a CSR matrix.

    Record r owns the entries `offsets[r]:offsets[r + 1]` of the last three arrays. The
    constructor trusts its arrays, since the service has checked them already.
    """

    items: tuple[Item, ...]
    offsets: NDArray[np.int64]
    item: NDArray[np.uint16]  # position in `items`; ascending within a record
    scheduled: NDArray[np.uint8]  # 0 on a standard item, or an unanswered one with no count
    outcome: NDArray[np.uint8]  # see `Outcome`

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Indices:
        """The number of responses in each record."""
        return np.diff(self.offsets)

    @property
    def record(self) -> Indices:
        """The position of each response's record."""
        return np.arange(len(self)).repeat(self.lengths)

    @property
    def points(self) -> NDArray[np.uint8] | Floats:
        """The points that each response earns. An unanswered item earns none."""
        if self.outcome.max(initial=0) <= Outcome.NOT_REACHED:  # far quicker than a look-up
            return np.equal(self.outcome, Outcome.RIGHT.value).view(np.uint8)
        return points_of(self.outcome)

    @cached_property
    def common_length(self) -> int:
        """The length that all the records have, or 0 if they differ."""
        lengths = self.lengths
        return int(lengths[0]) if len(lengths) and (lengths == lengths[0]).all() else 0

    @cached_property
    def is_matrix(self) -> bool:
        """Whether all the records have the same items, and no scheduled counts."""
        length = self.common_length
        # In pieces: fresh memory for one whole comparison would cost more than comparing.
        starts = range(0, len(self.item), _CELLS_AT_ONCE)
        pieces = (self.item[start : start + _CELLS_AT_ONCE + length] for start in starts)
        return (
            bool(length)
            and not np.count_nonzero(self.scheduled)
            and all((piece[length:] == piece[:-length]).all() for piece in pieces)
        )

    @classmethod
    def from_matrix(
        cls,
        correct: ArrayLike,
        scheduled_options: ArrayLike | None = None,
        items: Iterable[str | Item] | None = None,
    ) -> "Responses":
        """Read examinees × items matrices, in which NaN means not given.

        `correct` holds the points earned. `scheduled_options` is NaN or 0 on standard items. An
        item named by its id alone is worth one point, and gets the DOMC shape that spans its
        counts. Without `items`, the ids are a data frame's column names, or else "1", "2"
        and so on.
        """
        names = matrices.item_names(correct, scheduled_options, items)
        scores = [getattr(name, "scores", RIGHT_OR_WRONG) for name in names or ()]
        if set(scores) <= {RIGHT_OR_WRONG}:
            outcome, given = matrices.marks(correct)
        else:
            twelfths, given = matrices.points(correct, scores)
            outcome = _CODES.take(twelfths)
        counts = matrices.counts(scheduled_options, outcome.shape, given)
        described = _describe(names, counts)
        if scheduled_options is not None or any(item.domc for item in described):
            _check_counts(counts, given, described)
        rows, columns = outcome.shape
        item = np.tile(np.arange(columns, dtype=np.uint16), rows)
        whole = cls(described, np.arange(rows + 1) * columns, item, counts.ravel(), outcome.ravel())
        return whole if given.all() else whole.without(~given.ravel())

    def take(self, records: ArrayLike) -> "Responses":
        """Return the chosen records, in the order given. A boolean mask chooses too."""
        chosen = np.asarray(records)
        chosen = chosen if chosen.size else chosen.astype(np.intp)
        starts, ends = self.offsets[:-1][chosen], self.offsets[1:][chosen]
        offsets = np.concatenate(([0], np.cumsum(ends - starts)))
        if len(starts) and np.array_equal(starts[1:], ends[:-1]):
            return self._entries(offsets, slice(starts[0], ends[-1]))
        if self.common_length:  # whole rows of a matrix are far quicker to pick out
            rows, parts = starts // self.common_length, (self.item, self.scheduled, self.outcome)
            picked = (part.reshape(len(self), -1).take(rows, axis=0).ravel() for part in parts)
            return Responses(self.items, offsets, *picked)
        return self._entries(offsets, runs(starts, ends - starts))

    def sample(self, records: int) -> "Responses":
        """Take at most so many of the records, at random but the same ones each time."""
        return self if len(self) <= records else self.take(sample_positions(len(self), records))

    def only(self, item_ids: Iterable[str]) -> "Responses":
        """Drop the responses to all but the named items. The records and `items` stay."""
        wanted = set(item_ids)
        unwanted = np.array([item.id not in wanted for item in self.items], dtype=bool)
        return self.without(unwanted[self.item])

    def reached(self) -> "Responses":
        """Drop the responses that were not reached, which say nothing of their items."""
        return self.without(self.outcome == Outcome.NOT_REACHED.value)

    def chunks(self, records: int = 4096) -> Iterator["Responses"]:
        """Yield consecutive records, a few at a time, to keep temporary arrays small."""
        for start in range(0, len(self), records):
            yield self.take(np.arange(start, min(start + records, len(self))))

    def without(self, dropped: Mask) -> "Responses":
        """Drop the responses that are marked in `dropped`. Every record stays, even if empty."""
        if not np.count_nonzero(dropped):
            return self
        offsets = self.offsets - np.searchsorted(np.flatnonzero(dropped), self.offsets)
        return self._entries(offsets, ~dropped)

    def _entries(self, offsets: Indices, chosen: slice | Indices | Mask) -> "Responses":
        return Responses(
            self.items, offsets, self.item[chosen], self.scheduled[chosen], self.outcome[chosen]
        )


def _check_counts(counts: NDArray[np.uint8], given: matrices.Given, items: Sequence[Item]) -> None:
    fewest = np.array([item.domc.keys if item.domc else 0 for item in items], np.uint8)
    most = np.array([item.domc.options if item.domc else 0 for item in items], np.uint8)
    matrices.refuse(
        given & ((counts < fewest) | (counts > most)),
        counts,
        "scheduled_options must run from keys to options on a DOMC item, "
        "and be left out on a standard one",
    )


def _describe(items: Iterable[str | Item] | None, counts: NDArray[np.uint8]) -> tuple[Item, ...]:
    columns = counts.shape[1]
    names: Sequence[str | Item] = (
        [str(column + 1) for column in range(columns)] if items is None else list(items)
    )
    if len(names) != columns:
        raise InvalidResponses(f"There are {len(names)} items for {columns} columns.")
    if columns > MAX_ITEMS:
        raise InvalidResponses(f"There are {columns} columns; the limit is {MAX_ITEMS} items.")
    most = fewest = [0] * columns
    if not all(isinstance(name, Item) for name in names) and counts.any():
        most = counts.max(axis=0, initial=0).tolist()
        fewest = counts.min(axis=0, initial=MAX_OPTIONS, where=counts > 0).tolist()
    described = tuple(
        name if isinstance(name, Item) else Item(str(name), Domc(low, high) if high else None)
        for name, low, high in zip(names, fewest, most, strict=True)
    )
    repeated = [name for name, n in Counter(item.id for item in described).items() if n > 1]
    if repeated:
        raise InvalidResponses(f"These items are named twice: {listed(repeated)}.")
    return described
