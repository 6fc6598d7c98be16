"""What the cell of a response means: a score, a chosen answer, or a code for neither."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum
from functools import lru_cache, partial
from typing import NamedTuple

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.catalogue import comparable
from ogive.service.domain.records.files.options import RecordFileOptions
from ogive.service.domain.records.submission import UNANSWERED
from ogive.service.kit.errors import Invalid
from ogive.service.kit.files import cells, names
from ogive.service.kit.schema import Label, fits

NOT_GIVEN = -1  # in place of an outcome; such an entry is dropped before it is checked

Keys = frozenset[str]

_DECLARE = "If it is a code, declare it with ?not_given=, ?omitted= or ?not_reached="


class Refusal(Enum):
    """Why a cell has no meaning: the error's code, and its message."""

    UNDECLARED = (
        "undeclared_code",
        f"{{!r}} is not a response to this item. {_DECLARE}; or, for scores other than 0 and 1, "
        "?right= and ?wrong=. Chosen answers need the item's answer_keys.",
    )
    STRAY = (
        "undeclared_code",
        f"{{!r}} stands apart from this item's options. {_DECLARE}. If it is an answer, pass "
        "?open_answers=true.",
    )
    PARTIAL = (
        "partial_credit",
        "{!r} looks like partial credit, but a response is right or wrong. Say which scores are "
        f"which, as in ?right=2&wrong=0,1. {_DECLARE}.",
    )
    AMBIGUOUS = (
        "ambiguous_cell",
        "{!r} could be a score or a chosen answer, given this item's keys. Pass ?cells=scores or "
        "?cells=answers.",
    )
    GROUPED = (
        "ambiguous_cell",
        "{!r} is the key if that mark groups thousands, and wrong if it starts decimals. Write the "
        "number without the mark, or with an apostrophe in front if it is wrong.",
    )


Meaning = int | str | Refusal  # an outcome, or a chosen answer

_SCORES = dict.fromkeys(("1", "true", "correct", "right", "yes"), Outcome.RIGHT) | dict.fromkeys(
    ("0", "false", "incorrect", "wrong", "no"), Outcome.WRONG
)
_MARKS = (Outcome.WRONG, Outcome.RIGHT)
_DECLARABLE = {"not_given": NOT_GIVEN, **UNANSWERED, "right": Outcome.RIGHT, "wrong": Outcome.WRONG}

# How options are labelled. Any item may have the first five; a file must show that it has more.
_OPTION_RUNS = (tuple("12345678"), tuple("abcdefgh"), ("true", "false"), ("yes", "no"))
_USUAL_OPTIONS = 5
_NINES = re.compile(r"-?9+")


class Cell(NamedTuple):
    """A text, under the items that have these keys."""

    keys: Keys
    text: str
    times: int


