"""What a cell means, whichever kind of file it is in."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date
from math import isfinite
from typing import TypeVar

from ogive.service.kit.errors import Cure, Refusal
from ogive.service.kit.schema import LONGEST_NORMALISED

T = TypeVar("T")

# By case, since "Na" can be an answer.
MISSING = frozenset({"", "NA", ".", "N/A", "n/a", "NaN", "nan", "NULL", "<NA>"})
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_WHOLE = re.compile(r"(-?\d+)(?:[.,]0+|(?:[.,]0+)?[eE]\+00)")


def is_missing(text: str) -> bool:
    return text in MISSING


def optional(read: Callable[[str], T]) -> Callable[[str], T | None]:
    return lambda text: None if is_missing(text) else read(text)


def number(text: str) -> float | None:
    """With a decimal point or comma. No score or parameter is large enough to group thousands."""
    if len(text) > LONGEST_NORMALISED:
        return None
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def required_number(text: str, *cures: Cure) -> float:
    """Read a finite number, or refuse the cell."""
    if (found := number(text.strip())) is None or not isfinite(found):
        raise Refusal(f"{text[:200]!r} is not a number such as 12, -0.5 or -0,5.", *cures)
    return found


def may_be_thousands(text: str) -> bool:
    """1,000 and 1.000 are one in some countries, and a thousand in others."""
    return bool(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text))


def without_zero_decimals(text: str) -> str:
    """pandas writes 3 as 3.0 in any column that has a gap, and NumPy as 3.000e+00."""
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def text_of(value: object) -> str:
    """A typed cell of a workbook or of JSON, as CSV would hold it."""
    match value:
        case None:
            return ""
        case bool():
            return "TRUE" if value else "FALSE"
        case float():
            return repr(value).removesuffix(".0")
        case date():
            return value.isoformat()
    return str(value)


def read_escaped(text: str, read: Callable[[str], T]) -> T | str:
    """`read`, except that an apostrophe keeps as it is any text which `read` would change."""
    bare = text.lstrip("'")
    return text[1:] if bare != text and read(bare) != bare else read(text)


def escaped(text: str, read: Callable[[str], object]) -> str:
    """The cell that `read_escaped` reads as `text`."""
    return text if read_escaped(text, read) == text else f"'{text}"
