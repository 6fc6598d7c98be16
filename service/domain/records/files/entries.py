"""From the cells of responses to the columns of a submission, for long and wide files alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.schemas import MAX_OPTIONS
from ogive.service.domain.records.files.cell_codes import Codes, Meaning, Refusal
from ogive.service.domain.records.submission import CHOSEN, Coded
from ogive.service.kit.errors import Faults, Place
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Column

_IMPOSSIBLE_COUNT = 255


@dataclass
class Outcomes:
    outcome: NDArray[np.int8]  # or NOT_GIVEN
    answer: Coded | None = None


def outcomes(
    cell: Coded, meanings: Sequence[Meaning], faults: Faults, place: Callable[[int], Place]
) -> Outcomes:
    """Give each entry the meaning of its cell, and refuse those that have none."""
    for refusal in Refusal:
        if refusal in meanings:
            code, message = refusal.value
            faults.add_each(
                code,
                np.flatnonzero(np.array([m is refusal for m in meanings])[cell.codes]),
                lambda at, say=message.format: (say(cell.at(at)[:200]), place(at)),  # type: ignore[misc]
            )
    # Of an omitted item the validator has no more to say.
    stand_ins: dict[type, int] = {str: CHOSEN, Refusal: Outcome.OMITTED}
    by_code = np.array([stand_ins.get(type(m), m) for m in meanings], np.int8)
    return Outcomes(by_code[cell.codes], texts_among(meanings, cell.codes))


def texts_among(meanings: Sequence[object], codes: NDArray[Any]) -> Coded | None:
    """The meanings that are text, as a column that is empty elsewhere."""
    texts: dict[str, int] = {}
    recoded = [texts.setdefault(m, len(texts)) if isinstance(m, str) else -1 for m in meanings]
    return Coded(np.array(recoded, np.int32)[codes], list(texts)) if texts else None


def scheduled(column: Column, codes: Codes) -> NDArray[np.uint8]:
    """The validator refuses what is no count at all along with the counts that are out of range."""

    def count(text: str) -> int:
        number = cells.number(text)
        if number in range(MAX_OPTIONS + 1):
            return int(number or 0)
        return _IMPOSSIBLE_COUNT if codes.absence(text) is None else 0

    return column.map(count, np.uint8)
