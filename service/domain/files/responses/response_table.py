"""What long and wide files share, on the way from cells to the columns of a submission."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import MAX_OPTIONS, Item
from ogive.service.domain.files.responses import new_items
from ogive.service.domain.files.responses.blanks import Blanks
from ogive.service.domain.files.responses.cell_codes import Codebook, ItemScoring, Meaning, token
from ogive.service.domain.files.responses.cell_refusals import (
    AS_POINTS,
    KEY_ROW,
    MARK_CODES,
    CellRefusal,
)
from ogive.service.domain.files.responses.record_columns import RecordColumns
from ogive.service.domain.records.submission import CHOSEN, Submission
from ogive.service.kit.errors import Invalid, Place
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Column, Table

Tally = Sequence[tuple[str, int]]  # each text of an item's cells, and how many have it

_IMPOSSIBLE_COUNT = 255
_ENOUGH_FOR_A_ZERO = 100  # responses
_MOST_CODES = 4  # more kinds of odd cell than this have another cause


class ResponseTable(ABC):
    """A table whose columns have been told apart. A subclass does that, for its layout."""

    table: Table
    codebook: Codebook
    records: RecordColumns
    item_ids: Sequence[str]
    out_of: dict[str, float | None]  # by item, the maximum that its header states

    @abstractmethod
    def tally(self, item_id: str) -> Tally:
        """Count the item's scores, as they are written."""

    @abstractmethod
    def submission(
        self, record: NDArray[np.int32], catalogue: Catalogue, new: Collection[str], blanks: Blanks
    ) -> Submission:
        """Read the responses. `record` is that of each row, and `new` are the items being added."""

    def keyed_items(self, catalogue: Catalogue, new: Collection[str]) -> list[Item]:
        """List the items that the file gives their first keys."""
        return []

    def new_item(self, item_id: str) -> Item:
        """Make an item that the bank lacks, worth what its header or its cells say."""
        marks = self._marks(item_id)
        if maximum := self.out_of.get(item_id):
            return new_items.out_of(item_id, maximum, marks, self._maxima_are_points)
        return new_items.from_points(item_id, marks) if marks else Item(id=item_id)

    def widened_items(self, catalogue: Catalogue) -> list[Item]:
        """List the bank's items to which the file adds a score between two that they have."""
        own = (catalogue.items[slot] for slot in catalogue.slots_of(self.item_ids) if slot >= 0)
        found = (new_items.widened(i, self.out_of.get(i.id), self._marks(i.id)) for i in own)
        return list(filter(None, found))

    def _marks(self, item_id: str) -> new_items.Marks:
        """The numbers in an item's cells, if its header or the query says that they are points."""
        are_points = self.out_of.get(item_id) or self.codebook.options.cells == "points"
        return [
            (number, times)
            for text, times in (self.tally(item_id) if are_points else ())
            if self.codebook.absence(text) is None and (number := cells.number(text)) is not None
        ]

    @cached_property
    def _maxima_are_points(self) -> bool:
        return new_items.are_points(filter(None, self.out_of.values()))

    def scorings(
        self, catalogue: Catalogue, new: Collection[str], place: Callable[[int], Place]
    ) -> list[ItemScoring]:
        """Look up how each of `item_ids` is scored. Refuse any that the codes make all wrong."""
        found, marks = [], self.codebook.marks
        for at, item_id in enumerate(self.item_ids):
            scoring = ItemScoring()
            if (slot := catalogue.slots.get(item_id)) is not None:
                key, scores = catalogue.keys[slot], tuple(catalogue.items[slot].possible_scores)
                scoring = ItemScoring(key, scores, self.out_of.get(item_id), item_id in new)
            found.append(scoring)
            if marks and len(scoring.scores) == 2:
                used = marks.keys() & {token(text) for text, _ in self.tally(item_id)}
                if len(used) > 1 and Outcome.RIGHT not in map(marks.get, used):
                    self.table.faults.add("no_right_answer", _NEVER_RIGHT, place(at))
        return found

    def refuse_meaningless(
        self, codes: NDArray[Any], meanings: Sequence[Meaning], place: Callable[[int], Place]
    ) -> None:
        """Add a fault for each entry whose cell has no meaning. `codes` index the `meanings`."""
        refused = {at: m for at, m in enumerate(meanings) if isinstance(m, CellRefusal)}
        refusals = {at: each.in_full() for at, each in refused.items()}
        self.table.refuse_cells(codes, refusals, place)
        cures = (refusals[at].cures[0] for at, each in refused.items() if each.is_likely)
        likely = {cure.query: cure for cure in cures}
        if AS_POINTS.query in likely:  # if the file has no zero, they are more like options
            if Outcome.WRONG not in meanings and len(codes) >= _ENOUGH_FOR_A_ZERO:
                raise Invalid.at(place(0), "no_answer_keys", _NO_ZERO, KEY_ROW, *MARK_CODES)
            likely = {AS_POINTS.query: AS_POINTS}
        for cure in likely.values() if len(likely) <= _MOST_CODES else ():
            self.table.faults.advise(cure)

    def scheduled_counts(self, column: Column | None, rows: Any, size: int) -> NDArray[np.uint8]:
        """Read the DOMC counts of `size` rows. The validator refuses what is no count at all."""

        def count(text: str) -> int:
            number = cells.number(text)
            if number in range(MAX_OPTIONS + 1):
                return int(number or 0)
            return _IMPOSSIBLE_COUNT if self.codebook.absence(text) is None else 0

        return column.map(count, np.uint8)[rows] if column else np.zeros(size, np.uint8)


def outcomes_of(meanings: Sequence[Meaning]) -> NDArray[np.int16]:
    """Give the outcome of each meaning. A refused cell is omitted, so no more is said of it."""
    known = (Outcome.OMITTED if isinstance(each, CellRefusal) else each for each in meanings)
    return np.array([CHOSEN if isinstance(each, str) else each for each in known], np.int16)


_NO_ZERO = (
    "No cell is 0, so these seem to be chosen options, and not points. Send the items first, with "
    "their keys. If they are points, send the items with their max_score."
)
_NEVER_RIGHT = (
    "With the codes that you gave for right and wrong, no one gets this item right, although its "
    "cells vary. If items are worth different points, leave those codes out, and give each item "
    "its max_score."
)
