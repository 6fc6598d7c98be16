"""A response variable's values, as an answer or a key of ogive's."""

from typing import Any

from ogive.service.domain.banks.answer_keys import JOINER, Key
from ogive.service.domain.banks.schemas import AnswerKeys
from ogive.service.domain.files.qti.documents import Element, attribute, values
from ogive.service.kit.files import cells
from ogive.service.kit.schema import fits

_THEN = ">"  # between the steps of an order, which is right only as a whole


def options(variable: Element, found: list[str]) -> list[str]:
    """Spell a variable's values so that two answers are equal if QTI would match them."""
    if attribute(variable, "baseType") == "pair":  # which has no direction
        found = [" ".join(sorted(each.split())) for each in found]
    if len(found) > 1 and attribute(variable, "cardinality") == "ordered":
        return [_THEN.join(found)]
    return sorted(found)


def given(variable: Element) -> str:
    """Read the candidate's answer in a variable. It is empty if there is none."""
    return JOINER.join(options(variable, values(variable, "candidateResponse")))


def key_fields(variable: Element, right: list[str]) -> dict[str, Any]:
    """Make an item's `answer_keys` and `marking` from the right values; nothing if none can be."""
    if not fits(AnswerKeys, keys := options(variable, right)):
        return {}
    is_several = attribute(variable, "cardinality") == "multiple"
    return {"answer_keys": keys, "marking": "all" if is_several else "any"}


def as_keyed(answer: str, key: Key) -> str:
    """Respell a number as the key has it, so that 3,60 is right under the key 3.6."""
    if key.needs_all or key.accepts(answer) or (number := cells.number(answer)) is None:
        return answer
    return min((each for each in key.options if cells.number(each) == number), default=answer)
