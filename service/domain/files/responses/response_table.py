"""What long and wide files share, on the way from cells to the columns of a submission."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import MAX_OPTIONS, Item
from ogive.service.domain.files.responses import cell_codes, new_items
from ogive.service.domain.files.responses.blanks import Blanks
from ogive.service.domain.files.responses.cell_answers import Meaning
from ogive.service.domain.files.responses.cell_codes import AS_POINTS, CellRefusal, ItemScoring
from ogive.service.domain.files.responses.record_columns import RecordColumns
from ogive.service.domain.records.submission import CHOSEN, Submission
from ogive.service.kit.errors import Invalid, Place
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Codes, Column, Table

Where = Callable[[int], Place]

_IMPOSSIBLE_COUNT = 255
_ENOUGH_FOR_A_ZERO = 100  # responses
_MOST_CODES = 4  # more kinds of odd cell than this have another cause


class ResponseTable(ABC):
    """A table whose columns have been told apart. A subclass does that, for its layout."""

    table: Table
    codebook: cell_codes.Codebook
    records: RecordColumns
    item_ids: Sequence[str]
    tallies: Mapping[str, list[tuple[str, int]]]  # by item, each text of its scores and how often
    out_of: dict[str, float | None]  # by item, the maximum that its header states

    @abstractmethod
    def submission(
        self, record: Codes, catalogue: Catalogue, new: Collection[str], blanks: Blanks
    ) -> Submission:
        """Read the responses. `record` is that of each row, and `new` are the items being added."""

    def keyed_items(self, catalogue: Catalogue, new: Collection[str]) -> list[Item]:
        """List the items whose keys or marking the upload sets."""
        if self.codebook.options.marking != "all":
            return []
        slots = (s for s in catalogue.slots_of(self.item_ids) if s >= 0 and not catalogue.most[s])
        own = (catalogue.items[slot] for slot in slots if catalogue.keys[slot].could_need_all)
        return [item.model_copy(update={"marking": "all"}) for item in own]

    def new_item(self, item_id: str) -> Item:
        """Make an item that the bank lacks, worth what its header or its cells say."""
        marks = self._marks(item_id)
        if maximum := self.out_of.get(item_id):
            return new_items.out_of(item_id, maximum, marks, self._maxima)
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
            for text, times in (self.tallies.get(item_id, ()) if are_points else ())
            if self.codebook.absence(text) is None and (number := cells.number(text)) is not None
        ]

    @cached_property
    def _maxima(self) -> set[float]:
        return set(filter(None, self.out_of.values()))

    def scorings(self, bank: Catalogue, new: Collection[str], place: Where) -> list[ItemScoring]:
        """Look up how each of `item_ids` is scored. Refuse any that the codes make all wrong."""
        found, marks = [ItemScoring()] * len(self.item_ids), self.codebook.marks
        for at, item_id in enumerate(self.item_ids):
            if (slot := bank.slots.get(item_id)) is not None:
                key, scores = bank.keys[slot], tuple(bank.items[slot].possible_scores)
                found[at] = ItemScoring(key, scores, self.out_of.get(item_id), item_id in new)
            if marks and len(found[at].scores) == 2:
                used = marks.keys() & {
                    cell_codes.token(t) for t, _ in self.tallies.get(item_id, ())
                }
                if len(used) > 1 and Outcome.RIGHT not in map(marks.get, used):
                    message = "Your codes make every cell of this item wrong. Does it hold points?"
                    self.table.faults.add("no_right_answer", message, place(at))
        return found

    def outcomes(self, meanings: Sequence[Meaning]) -> NDArray[np.int16]:
        """Give the outcome of each meaning. A refused cell is omitted, so no more is said of it."""
        known = (Outcome.OMITTED if isinstance(each, CellRefusal) else each for each in meanings)
        return np.array([CHOSEN if isinstance(each, str) else each for each in known], np.int16)

    def refuse_meaningless(self, codes: Any, meanings: Sequence[Meaning], place: Where) -> None:
        """Add a fault for each entry whose cell has no meaning. `codes` index the `meanings`."""
        refused = {at: m for at, m in enumerate(meanings) if isinstance(m, CellRefusal)}
        lacks_zero = Outcome.WRONG not in meanings and len(codes) >= _ENOUGH_FOR_A_ZERO
        if lacks_zero and any(each.code == "partial_credit" for each in refused.values()):
            message = (
                "No cell is 0, so these seem to be chosen options, and not points. Upload the "
                "items first, with their keys. If these are points, give the items their maxima."
            )
            cures = cell_codes.KEY_ROW, *cell_codes.MARK_CODES
            raise Invalid.at(place(0), "no_answer_keys", message, *cures)
        self.table.refuse_cells(codes, refused, place)
        likely = {each.cures[0].query: each.cures[0] for each in refused.values() if each.is_likely}
        advice = [AS_POINTS] if AS_POINTS.query in likely else list(likely.values())
        for cure in advice if len(advice) <= _MOST_CODES else ():
            self.table.faults.advise(cure)

    def scheduled_counts(self, column: Column | None, rows: Any, size: int) -> NDArray[np.uint8]:
        """Read the DOMC counts of `size` rows. The validator refuses what is no count at all."""

        def count(text: str) -> float:
            if (number := cells.number(text)) in range(MAX_OPTIONS + 1):
                return number or 0
            return _IMPOSSIBLE_COUNT if self.codebook.absence(text) is None else 0

        return column.map(count, np.uint8)[rows] if column else np.zeros(size, np.uint8)