class Codes:
    def __init__(self, options: RecordFileOptions) -> None:
        declared: dict[str, int] = {}
        for option, meaning in _DECLARABLE.items():
            for code in (code for text in getattr(options, option) for code in text.split(",")):
                if declared.setdefault(_token(code), meaning) != meaning:
                    message = f"The code {code[:200]!r} is declared to mean two things."
                    raise Invalid.at(f"query.{option}", "conflicting_codes", message)
        self._holds, self._open_answers = options.cells, options.open_answers
        self._absent = {code: m for code, m in declared.items() if m not in _MARKS}
        # In a file coded 1 and 2, the usual meaning of 1 must not apply.
        self._scores = {code: m for code, m in declared.items() if m in _MARKS} or _SCORES

    def absence(self, text: str) -> int | None:
        """Why there is no response, if the cell says that there is none."""
        if (declared := self._absent.get(_token(text))) is not None:
            return declared
        return NOT_GIVEN if cells.is_missing(text) else UNANSWERED.get(names.loose(text))

    def is_blank(self, text: str) -> bool:
        """Empty, and not declared to mean anything else."""
        return not text and self.score(text) == NOT_GIVEN

    def score(self, text: str) -> int | Refusal:
        if self._scores is not _SCORES and _token(text) in self._scores:
            return self._scores[_token(text)]
        if (absence := self.absence(text)) is not None:
            return absence
        if (score := self._scores.get(_token(text))) is not None:
            return score
        return Refusal.PARTIAL if 0 < (cells.number(text) or 0) <= 5 else Refusal.UNDECLARED

    def answers(self, found: Sequence[Cell]) -> list[Meaning]:
        """What would be stray in a cell alone is an answer if the file shows it to be an option."""
        seen = {(cell.keys, _token(cell.text)) for cell in found}
        counts_from_zero = any("0" in cell.keys for cell in found)

        def is_option(keys: Keys, token: str) -> bool:
            run = _option_run(keys)
            if token not in run:
                return token == "0" and counts_from_zero and "1" in run
            return all(
                (keys, earlier) in seen for earlier in run[_USUAL_OPTIONS - 1 : run.index(token)]
            )

        def read(keys: Keys, text: str) -> Meaning:
            meaning = cells.read_escaped(text, partial(self._answer, keys))
            if meaning == Refusal.STRAY and (self._open_answers or is_option(keys, _token(text))):
                meaning = cells.without_zero_decimals(text)
            return (
                Refusal.UNDECLARED
                if isinstance(meaning, str) and not fits(Label, meaning)
                else meaning
            )

        return [read(cell.keys, cell.text) for cell in found]

    def cell_for_answer(self, keys: Keys, answer: str) -> str:
        return cells.escaped(answer, partial(self._answer, keys))

    def _answer(self, keys: Keys, text: str) -> Meaning:
        is_key = comparable(text) in keys and _token(text) not in self._absent
        if is_key:
            return text
        if (absence := self.absence(text)) is not None:
            return absence
        if cells.may_be_thousands(text) and re.sub("[.,]", "", text) in keys:
            return Refusal.GROUPED
        answer = cells.without_zero_decimals(text)
        if comparable(answer) in keys:
            return answer
        if respelt := [key for key in keys if _token(key) == _token(text)]:
            return min(respelt)  # a spreadsheet saves the key 2.50 as 2.5 or 2,5
        return Refusal.STRAY if _stands_apart(keys, answer) else answer

    def either(self, found: Sequence[Cell]) -> list[Meaning]:
        """For cells that may hold scores or answers. A file is taken to keep to one of the two."""
        scores = [self.score(cell.text) for cell in found]
        given = [
            (cell, score)
            for cell, score in zip(found, scores, strict=True)
            if cell.keys and self.absence(cell.text) is None
        ]
        under_words = self._holds or _by_majority(p for p in given if _are_words(p[0].keys))
        under_numbers = self._holds or self._if_clear(
            [p for p in given if not _are_words(p[0].keys)]
        )
        meanings: list[Meaning] = []
        for cell, score, answer in zip(found, scores, self.answers(found), strict=True):
            holds = under_words if _are_words(cell.keys) else under_numbers
            if cell.keys and holds == "answers":
                meanings.append(answer)
            elif cell.keys and holds is None and self.absence(cell.text) is None:
                meanings.append(Refusal.AMBIGUOUS)
            else:
                meanings.append(score)
        return meanings

    def _if_clear(self, given: Sequence[tuple[Cell, int | Refusal]]) -> str | None:
        """Under keys such as 3 or FALSE, 1 could be either. But no option is numbered 0."""
        if self._scores is not _SCORES:
            return "scores"
        scores = {score for _, score in given}
        # Beside a 2 or a 3, a 0 may be the code for no answer.
        has_wrong = Outcome.WRONG in scores and Refusal.PARTIAL not in scores
        keys = {key for cell, _ in given for key in cell.keys}
        return "scores" if has_wrong and Outcome.WRONG not in map(self.score, keys) else None


def _by_majority(given: Iterable[tuple[Cell, int | Refusal]]) -> str:
    """So that the odd cell out is the one refused."""
    lead = sum(
        -cell.times if score in _MARKS else cell.times * _has_letter(cell.text)
        for cell, score in given
    )
    return "answers" if lead > 0 else "scores"


def _stands_apart(keys: Keys, answer: str) -> bool:
    """More like a code than a wrong answer, as 9 is under the key 3, or X or * under B."""
    if run := _option_run(keys):
        return comparable(answer) not in run[:_USUAL_OPTIONS]
    if _are_words(keys):
        return not _has_letter(answer)
    return bool(keys and _NINES.fullmatch(answer))


@lru_cache(4096)
def _option_run(keys: Keys) -> tuple[str, ...]:
    """Empty unless the keys are labels of options."""
    return next((run for run in _OPTION_RUNS if keys and keys <= set(run[:_USUAL_OPTIONS])), ())


@lru_cache(4096)
def _token(text: str) -> str:
    """Alike for 9, 9.0 and 9e0, and in any letter case."""
    number = cells.number(text.strip())
    return comparable(text) if number is None else cells.text_of(number)


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


@lru_cache(4096)
def _are_words(keys: Keys) -> bool:
    """Keys such as B, which no score could be taken for."""
    return bool(keys) and all(_has_letter(key) and key not in _SCORES for key in keys)
