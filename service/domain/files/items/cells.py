"""The cells of an item that hold lists: its keys, its options and its scores."""

import re
from contextlib import suppress

from pydantic_core import from_json, to_json

from ogive.service.domain.banks.schemas import AnswerKeys, OptionIds
from ogive.service.kit.errors import Cure, Refusal
from ogive.service.kit.files import cells
from ogive.service.kit.files.writing import LIST_SEPARATOR
from ogive.service.kit.schema import adapter

_OPTIONS_LISTED = re.compile(r"[a-z](\s*[,;/]\s*[a-z])+|[1-8](\s*[,;]\s*[1-8])+", re.IGNORECASE)
_JSON_LIST = re.compile(r'\[\s*"')


def read_keys(text: str, marking: str | None = None) -> list[str] | None:
    if cells.is_missing(text):
        return None
    if _JSON_LIST.match(text):
        keys = from_json(text)
    elif _OPTIONS_LISTED.fullmatch(text) and marking == "all":
        keys = re.findall(r"\w", text)
    elif _OPTIONS_LISTED.fullmatch(text) or (text[0], text[-1]) == ("[", "]"):
        cures = [] if marking else [Cure("marking", "all", "if a right answer is all of these")]
        raise Refusal(
            "If either of two answers is right, write A|B. If one answer has a comma in it, write "
            '["A,B"].',
            *(cures if _OPTIONS_LISTED.fullmatch(text) else ()),
        )
    else:
        keys = [_key(key.strip()) for key in text.split(LIST_SEPARATOR)]
    checked: list[str] = adapter(AnswerKeys).validate_python(keys)
    return checked


def _key(text: str) -> str:
    key = cells.without_zero_decimals(text)
    if key != text and cells.may_be_thousands(text):
        raise ValueError(f"{text!r} could be {key} or {key}000. Write the key in digits alone.")
    return key


def keys_cell(keys: list[str]) -> str:
    """As a JSON list wherever the plain form would be read as something else."""
    plain = LIST_SEPARATOR.join(keys)
    with suppress(ValueError):
        if read_keys(plain) == keys:
            return plain
    return to_json(keys).decode()


def read_option_ids(text: str) -> list[str] | None:
    if cells.is_missing(text):
        return None
    ids = from_json(text) if _JSON_LIST.match(text) else re.findall(r"[^\s|,;]+", text)
    checked: list[str] = adapter(OptionIds).validate_python(ids)
    return checked


def read_scores(text: str) -> list[int]:
    scores = re.split(r"\s*[|,; ]\s*", text.strip("[] "))
    if not all(score.isascii() and score.isdigit() and len(score) < 4 for score in scores):
        raise ValueError("List the scores that the item can give, as in 0|2.")
    return list(map(int, scores))
