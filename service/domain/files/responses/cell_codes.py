"""What the cell of a response means as a score, or as a code for no response."""

from functools import lru_cache
from typing import NamedTuple

from ogive.engine.errors import listed
from ogive.engine.points import RULE, TOLERANCE, as_score, written
from ogive.engine.responses import Outcome, codes_of
from ogive.service.domain.banks.answer_keys import Key, comparable
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.records.submission import PENDING, UNANSWERED
from ogive.service.kit.errors import Cure, Invalid, Refusal
from ogive.service.kit.files import cells, names

NOT_GIVEN = -1  # in place of an outcome; such an entry is dropped before it is checked
MARK_ROUNDING = 0.011  # of a mark and its maximum, which platforms give to two decimals
AS_POINTS = Cure("cells", "points", "if the cells hold points")
KEY_ROW = Cure("key_row", None, "if a row of this file has the keys")
MARK_CODES = [Cure(mark, None, f"to give the codes for {mark}") for mark in ("right", "wrong")]

USUAL_MARKS = dict.fromkeys(("1", "true", "correct", "right", "yes"), Outcome.RIGHT)
USUAL_MARKS |= dict.fromkeys(("0", "false", "incorrect", "wrong", "no"), Outcome.WRONG)
_MARKS = {"right": Outcome.RIGHT, "wrong": Outcome.WRONG}
_NO_MARK = {**UNANSWERED, "pending": PENDING}
_USUAL_ABSENCES = _NO_MARK | {"requires_grading": PENDING, "not_yet_graded": PENDING}  # Moodle's
# Omitted comes first, since it never lets skipping pay.
_NO_RESPONSE = {
    "omitted": "if it marks a skipped item, which scores as wrong",
    "not_given": "if it marks an item that was not on the form, which counts for nothing",
    "not_reached": "if it marks an item that was not reached",
}


class CellRefusal(Refusal):
    """Why a cell has no meaning. `is_likely` says that its first cure is probably the right one."""

    def __init__(self, code: str, message: str, *cures: Cure, is_likely: bool = False) -> None:
        super().__init__(message, *cures, code=code)
        self.is_likely = is_likely


class ItemScoring(NamedTuple):
    """What bears on the reading of an item's cells."""

    key: Key = Key()
    scores: tuple[float, ...] = (0, 1)
    out_of: float | None = None  # the maximum that the header states, of which cells are shares
    is_new: bool = False


_PLAIN = ItemScoring()


class Cell(NamedTuple):
    item: ItemScoring
    text: str
    times: int


