"""Why a response's cell has no meaning, and what would give it one."""

from dataclasses import dataclass

from ogive.engine.errors import listed
from ogive.service.kit.files import cells


@dataclass(frozen=True)
class Refusal:
    code: str
    message: str
    advice: tuple[str, str] | None = None  # an option, and its likely value


_DECLARE = (
    "If it is a code for no response, say which kind with ?omitted=, ?not_given= or ?not_reached=."
)


def _as_code(text: str) -> tuple[str, str] | None:
    """Reading a code as omitted never lets skipping pay."""
    return ("omitted", text) if len(text) <= 3 and "," not in text else None


def undeclared(text: str, has_codes: bool) -> Refusal:
    message = f"{text[:200]!r} is not a response to this item. {_DECLARE} "
    message += (
        ""
        if has_codes
        else "If right and wrong are not coded 1 and 0, pass their codes as ?right= and ?wrong=. "
    )
    advice = None if text.isalpha() else _as_code(text)
    return Refusal(
        "undeclared_code",
        message + ("If it is a chosen answer, first give the item its answer_keys."),
        advice,
    )


def stray(text: str) -> Refusal:
    message = (
        f"{text[:200]!r} does not look like one of this item's options. {_DECLARE} If it is an "
        "answer, pass ?open_answers=true."
    )
    return Refusal("undeclared_code", message, _as_code(text))


def points(text: str, may_infer: bool) -> Refusal:
    start = (
        f"{text!r} looks like points or a chosen option, but the item is scored only as right or "
        "wrong. "
    )
    if (cells.number(text) or 0) % 1:
        cure = (
            "Scores must be whole numbers. For half points, double the item's points in the "
            "file, and give the item a max_score to match."
        )
    elif may_infer:
        cure = (
            "If the cells hold points, pass ?cells=points. If they hold chosen options, first "
            "give the items their answer_keys."
        )
        return Refusal("partial_credit", start + cure, ("cells", "points"))
    else:
        cure = (
            "If the cells hold points, give the item its max_score. If they hold chosen options, "
            "give it its answer_keys."
        )
    return Refusal("partial_credit", f"{start}{cure} {_DECLARE}")


def impossible(text: str, scores: tuple[int, ...]) -> Refusal:
    message = (
        f"This item cannot give a score of {text[:200]}, only {listed(map(str, scores))}. If that "
        f"is wrong, give the item its max_score or scores. {_DECLARE}"
    )
    is_code = not 0 <= (cells.number(text) or 0) <= scores[-1] + 2
    return Refusal("impossible_score", message, _as_code(text) if is_code else None)


def impossible_share(text: str, out_of: float, scores: tuple[int, ...]) -> Refusal:
    message = (
        f"The mark {text[:200]} out of {out_of:g} does not make a whole score on an item worth "
        f"{scores[-1]}. Add the item first, with a max_score that makes every mark whole: 2 for "
        "halves, or 3 for thirds."
    )
    return Refusal("impossible_score", message)


def without_points(text: str) -> Refusal:
    message = f"The item gives partial credit, so the cell must hold points, and not {text!r}."
    return Refusal("missing_score", message)


def score_or_answer(text: str, could_be_score: bool) -> Refusal:
    message = (
        f"{text[:200]!r} could be a score or a chosen answer, given this item's keys. Pass "
        "?cells=answers or ?cells=scores."
    )
    return Refusal("ambiguous_cell", message, None if could_be_score else ("cells", "answers"))


def grouped(text: str) -> Refusal:
    message = (
        f"{text!r} matches the item's key if its separator groups thousands, but not if it starts "
        "decimals. If the answer is right, write it without the separator. If it is wrong, put "
        "an apostrophe in front of it."
    )
    return Refusal("ambiguous_cell", message)


def other_alphabet(text: str, key: str, encoding: str) -> Refusal:
    message = (
        f"The file was read as {encoding}, which makes this answer {text[:200]!r} and cannot "
        f"spell the item's key {key!r}. Pass the file's true encoding as ?encoding=, such as "
        "windows-1251 for Cyrillic or windows-1253 for Greek. You can also save the file as "
        "UTF-8."
    )
    return Refusal("unknown_encoding", message)
