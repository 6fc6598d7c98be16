"""What a caller can say of any file, and what the reply says of it."""

import codecs
import re
from operator import not_
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from ogive.service.kit.schema import COMPOSED, Label, Schema

SAMPLE = 6  # of a file's first entries, which the console shows as they were read

_CHARACTER_SETS = re.compile(
    r"utf-(8|16|32).*|(cp|iso8859-|tis-)\d+|(mac|koi8|shift|euc|gb|big5).*"
)
_SPAN = r"\d{1,8}(-\d{1,8})?"


def _character_set(name: str) -> str:
    """Python has other codecs too, which undo escapes or compression."""
    try:
        if _CHARACTER_SETS.fullmatch(codecs.lookup(name).name):
            return name
    except LookupError:
        pass
    raise ValueError("Name an encoding such as utf-8, windows-1251 or shift_jis.")


Listed = Annotated[list[Annotated[str, Field(max_length=5000), COMPOSED]], Field(max_length=500)]
Rows = Annotated[
    list[Annotated[str, Field(max_length=1000, pattern=f"^{_SPAN}(, ?{_SPAN})*$")]],
    Field(max_length=20),
]
RowNumber = Annotated[int, Field(ge=1, lt=10**8)]


def among(rows: list[str], numbers: Any) -> NDArray[np.bool_]:
    """Tell whether each number is in a list such as 2,5-7."""
    found = np.zeros(np.shape(numbers), bool)
    for first, last in re.findall(r"(\d+)-?(\d*)", ",".join(rows)):
        found |= np.greater_equal(numbers, int(first)) & np.less_equal(numbers, int(last or first))
    return found


class FileOptions(Schema):
    sheet: Label | None = Field(None, description="The sheet of a workbook that has several.")
    encoding: Annotated[Label, AfterValidator(_character_set)] | None = Field(
        None, description="Of a text that is not in Unicode or Windows-1252."
    )
    ignore: Listed = Field([], description="Columns to leave unread. `*` stands for any text.")
    skip_rows: Rows = Field([], description="Rows to leave unread, as in `2,5-7`.")

    @property
    def rows_set_aside(self) -> list[str]:
        """The rows that cannot be the header: those to skip, and any row of keys."""
        return [*self.skip_rows, str(getattr(self, "key_row", None) or 0)]

    @property
    def chosen_columns(self) -> list[str]:
        """The names that were given to options such as `item_column`."""
        return [value for name, value in self if name.endswith("_column") and value]


class SkippedRow(Schema):
    row: int
    reason: str


class FileReport(Schema):
    """What a reply adds about a file. A field is left out where it has nothing to say."""

    dry_run: bool = Field(False, exclude_if=not_, description="Nothing was stored.")
    encoding: str | None = Field(None, exclude_if=not_, description="In which a text was read.")
    ignored_columns: list[str] | None = Field(None, exclude_if=lambda found: found is None)
    skipped_rows: list[SkippedRow] = Field(
        [], exclude_if=not_, description="The first 1,000 of those below the header."
    )
