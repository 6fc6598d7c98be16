"""The attempts at one item, as responses. The platform's score holds wherever it gave one.

A response is stored as a score or as an answer. The answer is kept if the item's key gives it the
platform's score, since only an answer can be marked again under a corrected key.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ogive.engine.points import as_score, scores_up_to, written
from ogive.service.domain.banks.answer_keys import Key
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.files.qti import answers
from ogive.service.domain.files.qti.sittings import Attempt
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.kit.errors import Cure, Refusal
from ogive.service.kit.files import cells
from ogive.service.kit.schema import Label, fits

Said = dict[str, Any]  # the fields of a response that give its outcome

_ENOUGH_FOR_GAPS = 100  # responses, to be sure that an item gives no partial credit


def is_an_item(attempts: Sequence[Attempt]) -> bool:
    """Tell an item from a page of instructions or a survey's question, which can earn nothing."""
    return any(
        each.score or (each.maximum != 0 and (each.parts or each.maximum or each.score is not None))
        for each in attempts
    )


def new_item(item_id: str, attempts: Sequence[Attempt]) -> Item:
    """Make an item from its results alone. It has a key if they state one that explains them."""
    earned = {as_score(each.score or 0) or 0 for each in attempts}
    stated = {each.maximum for each in attempts if each.maximum}
    if not stated and any(_needs_a_rater(each) for each in attempts):
        raise Refusal(
            f"{item_id!r} has answers that wait for marks, and the results do not say what it is "
            "worth. Add the item first, with its maximum score.",
            code="unknown_item",
        )
    most = max(*earned, *(as_score(each) or 1 for each in stated), 0) or 1
    keys = {each.key for each in attempts if each.key}
    scored = [each for each in attempts if each.score is not None and each.answer]
    if len(keys) == 1 and earned <= {0, most}:
        marking, *answer_keys = keys.pop()
        key = Key.parse(answer_keys, marking)
        explains = all(key.accepts(each.answer) == bool(each.score) for each in scored)
        if explains and (marking == "any" or most == 1 or len(scored) >= _ENOUGH_FOR_GAPS):
            return Item(id=item_id, scores=[0, most], answer_keys=answer_keys, marking=marking)
    if earned <= {0, most} and len(scored) >= _ENOUGH_FOR_GAPS and most != 1:
        return Item(id=item_id, scores=[0, most])
    scores = scores_up_to(most, earned)
    if scores == list(range(len(scores))) or len(scores) > 101:
        return Item(id=item_id, max_score=most)
    return Item(id=item_id, scores=scores)


def _needs_a_rater(attempt: Attempt) -> bool:
    """A choice with no score is more likely to lack a key than to wait for someone."""
    is_open = attempt.awaits_mark or not attempt.is_choice
    return attempt.score is None and is_open and bool(attempt.answer or not attempt.parts)


class Marker:
    """Reads the attempts at one item."""

    def __init__(
        self,
        item: Item,
        attempts: Sequence[Attempt],
        options: RecordFileOptions,
        former_keys: Callable[[], set[Key]],
    ) -> None:
        self.item, self.options, self.former_keys = item, options, former_keys
        self.key = Key() if item.domc else Key.parse(item.answer_keys, item.marking)
        self.penalties = {cells.number(c) for codes in options.wrong for c in codes.split(",")}
        self.by_maximum: dict[float | None, set[float]] = {}
        for each in attempts:
            if each.score and each.score > 0:
                self.by_maximum.setdefault(each.maximum, set()).add(each.score)
        self.is_overruled = False  # whether some score is not the one that the key gives
        self._read: dict[object, Said] = {}

    def read(self, attempt: Attempt) -> Said:
        """Give an attempt's outcome, or raise a `Refusal`."""
        alike = attempt[2:8]  # all that decides it, without its place and time
        if alike not in self._read:
            self._read[alike] = self._outcome(attempt)
        return self._read[alike]

    def _outcome(self, attempt: Attempt) -> Said:
        points = self._points(attempt)
        if not attempt.answer:
            if points or (points == 0 and not attempt.parts):
                return {"score": points}
            is_offline = attempt.awaits_mark and not attempt.parts
            return {"pending": True} if is_offline else {"unanswered": "omitted"}
        if not self.key.options or attempt.parts > 1:
            if points is not None:
                return {"score": points}
            if _needs_a_rater(attempt):
                return {"pending": True}
            raise Refusal(
                f"{self.item.id!r} has no SCORE here, and no key to mark it by. Upload its "
                "package, or give the item its keys.",
                Cure("ignore", self.item.id, "if it is not scored"),
                code="no_answer_keys",
            )
        answer = answers.as_keyed(attempt.answer, self.key)
        if not fits(Label, answer):  # too long to keep, or to be right
            return {"score": points or 0}
        if points is None or self.options.cells == "answers":
            return {"answer": answer}
        if self.key.is_several(answer):
            return {"score": points}
        if self._explains(self.key, answer, points) or any(
            self._explains(key, answer, points) for key in self.former_keys()
        ):
            return {"answer": answer}
        self.is_overruled = True
        return {"score": points}

    def _explains(self, key: Key, answer: str, points: float) -> bool:
        return key.accepts(answers.as_keyed(answer, key)) * self.item.max_score == points

    def _points(self, attempt: Attempt) -> float | None:
        if not (score := attempt.score):
            return score
        if score < 0:
            if as_score(score) == 0 or score in self.penalties:
                return 0
            raise Refusal(
                f"{self.item.id!r} has a SCORE of {score:g}, and no score can be below 0.",
                Cure("wrong", repr(score), "to count it as 0"),
                code="impossible_score",
            )
        points = score * self._weight(attempt.maximum)
        return points if (exact := as_score(points)) is None else exact

    def _weight(self, maximum: float | None) -> float:
        """Find what turns a SCORE into points. A test's weights are in the item, and not in it."""
        possible = self.item.possible_scores
        if maximum:
            weight = self.item.max_score / maximum
        else:
            weight = possible[1] if possible[1] > 1 or len(possible) == 2 else 1
        if as_score(maximum or 0) == self.item.max_score or weight == 1:
            return 1
        scores = self.by_maximum[maximum]
        as_points, as_shares = (
            all(as_score(score * factor) in possible for score in scores) for factor in (1, weight)
        )
        # Some items declare a maximum that they do not award, so their stated scores come first.
        is_believed = not maximum or self.item.scores
        if not as_points or (is_believed and not as_shares):
            return weight if as_shares else 1
        if self.options.scores_are:
            return weight if self.options.scores_are == "shares" else 1
        cures = [Cure("scores_are", "points", "if SCORE is the item's points as it stands")]
        if as_shares:
            cures.append(Cure("scores_are", "shares", f"to multiply SCORE by {written(weight)}"))
        results = f"is out of {maximum:g}" if maximum else "may be before the test's weights"
        raise Refusal(
            f"{self.item.id!r} is worth {written(self.item.max_score)} in the bank, but its SCORE "
            f"{results}. If the bank is wrong, correct the item's scores.",
            *cures,
            code="ambiguous_score",
        )
