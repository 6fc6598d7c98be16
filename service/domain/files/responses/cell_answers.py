"""Cells that hold chosen answers, and cells that may hold either answers or scores."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import compress

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.answer_keys import DIGITS, LETTERS, Key, comparable
from ogive.service.domain.files.responses import cell_codes
from ogive.service.domain.files.responses.cell_codes import Cell, CellRefusal, Codebook, token
from ogive.service.kit.errors import Cure
from ogive.service.kit.files import cells
from ogive.service.kit.files.decoding import WESTERN
from ogive.service.kit.schema import Label, fits

Keys = frozenset[str]
Meaning = int | str | CellRefusal  # an outcome, or a chosen answer
_Scored = tuple[Cell, int | CellRefusal]

# Any item may have the first five options; a file must show that it has more.
_OPTION_RUNS = (*map(tuple, (DIGITS, *LETTERS)), ("true", "false"), ("yes", "no"))
_USUAL_OPTIONS = 5
_NINES = re.compile(r"-?9+")
_SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_STRAY = CellRefusal("", "")  # until the rest of the file is known
_AS_ANSWER = Cure("open_answers", "true", "if it is an answer")
_ENCODING = Cure("encoding", None, "to name its encoding, such as windows-1251 for Cyrillic")
_HOLDS = {"answers": "if the cells are the options chosen", "scores": "if they are marked already"}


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
        return all((keys, before) in seen for before in run[_USUAL_OPTIONS - 1 : run.index(label)])

    def read(key: Key, text: str) -> Meaning:
        # No detector can tell one Cyrillic letter from one with an accent, but the keys can.
        if is_guessed and not text.isascii() and not all(map(_is_western, key.options)):
            message = f"Read as {WESTERN}, this is {text[:200]!r}, in other letters than its key."
            return CellRefusal("unknown_encoding", message, _ENCODING)
        meaning = cells.read_escaped(text, partial(_answer, codebook, key))
        if meaning is _STRAY:
            is_answer = codebook.options.open_answers or key.is_several(text)
            if not (is_answer or is_option(key.options, token(text))):
                message = f"{text[:200]!r} does not look like one of this item's options."
                cures, is_code = (
                    (*cell_codes.declaring(text), _AS_ANSWER),
                    cell_codes.is_short(text),
                )
                return CellRefusal("undeclared_code", message, *cures, is_likely=is_code)
            meaning = cells.without_zero_decimals(text)
        if isinstance(meaning, str) and not fits(Label, meaning):
            return CellRefusal("undeclared_code", "An answer is one line, of up to 200 characters.")
        return meaning

    return [read(cell.item.key, cell.text) for cell in found]


def cell_for(codebook: Codebook, key: Key, answer: str) -> str:
    """Write an answer as a cell that reads back as the same answer."""
    return cells.escaped(answer, partial(_answer, codebook, key))


def _answer(codebook: Codebook, key: Key, text: str) -> Meaning:
    keys = key.options
    if comparable(text) in keys and token(text) not in codebook.absences:
        return text
    if (absence := codebook.absence(text)) is not None:
        return absence
    if cells.may_be_thousands(text) and re.sub("[.,]", "", text) in keys:
        message = (
            f"{text!r} is the item's key only if its separator groups thousands. If the answer is "
            "right, write it without the separator. If it is wrong, put an apostrophe before it."
        )
        return CellRefusal("ambiguous_cell", message)
    answer = cells.without_zero_decimals(text)
    if key.accepts(answer):
        return answer
    if respelt := [each for each in keys if token(each) == token(text)]:
        return min(respelt)  # a spreadsheet saves the key 2.50 as 2.5 or 2,5
    return _STRAY if _stands_apart(key, answer) else answer


def either(codebook: Codebook, found: Sequence[Cell], encoding: str | None) -> list[Meaning]:
    """Read cells that may hold scores or answers. A file is taken to keep to one of the two."""
    scored = [(cell, codebook.score(cell.text, cell.item)) for cell in found]
    is_open = [bool(cell.item.key.options) and not cell.item.out_of for cell in found]
    meanings: list[Meaning] = [score for _, score in scored]
    if not any(is_open):
        return meanings
    given = [pair for pair in compress(scored, is_open) if codebook.absence(pair[0].text) is None]
    words, numbers = ([p for p in given if _are_words(p[0].item.key) is so] for so in (True, False))
    by_kind = {True: _by_majority(words), False: _if_clear(codebook, numbers)}
    for at, answer in compress(enumerate(answers(codebook, found, encoding)), is_open):
        (item, text, _), is_score = found[at], isinstance(meanings[at], int)
        holds = codebook.options.cells or by_kind[_are_words(item.key)]
        is_in_doubt = holds is None and codebook.absence(text) is None
        if is_in_doubt and (is_score or not isinstance(answer, CellRefusal)):
            message = f"{text[:200]!r} could be a score or a chosen answer, given this item's keys."
            cures = (Cure("cells", *each) for each in _HOLDS.items())
            meanings[at] = CellRefusal("ambiguous_cell", message, *cures, is_likely=not is_score)
        elif holds in ("answers", None):
            meanings[at] = answer
    return meanings


def _if_clear(codebook: Codebook, given: Sequence[_Scored]) -> str | None:
    """Say "scores" if the cells must be scores, and otherwise None.

    Under keys such as 3 or FALSE, 1 could be either, but no option is numbered 0.
    """
    if codebook.marks:
        return "scores"
    # Beside a 2 or a 3, a 0 may be the code for no answer.
    has_options = any(0 < (n := cells.number(cell.text) or 0) <= 5 and n != 1 for cell, _ in given)
    has_wrong = any(score == Outcome.WRONG for _, score in given) and not has_options
    keys = {key for cell, _ in given for key in cell.item.key.options}
    return "scores" if has_wrong and Outcome.WRONG not in map(codebook.score, keys) else None


def _by_majority(given: Iterable[_Scored]) -> str:
    """Say whether most cells are answers or scores, so that the odd one out is refused."""
    lead = sum(c.times * (-1 if isinstance(s, int) else _has_letter(c.text)) for c, s in given)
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


def _is_western(key: str) -> bool:
    return key.encode(WESTERN, "ignore").decode(WESTERN) == key


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


@lru_cache(4096)
def _are_words(key: Key) -> bool:
    """Tell whether the keys are such as B, which no score could be taken for."""
    return bool(key.options) and all(
        _has_letter(k) and k not in cell_codes.USUAL_MARKS for k in key.options
    )
