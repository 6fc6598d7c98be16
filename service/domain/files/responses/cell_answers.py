"""Cells that hold chosen answers, and cells that may hold either answers or scores."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.answer_keys import DIGITS, LETTERS, Key, comparable
from ogive.service.domain.files.responses import cell_refusals
from ogive.service.domain.files.responses.cell_codes import (
    USUAL_MARKS,
    Cell,
    Codebook,
    Meaning,
    token,
)
from ogive.service.domain.files.responses.cell_refusals import CellRefusal
from ogive.service.kit.files import cells
from ogive.service.kit.files.decoding import WESTERN
from ogive.service.kit.schema import Label, fits

Keys = frozenset[str]
_Scored = tuple[Cell, int | CellRefusal]

# Any item may have the first five options; a file must show that it has more.
_OPTION_RUNS = (*map(tuple, (DIGITS, *LETTERS)), ("true", "false"), ("yes", "no"))
_USUAL_OPTIONS = 5
_NINES = re.compile(r"-?9+")
_SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_STRAY = CellRefusal("", "")  # until the rest of the file is known


def answers(codebook: Codebook, found: Sequence[Cell], encoding: str | None) -> list[Meaning]:
    """Read cells as chosen answers, or as codes for no response.

    What would be stray in a cell alone is an answer if the file shows it to be an option.
    """
    seen = {(cell.item.key.options, token(cell.text)) for cell in found}
    counts_from_zero = any("0" in cell.item.key.options for cell in found)
    is_guessed = encoding == WESTERN and not codebook.options.encoding

    def is_option(keys: Keys, label: str) -> bool:
        run = _option_run(keys)
        if label not in run:
            return label == "0" and counts_from_zero and "1" in run
        return all(
            (keys, earlier) in seen for earlier in run[_USUAL_OPTIONS - 1 : run.index(label)]
        )

    def read(key: Key, text: str) -> Meaning:
        if is_guessed and not text.isascii() and (foreign := _not_western(key.options)):
            return cell_refusals.other_alphabet(text, foreign, WESTERN)
        meaning = cells.read_escaped(text, partial(_answer, codebook, key))
        if meaning is _STRAY:
            is_answer = codebook.options.open_answers or key.is_several(
                text
            )  # the validator's matter
            if not (is_answer or is_option(key.options, token(text))):
                return cell_refusals.stray(text)
            meaning = cells.without_zero_decimals(text)
        if isinstance(meaning, str) and not fits(Label, meaning):
            return cell_refusals.undeclared(text, True)
        return meaning

    return [read(cell.item.key, cell.text) for cell in found]


def cell_for(codebook: Codebook, key: Key, answer: str) -> str:
    """Write an answer as a cell that reads back as the same answer."""
    return cells.escaped(answer, partial(_answer, codebook, key))


def _answer(codebook: Codebook, key: Key, text: str) -> Meaning:
    keys = key.options
    if comparable(text) in keys and codebook.declared_absence(text) is None:
        return text
    if (absence := codebook.absence(text)) is not None:
        return absence
    if cells.may_be_thousands(text) and re.sub("[.,]", "", text) in keys:
        return cell_refusals.grouped(text)
    answer = cells.without_zero_decimals(text)
    if key.accepts(answer):
        return answer
    if respelt := [each for each in keys if token(each) == token(text)]:
        return min(respelt)  # a spreadsheet saves the key 2.50 as 2.5 or 2,5
    return _STRAY if _stands_apart(key, answer) else answer


def either(codebook: Codebook, found: Sequence[Cell], encoding: str | None) -> list[Meaning]:
    """Read cells that may hold scores or answers. A file is taken to keep to one of the two."""
    scores = [codebook.score(cell.text, cell.item) for cell in found]
    is_open = [bool(cell.item.key.options) and not cell.item.out_of for cell in found]
    if not any(is_open):
        return list(scores)
    given = [
        (cell, score)
        for cell, score, may_be_answer in zip(found, scores, is_open, strict=True)
        if may_be_answer and codebook.absence(cell.text) is None
    ]
    stated = codebook.options.cells
    under_words = stated or _by_majority(pair for pair in given if _are_words(pair[0].item.key))
    under_numbers = stated or _if_clear(
        codebook, [p for p in given if not _are_words(p[0].item.key)]
    )
    meanings: list[Meaning] = list(scores)
    for at, (cell, answer) in enumerate(
        zip(found, answers(codebook, found, encoding), strict=True)
    ):
        holds = under_words if _are_words(cell.item.key) else under_numbers
        if is_open[at] and holds in ("answers", None):
            meanings[at] = answer
        if is_open[at] and holds is None and codebook.absence(cell.text) is None:
            could_be_score = isinstance(scores[at], int)
            if could_be_score or not isinstance(answer, CellRefusal):
                meanings[at] = cell_refusals.score_or_answer(cell.text, could_be_score)
    return meanings


def _if_clear(codebook: Codebook, given: Sequence[_Scored]) -> str | None:
    """Say "scores" if the cells must be scores, and otherwise None.

    Under keys such as 3 or FALSE, 1 could be either, but no option is numbered 0.
    """
    if codebook.marks:
        return "scores"
    # Beside a 2 or a 3, a 0 may be the code for no answer.
    has_options = any(
        0 < (cells.number(cell.text) or 0) <= 5 and token(cell.text) != "1" for cell, _ in given
    )
    has_wrong = any(score == Outcome.WRONG for _, score in given) and not has_options
    keys = {key for cell, _ in given for key in cell.item.key.options}
    return "scores" if has_wrong and Outcome.WRONG not in map(codebook.score, keys) else None


def _by_majority(given: Iterable[_Scored]) -> str:
    """Say whether most cells are answers or scores, so that the odd one out is refused."""
    lead = sum(
        -cell.times if isinstance(score, int) else cell.times * _has_letter(cell.text)
        for cell, score in given
    )
    return "answers" if lead > 0 else "scores"


def _stands_apart(key: Key, answer: str) -> bool:
    """Tell whether an answer looks like a code, as 9 does under the key 3, or X under B."""
    if run := _option_run(key.options):
        chosen = key.chosen(answer)
        return not (chosen and chosen.issubset(run if len(chosen) > 1 else run[:_USUAL_OPTIONS]))
    if _are_words(key):
        return not _has_letter(answer) or bool(_SHEET_ERROR.fullmatch(answer))
    return bool(key.options and (_NINES.fullmatch(answer) or _SHEET_ERROR.fullmatch(answer)))


@lru_cache(4096)
def _option_run(keys: Keys) -> tuple[str, ...]:
    """Find the run of options' labels that holds all the keys, or give an empty one."""
    return next((run for run in _OPTION_RUNS if keys and keys <= set(run[:_USUAL_OPTIONS])), ())


def _not_western(keys: Keys) -> str:
    """Find a key that Windows-1252 cannot spell, or give an empty text.

    No detector can tell one Cyrillic letter from one with an accent, but the keys can.
    """
    return min(
        (key for key in keys if key.encode(WESTERN, "ignore").decode(WESTERN) != key), default=""
    )


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


@lru_cache(4096)
def _are_words(key: Key) -> bool:
    """Tell whether the keys are such as B, which no score could be taken for."""
    return bool(key.options) and all(_has_letter(k) and k not in USUAL_MARKS for k in key.options)
