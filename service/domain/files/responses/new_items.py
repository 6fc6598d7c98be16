"""The scores of an item that a file adds to the bank, as its header and its cells show them."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from math import gcd

from ogive.engine.points import HIGHEST, MAX_SCORE, TWELFTHS, as_score, scores_up_to
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.files.responses.cell_codes import MARK_ROUNDING

Marks = Sequence[tuple[float, int]]  # each number in an item's cells, and how many have it

_ENOUGH_FOR_GAPS = 100  # responses, to be sure that a score which none has cannot be given


def out_of(item_id: str, maximum: float, marks: Marks, maxima: Collection[float]) -> Item:
    """Make an item whose header states its maximum, one of the file's different `maxima`."""
    # Platforms scale marks to the quiz's total, so every right answer can be worth 1.25, or 0.83.
    are_points = len(maxima) > 1 and all(map(as_score, maxima))
    worth = (as_score(maximum) if are_points or maximum.is_integer() else None) or 1
    return _with_scores(item_id, _in_steps(worth, _between(marks, maximum, worth)))


def widened(item: Item, maximum: float | None, marks: Marks) -> Item | None:
    """Add the scores that marks have between an item's own, or give None if there are none."""
    own = {*item.possible_scores}
    scores = sorted(own | _between(marks, maximum or item.max_score, item.max_score))
    is_wider = len(own) < len(scores) <= MAX_SCORE + 1
    return item.model_copy(update={"scores": scores}) if is_wider else None


def _between(marks: Marks, maximum: float, worth: float) -> set[float]:
    """Find the scores under `worth` that marks out of `maximum` stand for."""
    earned = set()
    for mark, _ in marks:
        points = mark * worth / maximum
        nearest = (round(points * parts) / parts for parts in HIGHEST if 0 < points < worth)
        fitting = (each for each in nearest if abs(each * maximum / worth - mark) <= MARK_ROUNDING)
        earned.add(as_score(next(fitting, 0)) or 0)
    return earned


def from_points(item_id: str, marks: Marks) -> Item:
    """Make an item from the points in its cells alone."""
    found = [(score, times) for mark, times in marks if (score := as_score(mark)) is not None]
    scores = sorted({0, *(score for score, times in found if times)})
    steps = [higher - lower for lower, higher in pairwise(scores)]
    # A score that stands apart, as 9 does from 0, 1 and 2, may be a code.
    if apart := [at for at, step in enumerate(steps) if step >= 3 * max(min(steps), 1)]:
        scores = scores[: apart[0] + 1]
    if len(scores) > 1 and sum(times for _, times in found) >= _ENOUGH_FOR_GAPS:
        return _with_scores(item_id, scores)
    return _with_scores(item_id, _in_steps(max(scores[-1], 1), scores))


def _in_steps(most: float, earned: Collection[float]) -> list[float]:
    """List the scores up to `most` in the largest step that fits, so 0 and 5 have none between."""
    step = gcd(*(round(score * TWELFTHS) for score in (most, *earned)))
    return [score for score in scores_up_to(most, earned) if round(score * TWELFTHS) % step == 0]


def _with_scores(item_id: str, scores: list[float]) -> Item:
    """If there are more scores than an item can have, the cells that do not fit are refused."""
    if len(scores) > MAX_SCORE + 1 or scores == list(range(len(scores))):
        return Item(id=item_id, max_score=scores[-1])
    return Item(id=item_id, scores=scores)
