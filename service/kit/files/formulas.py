"""An apostrophe keeps a spreadsheet from running a cell as a formula, and reading takes it off.

Text that already has apostrophes before the sign gets one more, so the round trip is exact.
"""

from typing import Any

import pyarrow.compute as pc

_FORMULA = r"('*[=+\-@])"
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"


def guard(texts: Any) -> Any:
    guarded = pc.replace_substring_regex(texts, f"^{_FORMULA}", r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(texts, _NEGATIVE_NUMBER), texts, guarded)


def unguard(texts: Any) -> Any:
    return pc.replace_substring_regex(texts, f"^'{_FORMULA}", r"\1", max_replacements=1)
