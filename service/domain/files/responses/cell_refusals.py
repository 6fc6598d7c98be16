"""Why a response's cell has no meaning, and what would give it one."""

from collections.abc import Sequence

from ogive.engine.errors import listed
from ogive.service.kit.errors import Cure, Refusal
from ogive.service.kit.files import cells

AS_POINTS = Cure("cells", "points", "if the cells hold points")
_NO_RESPONSE = {
    "omitted": "if it marks a skipped item, which scores as wrong",
    "not_given": "if it marks an item that was not on the form, which counts for nothing",
    "not_reached": "if it marks an item that was not reached",
}


class LikelyCured(Refusal):
    """A refusal whose first cure is probably the right one."""


def declaring(text: str) -> list[Cure]:
    """Make the cures that declare the text a code for no response. A comma would split it."""
    is_code = "," not in text and len(text) <= 200
    return [Cure(option, text, when) for option, when in _NO_RESPONSE.items() if is_code]


def _perhaps_code(code: str, message: str, text: str, is_likely: bool, *cures: Cure) -> Refusal:
    """Reading a code as omitted never lets skipping pay, so that cure comes first."""
    kind = LikelyCured if is_likely and len(text) <= 3 and declaring(text) else Refusal
    return kind(message, *declaring(text), *cures, code=code)


def undeclared(text: str, has_codes: bool) -> Refusal:
    """Refuse a cell that is neither a score nor a known code."""
    message = (
        f"{text[:200]!r} is not a response to this item. If it is a chosen answer, first give the "
        "item its keys."
    )
    marks = [Cure(mark, None, f"to give the codes for {mark}") for mark in ("right", "wrong")]
    return _perhaps_code(
        "undeclared_code", message, text, not text.isalpha(), *marks * (not has_codes)
    )


def stray(text: str) -> Refusal:
    """Refuse an answer that looks more like a code than like one of the item's options."""
    message = f"{text[:200]!r} does not look like one of this item's options."
    as_answer = Cure("open_answers", "true", "if it is an answer")
    return _perhaps_code("undeclared_code", message, text, True, as_answer)


def points(text: str, may_infer: bool) -> Refusal:
    """Refuse a small number under an item that is only right or wrong."""
    message = (
        f"{text!r} looks like points or a chosen option, but the item is scored only as right or "
        "wrong. "
    )
    if (cells.number(text) or 0) % 1:
        message += (
            "Scores must be whole numbers. For half points, double the item's points in the "
            "file, and give the item a max_score to match."
        )
    elif may_infer:
        message += "If the cells hold chosen options, first give the items their keys."
        return LikelyCured(message, AS_POINTS, code="partial_credit")
    else:
        message += "If the cells hold points, give the item its max_score, or else its keys."
    return Refusal(message, *declaring(text), code="partial_credit")


def impossible(text: str, scores: Sequence[int]) -> Refusal:
    """Refuse a number that is not one of the item's scores."""
    message = (
        f"This item cannot give a score of {text[:200]}, only {listed(map(str, scores))}. If that "
        "is wrong, give the item its max_score or scores."
    )
    is_far = not 0 <= (cells.number(text) or 0) <= scores[-1] + 2
    return _perhaps_code("impossible_score", message, text, is_far)


def impossible_share(text: str, out_of: float, scores: Sequence[int]) -> Refusal:
    """Refuse a mark that falls between two of the item's scores."""
    message = (
        f"The mark {text[:200]} out of {out_of:g} does not make a whole score on an item worth "
        f"{scores[-1]}. Add the item first, with a max_score that makes every mark whole: 2 for "
        "halves, or 3 for thirds."
    )
    return Refusal(message, code="impossible_score")


def without_points(text: str) -> Refusal:
    """Refuse a word such as "right" under an item that gives partial credit."""
    message = f"The item gives partial credit, so the cell must hold points, and not {text!r}."
    return Refusal(message, code="missing_score")


def score_or_answer(text: str, could_be_score: bool) -> Refusal:
    """Refuse a cell that could be read in two ways, such as 1 under the key 3."""
    message = f"{text[:200]!r} could be a score or a chosen answer, given this item's keys."
    answers = Cure("cells", "answers", "if the cells are the options chosen")
    scores = Cure("cells", "scores", "if they have been marked already")
    return (Refusal if could_be_score else LikelyCured)(
        message, answers, scores, code="ambiguous_cell"
    )


def grouped(text: str) -> Refusal:
    """Refuse an answer such as 1,000 under the key 1000."""
    message = (
        f"{text!r} matches the item's key if its separator groups thousands, but not if it starts "
        "decimals. If the answer is right, write it without the separator. If it is wrong, put "
        "an apostrophe in front of it."
    )
    return Refusal(message, code="ambiguous_cell")


def other_alphabet(text: str, key: str, encoding: str) -> Refusal:
    """Refuse an answer whose guessed encoding cannot spell the item's key."""
    message = (
        f"The file was read as {encoding}, which makes this answer {text[:200]!r} and cannot "
        f"spell the item's key {key!r}. You can save the file as UTF-8."
    )
    when = "to name its encoding, such as windows-1251 for Cyrillic or windows-1253 for Greek"
    return Refusal(message, Cure("encoding", None, when), code="unknown_encoding")
