"""Checked responses, not yet marked: the form in which records are stored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Responses
from ogive.service.domain.banks.catalogue import Catalogue, comparable
from ogive.service.domain.records.submission import CHOSEN, Coded


@dataclass(slots=True)
class Sheets:
    """Laid out like the engine's Responses, with a bank's slots for items."""

    offsets: NDArray[np.int64]
    slot: NDArray[np.uint16]
    scheduled: NDArray[np.uint8]
    outcome: NDArray[np.uint8]
    detail: Coded | None  # a standard item's chosen answer, or a DOMC item's option-level log
    is_seed: NDArray[np.bool_] | None = None
    form_ids: Sequence[str | None] | None = None  # by record

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def between(self, start: int, stop: int) -> "Sheets":
        """Consecutive records."""
        entries = slice(self.offsets[start], self.offsets[stop])
        return Sheets(
            self.offsets[start : stop + 1] - self.offsets[start],
            self.slot[entries],
            self.scheduled[entries],
            self.outcome[entries],
            self.detail and self.detail.take(entries),
            None if self.is_seed is None else self.is_seed[entries],
            self.form_ids and self.form_ids[start:stop],
        )

    @property
    def record(self) -> NDArray[np.intp]:
        """Of each response."""
        return np.arange(len(self)).repeat(self.offsets[1:] - self.offsets[:-1])

    @property
    def seeds(self) -> list[int]:
        """The slots that were sent as `counted: false`."""
        return [] if self.is_seed is None else self.slot[self.is_seed].tolist()

    def mark(self, catalogue: Catalogue) -> Responses:
        """Marking waits until now, so that each version marks by its own keys."""
        outcome = self.outcome
        if self.detail is not None:
            chosen = np.flatnonzero(outcome == CHOSEN)
            codes, answers = self.detail.take(chosen)
            pairs = self.slot[chosen].astype(np.int64) * len(answers) + codes
            distinct = np.unique(pairs)
            right = [
                comparable(answers[code]) in catalogue.answer_keys[slot]
                for slot, code in (divmod(pair, len(answers)) for pair in distinct.tolist())
            ]
            outcome = outcome.copy()
            is_right = np.array(right, bool)[distinct.searchsorted(pairs)]
            outcome[chosen] = is_right * catalogue.full_marks[self.slot[chosen]]
        return Responses(catalogue.engine_items, self.offsets, self.slot, self.scheduled, outcome)
