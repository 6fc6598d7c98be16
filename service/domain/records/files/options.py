"""What a caller can say of a file of records."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from ogive.service.kit.files.reading import FileOptions, Listed
from ogive.service.kit.schema import Id, Label


class RecordFileOptions(FileOptions):
    """Lists may be repeated or separated by commas."""

    id_columns: Listed = Field([], description="The columns that together name a record.")
    examinee_column: Label | None = None
    taken_at_column: Label | None = None
    form_id: Id | None = Field(None, description="The form of each record that names none.")
    form_column: Label | None = None
    time_zone: ZoneInfo | None = Field(None, description="For times that state no offset.")
    attributes: Listed = Field([], description="Columns to keep as attributes of the record.")

    item_column: Label | None = Field(None, description="Of a long file, like the next two.")
    correct_column: Label | None = None
    answer_column: Label | None = None
    scheduled_column: Label | None = Field(
        None, description="In a wide file, a pattern such as `{item}_count`."
    )

    cells: Literal["scores", "answers"] | None = Field(
        None, description="What the cells of items with answer_keys hold, if it could be either."
    )
    open_answers: bool = Field(
        False,
        description="Take every undeclared cell as an answer, even one that looks like a code.",
    )
    not_given: Listed = Field([], description="Codes for an item that was not on the form.")
    omitted: Listed = Field([], description="Codes for an item that was skipped.")
    not_reached: Listed = Field([], description="Codes for an item that was never reached.")
    right: Listed = Field([], description="With `wrong`, takes the place of the usual codes.")
    wrong: Listed = Field([])

    @property
    def named_columns(self) -> list[str]:
        single = [value for name, value in self if name.endswith("_column") and value]
        several = [*self.id_columns, *self.attributes, *self.ignore]
        return single + several + [name for text in several for name in text.split(",")]
