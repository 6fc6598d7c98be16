"""Checked responses, not yet marked: the form in which records are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome, Responses
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.records.option_logs import Log
from ogive.service.domain.records.response_fields import Extras, take
from ogive.service.domain.records.submission import CHOSEN, PENDING, Coded
from ogive.service.kit.errors import Faults

_NONE = np.zeros(0, np.intp)


class Marked(NamedTuple):
    responses: Responses
    credited: NDArray[np.intp]  # the entries whose log does not decide the item under its keys


@dataclass(slots=True)
class AnswerSheets:
    """Laid out like the engine's Responses, with a bank's slots for items."""

    offsets: NDArray[np.int64]
    slot: NDArray[np.uint16]
    scheduled: NDArray[np.uint8]
    outcome: NDArray[np.uint8]
    detail: Coded | None  # a standard item's chosen answer, or a DOMC item's option-level log
    extras: Extras = field(default_factory=dict)
    form_ids: Sequence[str | None] | None = None  # by record
    position: NDArray[np.uint16] | None = None  # in the sitting, from 0; None if in order of slot
    doubts: Faults | None = None  # reasons to store nothing new from these; see validation.py

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def between(self, start: int, stop: int) -> "AnswerSheets":
        """Take the records from `start` up to `stop`."""
        entries = slice(self.offsets[start], self.offsets[stop])
        return AnswerSheets(
            self.offsets[start : stop + 1] - self.offsets[start],
            self.slot[entries],
            self.scheduled[entries],
            self.outcome[entries],
            self.detail and self.detail.take(entries),
            take(self.extras, entries),
            self.form_ids and self.form_ids[start:stop],
        )

    def without(self, dropped: NDArray[np.bool_]) -> "AnswerSheets":
        """Drop the responses that are marked in `dropped`. Every record stays."""
        kept = np.flatnonzero(~dropped)
        return AnswerSheets(
            kept.searchsorted(self.offsets),
            self.slot[kept],
            self.scheduled[kept],
            self.outcome[kept],
            self.detail and self.detail.take(kept),
            take(self.extras, kept),
            self.form_ids,
        )

    @property
    def record(self) -> NDArray[np.intp]:
        """The position of each response's record."""
        return np.arange(len(self)).repeat(self.offsets[1:] - self.offsets[:-1])

    @property
    def is_seed(self) -> NDArray[np.bool_] | None:
        """Whether each response was sent as `counted: false`, or None if none states it."""
        return self.extras.get("is_seed")

    @property
    def seeds(self) -> list[int]:
        """The slots that were sent as `counted: false`."""
        return [] if self.is_seed is None else self.slot[self.is_seed].tolist()

    @property
    def is_pending(self) -> NDArray[np.bool_]:
        """Whether each record has a response whose mark is still to come."""
        return np.diff(np.flatnonzero(self.outcome == PENDING).searchsorted(self.offsets)) > 0

    @property
    def as_shown(self) -> NDArray[np.intp]:
        """The entries, with each record's in the order in which they were sent."""
        if self.position is None:
            return np.arange(len(self.slot))
        return np.lexsort((self.position, self.record))

    def mark(self, catalogue: Catalogue) -> Responses:
        """Mark the answers by the catalogue's keys, for calibration and analysis.

        Marking waits until now, so that each version has its keys. Under a corrected DOMC key, only
        the wrong answers of some orders are known. Those orders count as not reached, or the item
        would look harder than it is.
        """
        return self._marked(catalogue, credit=False).responses

    def mark_to_score(self, catalogue: Catalogue) -> Marked:
        """Mark the answers for a score, which credits a DOMC item that a wrong key cut short."""
        return self._marked(catalogue, credit=True)

    def _marked(self, catalogue: Catalogue, credit: bool) -> Marked:
        scheduled, outcome, credited = self.scheduled, self.outcome, _NONE
        if np.count_nonzero(waits := outcome == PENDING):  # which says nothing of the item yet
            outcome = np.where(waits, np.uint8(Outcome.NOT_REACHED), outcome)
        if self.detail is not None:
            outcome, chosen = outcome.copy(), np.flatnonzero(outcome == CHOSEN)
            pairs, which = self.detail.pairs(self.slot, chosen)
            is_right = np.array([catalogue.keys[slot].accepts(text) for slot, text in pairs], bool)
            outcome[chosen] = is_right[which] * catalogue.full_marks[self.slot[chosen]]
        if self.detail is not None and catalogue.has_keyed_domc:
            logged = np.flatnonzero(catalogue.keyed_domc[self.slot] & (self.detail.codes >= 0))
            pairs, which = self.detail.pairs(self.slot, logged)
            again = [
                _again(Log.read(text), catalogue.keys[at].options, credit) for at, text in pairs
            ]
            count, mark, is_credited = np.array(again, np.uint8).reshape(-1, 3)[which].T
            scheduled, entries, mark = scheduled.copy(), logged[count > 0], mark[count > 0]
            scheduled[entries] = count[count > 0]
            outcome[entries] = np.select(
                [mark == Outcome.RIGHT, mark == Outcome.OMITTED],
                [catalogue.full_marks[self.slot[entries]], outcome[entries]],
                mark,
            )
            credited = logged[is_credited > 0]
        responses = Responses(catalogue.engine_items, self.offsets, self.slot, scheduled, outcome)
        return Marked(responses, credited)


def _again(delivered: Log, keys: frozenset[str], credit: bool) -> tuple[int, Outcome, bool]:
    """Mark a log again under these keys: its count, its outcome, and whether it is credited.

    The count is 0 if nothing changes.
    """
    log = delivered.under(keys)
    if not delivered.order or log == delivered:
        return 0, Outcome.OMITTED, False
    if not (credit or delivered.always_decides(log)):
        return log.scheduled, Outcome.NOT_REACHED, False
    # One who left the item unfinished was not stopped by the wrong key.
    was_stopped = log.outcome == Outcome.OMITTED and delivered.outcome != Outcome.OMITTED
    return log.scheduled, Outcome.RIGHT if was_stopped else log.outcome, was_stopped
