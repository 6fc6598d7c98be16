"""From bytes to text in UTF-8."""

import codecs
import re
from contextlib import suppress

import chardetng_py

from ogive.service.kit.errors import Cure, Invalid
from ogive.service.kit.files import refusals

WESTERN = "windows-1252"
_MARKED = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# The detector has the web's names, which cover Windows' additions. Python's codecs do not.
_WIDER = {"shift_jis": "cp932", "euc-kr": "cp949", "windows-874": "cp874"}
_SAMPLE_BYTES = 2**20


def as_utf8(content: bytes, stated: str | None) -> tuple[bytes, str]:
    """Convert text to UTF-8, and name the encoding it had. A byte-order mark outranks `stated`."""
    marked = next((name for mark, name in _MARKED.items() if content.startswith(mark)), None)
    encoding = marked or stated
    if encoding in (None, "utf-8") and (content.isascii() or _decodes(content, "utf-8")):
        return content.removeprefix(codecs.BOM_UTF8), "utf-8"
    encoding = encoding or _western_or_refused(content)
    try:
        return content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8), encoding
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
        cure = Cure("encoding", None, "to name its true encoding")
        raise _refusal(f"Line {row} is not text in {encoding}.", cure) from None


def _western_or_refused(content: bytes) -> str:
    """The detector's other guesses are too often wrong on a few names to be taken unasked."""
    if b"\0" in content:
        raise refusals.binary()
    first = re.search(rb"[\x80-\xff]", content)
    start = max(first.start() - 100, 0) if first else 0
    guess: str = chardetng_py.detect(content[start : start + _SAMPLE_BYTES]).lower()
    if guess != WESTERN:
        fitting = (name for name in (guess, _WIDER.get(guess, guess)) if _decodes(content, name))
        cures = [Cure("encoding", next(fitting, None), "if that is its encoding")]
        if _decodes(content, WESTERN):
            cures.append(Cure("encoding", WESTERN, "if it is in a Western European language"))
        raise _refusal(f"The file is not in UTF-8, and looks as if it is in {guess}.", *cures)
    return guess


def _decodes(content: bytes, encoding: str) -> bool:
    with suppress(UnicodeDecodeError, LookupError):
        return bool(content.decode(encoding))
    return False


def _refusal(message: str, *cures: Cure) -> Invalid:
    message += " You can save the file as UTF-8."
    return Invalid.at("query.encoding", "unknown_encoding", message, *cures)
