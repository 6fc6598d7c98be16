"""Records as they were sent, in columns. JSON and every kind of file become these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome
from ogive.service.domain.records.response_fields import Extras
from ogive.service.kit.errors import Place

# Outcomes beside the engine's four.
CHOSEN = 4  # an answer was chosen, and is marked whenever it is used; stored records hold this
UNSTATED = 5  # nothing was said, which is valid only beside an option-level log
PENDING = 105  # its mark is still to come; stored records hold this too

UNANSWERED = {"omitted": Outcome.OMITTED, "not_reached": Outcome.NOT_REACHED}
WHY_UNANSWERED: dict[int, Any] = {code: why for why, code in UNANSWERED.items()}


class Coded(NamedTuple):
    """A column of text as codes into its values. The code -1 is an empty cell."""

    codes: NDArray[np.integer[Any]]
    values: Sequence[str]

    @classmethod
    def from_texts(cls, values: Sequence[object], which: Any) -> "Coded | None":
        """Make a column of `values[which]`, empty where a value is not text. None if none is."""
        texts: dict[str, int] = {}
        codes = [texts.setdefault(v, len(texts)) if isinstance(v, str) else -1 for v in values]
        return cls(np.array(codes, np.int32)[which], list(texts)) if texts else None

    def at(self, position: int) -> str:
        """Give one entry's text, which is empty for an empty cell."""
        code = self.codes[position]
        return self.values[code] if code >= 0 else ""

    def take(self, positions: Any) -> "Coded":
        """Select some entries, or put them in another order."""
        return Coded(self.codes[positions], self.values)

    def pairs(self, slot: NDArray[Any], entries: Any) -> tuple[list[tuple[int, str]], Any]:
        """List the different slots and texts of some filled entries, and which pair each has."""
        size = len(self.values)
        pairs = slot[entries].astype(np.int64) * size + self.codes[entries]
        distinct = np.unique(pairs)
        found = [(pair // size, self.values[pair % size]) for pair in distinct.tolist()]
        return found, distinct.searchsorted(pairs)


class NamedForms(NamedTuple):
    ids: Sequence[str | None]  # by record
    place: Callable[[int], Place]


@dataclass(slots=True)
class Submission:
    """The responses of `count` records, an entry each and in any order."""

    count: int
    record: NDArray[np.integer[Any]]
    item: Coded
    scheduled: NDArray[np.uint8]  # 0 where none was sent
    outcome: NDArray[np.uint8]
    place: Callable[[int, str], Place]  # where an entry's field, by its JSON name, was sent
    answer: Coded | None = None  # present where the outcome is CHOSEN
    option_log: Coded | None = None  # see option_logs.py
    extras: Extras = field(default_factory=dict)
    forms: NamedForms | None = None
    # Where RIGHT means full marks, as `correct` does. Elsewhere it is 1 point.
    says_correct: NDArray[np.bool_] | bool = False
    # Sorts a record's entries as they were shown. True if they are in that order, False if unknown.
    shown: NDArray[Any] | bool = True
    can_set_marking: bool = False  # as an upload of a table can, with its option `marking`

    def positions(self, order: Any, offsets: NDArray[np.int64]) -> Any:
        """Find where each sorted entry was in its sitting. None if that is the order of slot."""
        if self.shown is False:
            return None
        turn = order if self.shown is True else self.shown[order]
        falls = np.flatnonzero(turn[1:] < turn[:-1]) + 1
        if (offsets[offsets.searchsorted(falls)] == falls).all():
            return None
        starts = offsets[:-1].repeat(np.diff(offsets))
        if self.shown is True and (self.record[1:] >= self.record[:-1]).all():
            return (order - starts).astype(np.uint16)
        position = np.empty(len(order), np.uint16)
        position[(starts * (int(turn.max()) + 1) + turn).argsort(kind="stable")] = (
            np.arange(len(order)) - starts
        )
        return position


@dataclass(slots=True)
class RecordDetails:
    """What each record says besides its responses."""

    ids: Sequence[str]
    examinee_ids: Sequence[str | None]
    taken_at: Sequence[datetime | None]
    attributes: Sequence[dict[str, str] | None]  # no empty dicts or values, so equal means equal
    place: Callable[[int], Place]  # where a record's id was sent
