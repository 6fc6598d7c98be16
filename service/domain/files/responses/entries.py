"""From the cells of responses to the columns of a submission, for long and wide files alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.schemas import MAX_OPTIONS
from ogive.service.domain.files.responses.cell_codes import Codes, Meaning
from ogive.service.domain.files.responses.cell_refusals import AS_POINTS, LikelyCured
from ogive.service.domain.records.submission import CHOSEN, Coded
from ogive.service.kit.errors import Place, Refusal
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Column, Table

_IMPOSSIBLE_COUNT = 255
_MOST_CODES = 4  # more kinds of odd cell than this have another cause


@dataclass
class Outcomes:
    outcome: NDArray[np.int8]  # or NOT_GIVEN
    answer: Coded | None = None


def refuse(
    table: Table, codes: NDArray[Any], meanings: Sequence[Meaning], place: Callable[[int], Place]
) -> None:
    """Add a fault for each entry whose cell has no meaning. `codes` index the `meanings`."""
    refusals = {at: m for at, m in enumerate(meanings) if isinstance(m, Refusal)}
    table.refuse_cells(codes, refusals, place)
    likely = {r.cures[0].query: r.cures[0] for r in refusals.values() if isinstance(r, LikelyCured)}
    if AS_POINTS.query in likely:  # if the file has no zero, they are more like options
        likely = {AS_POINTS.query: AS_POINTS} if Outcome.WRONG in meanings else {}
    for cure in likely.values() if len(likely) <= _MOST_CODES else ():
        table.faults.advise(cure)


def stand_ins(meanings: Sequence[Meaning]) -> NDArray[np.int8]:
    """The outcome of each. Of an omitted item the validator has no more to say."""
    known = (Outcome.OMITTED if isinstance(each, Refusal) else each for each in meanings)
    return np.array([CHOSEN if isinstance(each, str) else each for each in known], np.int8)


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
