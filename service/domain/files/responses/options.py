"""What a caller can say of a file of records."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from ogive.service.domain.banks.schemas import Marking
from ogive.service.kit.files.options import FileOptions, Listed, RowNumber, Rows
from ogive.service.kit.schema import Id, Label


class RecordFileOptions(FileOptions):
    """Lists may be repeated or separated by commas."""

    id_columns: Listed = Field([], description="The columns that together name a record.")
    id_prefix: Annotated[Id, Field(max_length=100)] | None = Field(
        None, description="Names the records of a file with no ids, with their positions."
    )
    examinee_column: Label | None = None
    taken_at_column: Label | None = None
    form_id: Id | None = Field(None, description="The form of each record that names none.")
    form_column: Label | None = None
    time_zone: ZoneInfo | None = Field(None, description="For times that state no offset.")
    date_format: Label | None = Field(None, description="As for strptime, such as `%d/%m/%Y`.")
    attributes: Listed = Field([], description="Columns to keep as attributes of the record.")

    item_column: Label | None = Field(None, description="Of a long file, like the next two.")
    correct_column: Label | None = None
    answer_column: Label | None = None
    scheduled_column: Label | None = Field(
        None, description="In a wide file, a pattern such as `{item}_count`."
    )

    item_columns: Label | None = Field(
        None, description="In a wide file, the only columns to read as items, as in `Points{item}`."
    )
    fixed_width: Annotated[str, Field(max_length=20_000)] | None = Field(
        None, description="For a file with no header, as in `id:1-5,responses:12-23`."
    )
    header: Label | None = Field(
        None, description="Names the columns of a table with no header, as in `id,q{n}`."
    )
    key_row: RowNumber | None = Field(None, description="The row of a wide file that has the keys.")
    marking: Marking | None = Field(None, description="`all` is for items with keys such as BD.")
    keep_columns: Listed = Field([], description="New items that look like something else.")
    keep_rows: Rows = Field([], description="Examinees whose rows look like something else.")
    same_questions: bool = Field(False, description="Each of Moodle's columns is one question.")
    incomplete: bool = Field(False, description="The records do lack some of their form's items.")

    cells: Literal["scores", "answers", "points"] | None = Field(
        None, description="What they hold. With `points`, a new item is worth its highest score."
    )
    scores_are: Literal["points", "shares"] | None = Field(
        None, description="Of QTI, where SCORE is not out of what its item is worth."
    )
    open_answers: bool = Field(False, description="Take even a cell like 9 or * as an answer.")
    not_given: Listed = Field([], description="Codes for an item that was not on the form.")
    omitted: Listed = Field([], description="Codes for an item that was skipped.")
    not_reached: Listed = Field([], description="Codes for an item that was never reached.")
    pending: Listed = Field([], description="Codes for a response whose mark is still to come.")
    right: Listed = Field([], description="With `wrong`, takes the place of the usual codes.")
    wrong: Listed = Field([])

    @property
    def can_add(self) -> bool:
        """Whether the route has the option `add_items`."""
        return hasattr(self, "add_items")

    @property
    def named_columns(self) -> list[str]:
        """Every name of a column that the query gives, for whatever purpose."""
        several = [*self.id_columns, *self.attributes, *self.ignore]
        return [*self.chosen_columns, *several, *",".join(several).split(",")]
