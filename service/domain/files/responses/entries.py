"""From the cells of responses to the columns of a submission, for long and wide files alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.schemas import MAX_OPTIONS
from ogive.service.domain.files.responses.cell_codes import Codes, Meaning
from ogive.service.domain.files.responses.cell_refusals import Refusal
from ogive.service.domain.records.submission import CHOSEN, Coded
from ogive.service.kit.errors import Place
from ogive.service.kit.files import cells
from ogive.service.kit.files.advice import FileFaults
from ogive.service.kit.files.table import Column

_IMPOSSIBLE_COUNT = 255
_MOST_CODES = 4  # more kinds of odd cell than this have another cause


@dataclass
class Outcomes:
    outcome: NDArray[np.int8]  # or NOT_GIVEN
    answer: Coded | None = None


def refuse(
    cell: Coded, meanings: Sequence[Meaning], faults: FileFaults, place: Callable[[int], Place]
) -> None:
    """The entries whose cell has no meaning."""
    refusals = {at: m for at, m in enumerate(meanings) if isinstance(m, Refusal)}
    for code in dict.fromkeys(refusal.code for refusal in refusals.values()):
        is_refused = np.zeros(len(meanings), bool)
        is_refused[[at for at, refusal in refusals.items() if refusal.code == code]] = True
        faults.add_each(
            code,
            np.flatnonzero(is_refused[cell.codes]),
            lambda at: (refusals[cell.codes[at]].message, place(at)),
        )
    advice = dict.fromkeys(filter(None, (refusal.advice for refusal in refusals.values())))
    if ("cells", "points") in advice:  # if the file has no zero, they are more like options
        advice = dict.fromkeys([("cells", "points")] if Outcome.WRONG in meanings else [])
    for option, value in advice if len(advice) <= _MOST_CODES else ():
        faults.advise(option, value)


def stand_ins(meanings: Sequence[Meaning]) -> NDArray[np.int8]:
    """The outcome of each. Of an omitted item the validator has no more to say."""
    by_type: dict[type, int] = {str: CHOSEN, Refusal: Outcome.OMITTED}
    return np.array([by_type.get(type(meaning), meaning) for meaning in meanings], np.int8)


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
