"""Why a response's cell has no meaning, and what would give it one."""

from dataclasses import dataclass

from ogive.engine.errors import listed
from ogive.service.kit.files import cells


@dataclass(frozen=True)
class Refusal:
    code: str
    message: str
    advice: tuple[str, str] | None = None  # an option, and its likely value


_DECLARE = "If it is a code, declare it with ?omitted=, ?not_given= or ?not_reached=."


def _as_code(text: str) -> tuple[str, str] | None:
    """Reading a code as omitted never lets skipping pay."""
    return ("omitted", text) if len(text) <= 3 and "," not in text else None


def undeclared(text: str, has_codes: bool) -> Refusal:
    message = f"{text[:200]!r} is not a response to this item. {_DECLARE} "
    message += "" if has_codes else "For scores other than 0 and 1, pass ?right= and ?wrong=. "
    advice = None if text.isalpha() else _as_code(text)
    return Refusal(
        "undeclared_code", message + "Chosen answers need the item's answer_keys.", advice
    )


def stray(text: str) -> Refusal:
    message = (
        f"{text[:200]!r} stands apart from this item's options. {_DECLARE} If it is an "
        "answer, pass ?open_answers=true."
    )
    return Refusal("undeclared_code", message, _as_code(text))


def points(text: str, may_infer: bool) -> Refusal:
    start = f"{text!r} looks like points or a chosen option, but the item is right or wrong. "
    if (cells.number(text) or 0) % 1:
        cure = "Scores are whole numbers: double the item's points, and give it that max_score."
    elif may_infer:
        cure = (
            "If cells are points, pass ?cells=points. Chosen options need the items' answer_keys."
        )
        return Refusal("partial_credit", start + cure, ("cells", "points"))
    else:
        cure = "Give the item its max_score, or its answer_keys."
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
        f"{text[:200]} out of {out_of:g} is no whole score on an item worth {scores[-1]}. Add the "
        "item first, with a max_score that makes every mark whole: 2 for halves, or 3 for thirds."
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
        f"{text!r} is the key if that mark groups thousands, and wrong if it starts decimals. "
        "Write the number without the mark, or with an apostrophe in front if it is wrong."
    )
    return Refusal("ambiguous_cell", message)


def other_alphabet(text: str, key: str, encoding: str) -> Refusal:
    message = (
        f"Read as {encoding}, this answer is {text[:200]!r}, and no answer could be the key "
        f"{key!r}. Pass ?encoding= with the file's own, such as windows-1251 for Cyrillic or "
        "windows-1253 for Greek. Or save the file as UTF-8."
    )
    return Refusal("unknown_encoding", message)
