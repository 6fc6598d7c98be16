"""What the cell of a response means as a score, or as a code for no response."""

from functools import lru_cache
from typing import NamedTuple

from ogive.engine.points import TOLERANCE, as_score
from ogive.engine.responses import Outcome, codes_of
from ogive.service.domain.banks.answer_keys import Key, comparable
from ogive.service.domain.files.responses import cell_refusals
from ogive.service.domain.files.responses.cell_refusals import CellRefusal
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.records.submission import PENDING, UNANSWERED
from ogive.service.kit.errors import Cure, Invalid
from ogive.service.kit.files import cells, names

NOT_GIVEN = -1  # in place of an outcome; such an entry is dropped before it is checked

Meaning = int | str | CellRefusal  # an outcome, or a chosen answer

USUAL_MARKS = dict.fromkeys(
    ("1", "true", "correct", "right", "yes"), Outcome.RIGHT
) | dict.fromkeys(("0", "false", "incorrect", "wrong", "no"), Outcome.WRONG)
_MARKS = (Outcome.WRONG, Outcome.RIGHT)
_NO_MARK = {**UNANSWERED, "pending": PENDING}
_DECLARABLE = {"not_given": NOT_GIVEN, **_NO_MARK, "right": Outcome.RIGHT, "wrong": Outcome.WRONG}
_USUAL_ABSENCES = _NO_MARK | dict.fromkeys(
    ("requires_grading", "not_yet_graded"), PENDING
)  # Moodle
MARK_ROUNDING = 0.011  # of a mark and its maximum, which platforms give to two decimals


class ItemScoring(NamedTuple):
    """What bears on the reading of an item's cells."""

    key: Key = Key()
    scores: tuple[float, ...] = (0, 1)
    out_of: float | None = None  # the maximum that the header states, of which cells are shares
    is_new: bool = False


RIGHT_OR_WRONG = ItemScoring()


class Cell(NamedTuple):
    item: ItemScoring
    text: str
    times: int


class Codebook:
    """What cells mean: the codes that the query declares, and otherwise the usual ones."""

    def __init__(self, options: RecordFileOptions) -> None:
        declared: dict[str, int] = {}
        for option, meaning in _DECLARABLE.items():
            for code in (code for text in getattr(options, option) for code in text.split(",")):
                if declared.setdefault(token(code), meaning) != meaning:
                    message = (
                        f"The code {code[:200]!r} is declared to mean two things. List it under "
                        "only one option."
                    )
                    raise Invalid.at(f"query.{option}", "conflicting_codes", message)
        self.options = options
        self._absent = {code: m for code, m in declared.items() if m not in _MARKS}
        self.marks = {code: m for code, m in declared.items() if m in _MARKS}

    def is_declared(self, text: str) -> bool:
        """Tell whether the query gives this text a meaning."""
        return token(text) in self._absent or token(text) in self.marks

    def declared_absence(self, text: str) -> int | None:
        """Give the outcome that the query declares for this text, if it is one of no response."""
        return self._absent.get(token(text))

    def absence(self, text: str) -> int | None:
        """Give the reason that there is no response, if the cell says that there is none."""
        if (declared := self.declared_absence(text)) is not None:
            return declared
        return NOT_GIVEN if cells.is_missing(text) else _USUAL_ABSENCES.get(names.loose(text))

    def score(
        self, text: str, item: ItemScoring = RIGHT_OR_WRONG, is_flag: bool = False
    ) -> int | CellRefusal:
        """Read a cell as an outcome of this item.

        In a column of flags, 1 is full marks. Elsewhere it is 1 point.
        """
        mark, number = self.marks.get(token(text)), cells.number(text)
        if mark is None and (absence := self.absence(text)) is not None:
            return absence
        if number is not None and (item.out_of or (len(item.scores) > 2 and not is_flag)):
            return self._points(text, number, item)
        # In a file coded 1 and 2, the usual meaning of 1 must not apply.
        if not self.marks and (number is None or is_flag or item.scores[-1] == 1):
            mark = USUAL_MARKS.get(token(text))
        if mark is not None:
            if len(item.scores) > 2:
                return cell_refusals.without_points(text)
            return _code(item.scores[mark])
        if number is not None and item.scores[-1] != 1 and not self.marks:
            return self._points(text, number, item)
        if 0 < (number or 0) <= 5:
            may_infer = item.is_new and not (self.options.cells or self.marks)
            return cell_refusals.points(text, may_infer)
        return cell_refusals.undeclared(text, bool(self.marks))

    def _points(self, text: str, number: float, item: ItemScoring) -> int | CellRefusal:
        """Read a number as points, or as a share of the maximum that the header states."""
        most = item.scores[-1]
        scale = (item.out_of or most) / most
        nearest = min(item.scores, key=lambda score: abs(score * scale - number))
        if abs(nearest * scale - number) <= (MARK_ROUNDING if item.out_of else TOLERANCE):
            return _code(nearest)
        if not (self.options.can_add and 0 < (as_score(number / scale) or 0) < most) or item.is_new:
            return cell_refusals.impossible(text, item.scores)
        also = {} if item.out_of else {"cells": "points"}
        cure = Cure("add_items", "true", "to add this score to the item", also)
        return cell_refusals.impossible(text, item.scores, cure)


@lru_cache(256)
def _code(points: float) -> int:
    return int(codes_of(points))


@lru_cache(4096)
def token(text: str) -> str:
    """Reduce a cell to a form that is alike for 9, 9.0 and 9e0, and in any letter case."""
    number = cells.number(text.strip())
    return comparable(text) if number is None else cells.text_of(number)
