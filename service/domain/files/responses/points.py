"""What an item is worth, where only a file of records says so."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from ogive.engine.items import MAX_SCORE
from ogive.engine.responses import Outcome
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.files.responses.cell_codes import Codes, token
from ogive.service.kit.files import cells

Tally = Iterable[tuple[str, int]]  # each text of an item's cells, and how many have it

_ENOUGH_FOR_GAPS = 100  # responses, to be sure that a score which none has cannot be given


def out_of(item_id: str, maximum: float) -> Item:
    """Platforms scale marks to the quiz's total, so a right answer can be worth 1.25."""
    is_whole = maximum.is_integer() and maximum <= MAX_SCORE
    return Item(id=item_id, max_score=int(maximum) if is_whole else 1)


def by_its_cells(item_id: str, tally: Tally, codes: Codes) -> Item:
    """Worth its highest score. One that stands apart, as 9 does from 0, 1 and 2, may be a code."""
    times: Counter[int] = Counter()
    for text, count in tally:
        if codes.absence(text) is None and (number := cells.number(text)) in range(MAX_SCORE + 1):
            times[int(number or 0)] += count
    scores = sorted({0, *+times})
    steps = [higher - lower for lower, higher in pairwise(scores)]
    if apart := [at for at, step in enumerate(steps) if step >= 3 * min(steps)]:
        scores = scores[: apart[0] + 1]
    if times.total() >= _ENOUGH_FOR_GAPS and 1 < len(scores) <= scores[-1]:
        return Item(id=item_id, scores=scores)
    return Item(id=item_id, max_score=max(scores[-1], 1))


def is_never_right(texts: Iterable[str], codes: Codes) -> bool:
    """Whether the declared codes make every response to an item wrong, though its cells vary."""
    marks = [codes.marks[each] for each in set(map(token, texts)) if each in codes.marks]
    return len(marks) > 1 and Outcome.RIGHT not in marks


NEVER_RIGHT = (
    "With the codes that you gave for right and wrong, no one gets this item right, although its "
    "cells vary. If items are worth different points, leave those codes out, and give each item "
    "its max_score."
)
