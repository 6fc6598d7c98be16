"""Why a response's cell has no meaning, and what would give it one."""

from collections.abc import Sequence
from dataclasses import dataclass

from ogive.engine.errors import listed
from ogive.engine.points import RULE, as_score, written
from ogive.service.kit.errors import Cure, Refusal
from ogive.service.kit.files import cells

AS_POINTS = Cure("cells", "points", "if the cells hold points")
_NO_RESPONSE = {
    "omitted": "if it marks a skipped item, which scores as wrong",
    "not_given": "if it marks an item that was not on the form, which counts for nothing",
    "not_reached": "if it marks an item that was not reached",
}
KEY_ROW = Cure("key_row", None, "if a row of this file has the keys")
MARK_CODES = [Cure(mark, None, f"to give the codes for {mark}") for mark in ("right", "wrong")]


@dataclass(slots=True)
class CellRefusal:
    """Why a cell has no meaning. It is cheap to make, as every answer is first tried as a score."""

    code: str
    message: str
    cures: Sequence[Cure] = ()
    as_code: str | None = None  # the cell, if it could be a code for no response
    is_likely: bool = False  # that the first cure is the right one

    def in_full(self) -> Refusal:
        """Add the cures for a code. Omitted comes first, since it never lets skipping pay."""
        declared = [] if self.as_code is None else declaring(self.as_code)
        return Refusal(self.message, *declared, *self.cures, code=self.code)


def declaring(text: str) -> list[Cure]:
    """Make the cures that declare the text a code for no response. A comma would split it."""
    is_code = "," not in text and len(text) <= 200
    return [Cure(option, text, when) for option, when in _NO_RESPONSE.items() if is_code]


def _is_short(text: str) -> bool:
    return len(text) <= 3 and "," not in text


def undeclared(text: str, has_codes: bool) -> CellRefusal:
    """Refuse a cell that is neither a score nor a known code."""
    message = (
        f"{text[:200]!r} is not a response to this item. If it is a chosen answer, first give the "
        "item its keys."
    )
    is_likely = _is_short(text) and not text.isalpha()
    return CellRefusal("undeclared_code", message, () if has_codes else MARK_CODES, text, is_likely)


def stray(text: str) -> CellRefusal:
    """Refuse an answer that looks more like a code than like one of the item's options."""
    message = f"{text[:200]!r} does not look like one of this item's options."
    as_answer = Cure("open_answers", "true", "if it is an answer")
    return CellRefusal("undeclared_code", message, [as_answer], text, _is_short(text))


def points(text: str, may_infer: bool) -> CellRefusal:
    """Refuse a small number under an item that is only right or wrong."""
    message = (
        f"{text!r} looks like points or a chosen option, but the item is scored only as right or "
        "wrong. "
    )
    if (score := as_score(cells.number(text) or 0)) is None:
        message += f"Points are {RULE}."
    elif may_infer:
        message += "If the cells hold chosen options, first give the items their keys."
        return CellRefusal("partial_credit", message, [AS_POINTS], is_likely=True)
    elif score % 1:
        message += "If the cells hold points, list the item's scores, as in 0, 0.5 and 1."
    else:
        message += "If the cells hold points, give the item its max_score, or else its keys."
    return CellRefusal("partial_credit", message, as_code=text)


def impossible(text: str, scores: Sequence[float], *cures: Cure) -> CellRefusal:
    """Refuse a number that is not one of the item's scores."""
    message = (
        f"This item cannot give a score of {text[:200]}, only {listed(map(written, scores))}. If "
        "that is wrong, give the item its max_score or scores."
    )
    is_far = not 0 <= (cells.number(text) or 0) <= scores[-1] + 2
    as_code = None if cures else text
    return CellRefusal("impossible_score", message, cures, as_code, is_far and _is_short(text))


def without_points(text: str) -> CellRefusal:
    """Refuse a word such as "right" under an item that gives partial credit."""
    message = f"The item gives partial credit, so the cell must hold points, and not {text!r}."
    return CellRefusal("missing_score", message)


def score_or_answer(text: str, could_be_score: bool) -> CellRefusal:
    """Refuse a cell that could be read in two ways, such as 1 under the key 3."""
    message = f"{text[:200]!r} could be a score or a chosen answer, given this item's keys."
    answers = Cure("cells", "answers", "if the cells are the options chosen")
    scores = Cure("cells", "scores", "if they have been marked already")
    return CellRefusal("ambiguous_cell", message, [answers, scores], is_likely=not could_be_score)


def grouped(text: str) -> CellRefusal:
    """Refuse an answer such as 1,000 under the key 1000."""
    message = (
        f"{text!r} matches the item's key if its separator groups thousands, but not if it starts "
        "decimals. If the answer is right, write it without the separator. If it is wrong, put "
        "an apostrophe in front of it."
    )
    return CellRefusal("ambiguous_cell", message)


def other_alphabet(text: str, key: str, encoding: str) -> CellRefusal:
    """Refuse an answer whose guessed encoding cannot spell the item's key."""
    message = (
        f"The file was read as {encoding}, which makes this answer {text[:200]!r} and cannot "
        f"spell the item's key {key!r}. You can save the file as UTF-8."
    )
    when = "to name its encoding, such as windows-1251 for Cyrillic or windows-1253 for Greek"
    return CellRefusal("unknown_encoding", message, [Cure("encoding", None, when)])
