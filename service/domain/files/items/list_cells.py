"""The cells of an item that hold lists: its keys, options, scores and enemies."""

import re
from collections.abc import Callable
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
    """Read an item's keys, from A|B or a JSON list. A,B is taken only if all are needed."""
    if cells.is_missing(text):
        return None
    if _JSON_LIST.match(text):
        keys = from_json(text)
    elif _OPTIONS_LISTED.fullmatch(text) and marking == "all":
        keys = re.findall(r"\w", text)
    elif _OPTIONS_LISTED.fullmatch(text) or (text[0], text[-1]) == ("[", "]"):
        message = 'If either of two answers is right, write A|B. If one has a comma, write ["A,B"].'
        cures = [Cure("marking", "all", "if a right answer is all of these")]
        raise Refusal(message, *([] if marking or text[0] == "[" else cures))
    else:
        keys = [_key(key.strip()) for key in text.split(LIST_SEPARATOR)]
    return list(adapter(AnswerKeys).validate_python(keys))


def _key(text: str) -> str:
    key = cells.without_zero_decimals(text)
    if key != text and cells.may_be_thousands(text):
        raise ValueError(f"{text!r} could be {key} or {key}000. Write the key in digits alone.")
    return key


def write(values: list[str] | None, read: Callable[[str], object]) -> str | None:
    """Write a list as one cell: in JSON wherever `read` would take the plain form otherwise."""
    if not values:
        return None
    with suppress(ValueError):
        if cells.optional(read)(plain := LIST_SEPARATOR.join(values)) == values:
            return plain
    return to_json(values).decode()


def read_enemies(text: str) -> list[str]:
    """Read the ids of an item's enemies. An id can hold a space, so spaces do not separate."""
    if _JSON_LIST.match(text):
        return list(from_json(text))
    return [name.strip() for name in re.split("[|,;]", text) if name.strip()]


def read_option_ids(text: str) -> list[str]:
    """Read the ids of a DOMC item's options, from a JSON list or with any usual separator."""
    ids = from_json(text) if _JSON_LIST.match(text) else re.findall(r"[^\s|,;]+", text)
    return list(adapter(OptionIds).validate_python(ids))


def read_scores(text: str) -> list[float]:
    """Read the scores that an item can give, as in 0|2, 0,1,2 or 0|0,5|1.

    A comma starts decimals only where something else separates the scores.
    """
    text = text.strip("[] ")
    separator = r"\s*[|;]\s*|\s*,\s+|\s+,?" if re.search(r"[|;\s]", text) else ","
    scores = [cells.number(each) for each in re.split(separator, text)]
    if None in scores:
        raise ValueError("List the scores that the item can give, as in 0|2 or 0|0.5|1.")
    return [score or 0 for score in scores]
