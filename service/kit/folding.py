"""Comparing text as a person does, whatever its case, its accents and the order of its words.

It is done here and not in SQL, since neither database folds accents without an extension.
"""

import re
import unicodedata
from functools import cache

# Unicode takes none of these apart into a plain letter and a mark.
_SPELT = dict(zip("øłđðħıŧ", "olddhit", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
_SPELT |= dict.fromkeys("\u2010\u2012\u2013\u2014", "-")
_APOSTROPHES = "'\u2019\u2018\u02bc\u02bb\u00b4"  # with the quotes and the accent typed for one
# A hyphen or a point before a digit stays, as in sim-001, which 1 and sim would find too often.
_BETWEEN_WORDS = re.compile(r"(?:[\s,]|[-.](?!\d))+")


def fold(text: str) -> str:
    """Put text in lower case, without its accents and apostrophes."""
    return text.lower().replace("'", "") if text.isascii() else text.translate(_table())


def words(search: str) -> list[str]:
    """Split a search into the folded words that a text must all hold."""
    folded = fold(search)
    return list(dict.fromkeys(filter(None, _BETWEEN_WORDS.split(folded)))) or [folded]


def sort_key(text: str) -> str:
    """Give a key that puts Álvarez beside Alvarez, and q9 before q10."""
    stem = (folded := fold(text)).rstrip("0123456789")
    return stem + folded[len(stem) :].rjust(20) if stem != folded else folded


@cache
def _table() -> list[str]:
    """List the fold of each character in Unicode's basic plane. `translate` leaves any other."""
    return [_fold_letter(chr(code)) for code in range(0x10000)]


def _fold_letter(letter: str) -> str:
    parts = "" if letter in _APOSTROPHES else unicodedata.normalize("NFKD", letter).casefold()
    return "".join(_SPELT.get(part, part) for part in parts if not unicodedata.combining(part))