class Codebook:
    """What cells mean: the codes that the query declares, and otherwise the usual ones."""

    def __init__(self, options: RecordFileOptions) -> None:
        declared: dict[str, int] = {}
        for option, meaning in {"not_given": NOT_GIVEN, **_NO_MARK, **_MARKS}.items():
            for code in (code for text in getattr(options, option) for code in text.split(",")):
                if declared.setdefault(token(code), meaning) != meaning:
                    message = f"The code {code[:200]!r} is declared to mean two things. Choose one."
                    raise Invalid.at(f"query.{option}", "conflicting_codes", message)
        self.options = options
        self.marks = {code: m for code, m in declared.items() if m in _MARKS.values()}
        self.absences = {code: m for code, m in declared.items() if code not in self.marks}

    def is_declared(self, text: str) -> bool:
        """Tell whether the query gives this text a meaning."""
        return token(text) in self.absences or token(text) in self.marks

    def absence(self, text: str) -> int | None:
        """Give the reason that there is no response, if the cell says that there is none."""
        usual = NOT_GIVEN if text in cells.MISSING else _USUAL_ABSENCES.get(names.loose(text))
        return self.absences.get(token(text), usual)

    def score(
        self, text: str, item: ItemScoring = _PLAIN, is_flag: bool = False
    ) -> int | CellRefusal:
        """Read a cell as an outcome of this item. In a column of flags, 1 is full marks."""
        mark, number = self.marks.get(token(text)), cells.number(text)
        if mark is None and (absence := self.absence(text)) is not None:
            return absence
        if number is not None and (item.out_of or (len(item.scores) > 2 and not is_flag)):
            return self._points(text, number, item)
        # In a file coded 1 and 2, the usual meaning of 1 must not apply.
        if not self.marks and (number is None or is_flag or item.scores[-1] == 1):
            mark = USUAL_MARKS.get(token(text))
        if mark is not None and len(item.scores) > 2:
            message = f"The item gives partial credit, so the cell must hold points, not {text!r}."
            return CellRefusal("missing_score", message)
        if mark is not None:
            return _code(item.scores[mark])
        if number is not None and item.scores[-1] != 1 and not self.marks:
            return self._points(text, number, item)
        if number and 0 < number <= 5:
            return self._not_right_or_wrong(text, number, item)
        return self.undeclared(text)

    def undeclared(self, text: str) -> CellRefusal:
        """Refuse a cell that is neither a score nor a known code."""
        message = (
            f"{text[:200]!r} is not a score. If it is an answer, first give the item its keys."
        )
        cures = [*declaring(text), *([] if self.marks else MARK_CODES)]
        is_likely = is_short(text) and not text.isalpha()
        return CellRefusal("undeclared_code", message, *cures, is_likely=is_likely)

    def _not_right_or_wrong(self, text: str, number: float, item: ItemScoring) -> CellRefusal:
        message = f"{text!r} looks like points or a chosen option, but the item is right or wrong. "
        if as_score(number) is None:
            return CellRefusal("partial_credit", f"{message}Points are {RULE}.", *declaring(text))
        message += "You can upload the items first, with their keys or their scores."
        if item.is_new and not (self.options.cells or self.marks):
            return CellRefusal("partial_credit", message, AS_POINTS, is_likely=True)
        return CellRefusal("partial_credit", message, *self._cures(text, number, item))

    def _points(self, text: str, number: float, item: ItemScoring) -> int | CellRefusal:
        """Read a number as points, or as a share of the maximum that the header states."""
        most = item.scores[-1]
        scale = (item.out_of or most) / most
        nearest = min(item.scores, key=lambda score: abs(score * scale - number))
        if abs(nearest * scale - number) <= (MARK_ROUNDING if item.out_of else TOLERANCE):
            return _code(nearest)
        message = (
            f"This item cannot give a score of {text[:200]}, only "
            f"{listed(map(written, item.scores))}. If that is wrong, correct the item's scores."
        )
        cures = self._cures(text, number / scale, item)
        is_code = is_short(text) and not 0 <= number / scale <= most + 2
        return CellRefusal("impossible_score", message, *cures, is_likely=is_code)

    def _cures(self, text: str, points: float, item: ItemScoring) -> list[Cure]:
        """Offer to add a score that lies between the item's own. Any other may be a code."""
        is_between = 0 < (as_score(points) or 0) < item.scores[-1]
        if item.is_new or self.marks or not (is_between and self.options.can_add):
            return declaring(text)
        also = {} if item.out_of else {"cells": "points"}
        return [Cure("add_items", "true", "to add this score to the item", also)]


@lru_cache(4096)
def declaring(text: str) -> list[Cure]:
    """Make the cures that declare the text a code for no response. A comma would split it."""
    is_code = "," not in text and len(text) <= 200
    return [Cure(option, text, when) for option, when in _NO_RESPONSE.items() if is_code]


def is_short(text: str) -> bool:
    """Tell whether a text is as short as codes for no response are."""
    return len(text) <= 3 and "," not in text


@lru_cache(256)
def _code(points: float) -> int:
    return int(codes_of(points))


@lru_cache(4096)
def token(text: str) -> str:
    """Reduce a cell to a form that is alike for 9, 9.0 and 9e0, and in any letter case."""
    number = cells.number(text.strip())
    return comparable(text) if number is None else cells.text_of(number)
