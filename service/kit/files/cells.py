"""What a cell means, whichever kind of file it is in."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date
from math import isfinite
from typing import Any, TypeVar

import pyarrow.compute as pc

from ogive.service.kit.errors import Cure, Refusal
from ogive.service.kit.schema import LONGEST_NORMALISED

T = TypeVar("T")

# By case, since "Na" can be an answer.
MISSING = frozenset({"", "NA", ".", "N/A", "n/a", "NaN", "nan", "NULL", "<NA>"})
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_WHOLE = re.compile(r"(-?\d+)(?:[.,]0+|(?:[.,]0+)?[eE]\+00)")
_FORMULA = r"('*[=+\-@])"
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"


def is_missing(text: str) -> bool:
    """Tell whether a cell is empty, or is a usual mark for no value such as NA."""
    return text in MISSING


def optional(read: Callable[[str], T]) -> Callable[[str], T | None]:
    """Wrap a reader of cells so that it gives None for a missing value."""
    return lambda text: None if is_missing(text) else read(text)


def number(text: str) -> float | None:
    """Read a number with a decimal point or comma, or give None.

    No score or parameter is large enough to group thousands.
    """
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
    """Tell whether a number is like 1,000: one in some countries, and a thousand in others."""
    return bool(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text))


def without_zero_decimals(text: str) -> str:
    """Turn 3.0 or 3.000e+00 into 3, as pandas and NumPy write whole numbers so."""
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def text_of(value: object) -> str:
    """Write a typed cell of a workbook or of JSON as CSV would hold it."""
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
    """Apply `read`, except that an apostrophe keeps as it is any text which `read` would change."""
    bare = text.lstrip("'")
    return text[1:] if bare != text and read(bare) != bare else read(text)


def escaped(text: str, read: Callable[[str], object]) -> str:
    """Write the cell that `read_escaped` reads as `text`."""
    return text if read_escaped(text, read) == text else f"'{text}"


def guard_formulas(texts: Any) -> Any:
    """Put an apostrophe before each text of an Arrow array that a spreadsheet would run.

    Text that already has apostrophes before the sign gets one more, so the round trip is exact.
    """
    guarded = pc.replace_substring_regex(texts, f"^{_FORMULA}", r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(texts, _NEGATIVE_NUMBER), texts, guarded)


def unguard_formulas(texts: Any) -> Any:
    """Take off the apostrophes that `guard_formulas` puts on."""
    return pc.replace_substring_regex(texts, f"^'{_FORMULA}", r"\1", max_replacements=1)
