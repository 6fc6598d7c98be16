"""What a person can say of each kind of file. The names are those of the API's query."""

from ogive.service.console import words
from ogive.service.console.fields import Field, Section, one_of
from ogive.service.domain.overviews.lists import Choices

FILE = Field(
    "file", "File", "file", "CSV, Excel, OpenDocument, JSON or text.", required=True, is_own=True
)
IGNORE = Field("ignore", "Columns to leave out", "list", "A * stands for any text.")
KEY_ROW = Field("key_row", "Row with the keys", "number")
ITEM_COLUMN = Field("item_column", "Column of item ids")
MARKING = Field(
    "marking",
    "With several keys",
    "select",
    choices={"": "Not stated", "any": "Any one of them is right", "all": "All are needed"},
)
OF_ANY_FILE = (
    Field("sheet", "Sheet", help="Of a workbook that has several."),
    Field("encoding", "Encoding", help="Such as windows-1251."),
    Field("skip_rows", "Rows to leave out", "list", "As in 2, 5-7."),
)
BLANKS = {
    "": "Work it out, and ask me if it is unclear",
    "omitted=": "Skipped, and scored as wrong",
    "not_given=": "Not given, and left out",
    "not_reached=": "Not reached",
}
CELLS = {"": "Work it out", "scores": "Right or wrong", "answers": "Answers", "points": "Points"}


def of_records(choices: Choices) -> list[Section]:
    forms = [*choices.fixed_forms, *choices.adaptive_forms]
    main = [
        FILE,
        *[Field("form_id", "Form", "select", "", one_of(forms, "As the file says"))] * bool(forms),
        Field("blanks", "An empty cell is", "select", choices=BLANKS, is_own=True),
        Field("add_items", "Add the items that the bank lacks", "check"),
        Field("hold", "Hold the scores", "check", "None is issued until you release it."),
    ]
    columns = (
        Field("examinee_column", "Column of candidate ids"),
        Field("id_columns", "Columns that name a record", "list"),
        Field("attributes", "Columns to keep as attributes", "list", "Such as name or site."),
        IGNORE,
        Field("taken_at_column", "Column of dates"),
        Field("form_column", "Column of forms"),
        Field("item_columns", "Pattern of the item columns", help="As in Points{item}."),
        Field("scheduled_column", "Column of DOMC key positions"),
        ITEM_COLUMN,
        Field("correct_column", "Column of scores", help="With a row for each response."),
        Field("answer_column", "Column of answers", help="With a row for each response."),
    )
    codes = (
        Field("cells", "Cells hold", "select", choices=CELLS),
        Field("omitted", "Codes for skipped", "list"),
        Field("not_given", "Codes for not given", "list"),
        Field("not_reached", "Codes for not reached", "list"),
        Field("right", "Codes for right", "list"),
        Field("wrong", "Codes for wrong", "list"),
        KEY_ROW,
        MARKING,
        Field("open_answers", "Take every other cell as an answer", "check"),
    )
    rest = (
        *OF_ANY_FILE,
        Field("keep_rows", "Rows that are candidates", "list", "Despite an id such as Max."),
        Field("date_format", "Format of dates", help="As in %d/%m/%Y."),
        Field("time_zone", "Time zone", help="As in Europe/London."),
        Field("fixed_width", "Fixed-width fields", help="As in id:1-5,responses:12-23."),
        Field("id_prefix", "Prefix for record ids", help="For a file that has none."),
        Field("replace", "Replace records that differ", "check", "They keep their scores for now."),
    )
    return [
        Section("", main),
        Section("Columns", columns, is_folded=True),
        Section("Codes and keys", codes, is_folded=True),
        Section("Rows, dates and other options", rest, is_folded=True),
    ]


def of_items(_: Choices) -> list[Section]:
    columns = (
        ITEM_COLUMN,
        Field("key_column", "Column of keys"),
        Field("domain_column", "Column of domains"),
        Field("status_column", "Column of statuses"),
        Field("max_score_column", "Column of points"),
        *(IGNORE, KEY_ROW, MARKING, *OF_ANY_FILE),
    )
    return [Section("", [FILE]), Section("Columns and other options", columns, is_folded=True)]


def of_parameters(choices: Choices) -> list[Section]:
    unstated = {"": "As the file says"}
    main = (
        FILE,
        Field("model", "Model", "select", choices=unstated | words.MODELS),
        Field("mean", "Mean ability", "number", "Of the calibration, unless the file states it."),
        Field("sd", "SD of ability", "number"),
        Field(
            "same_scale_as",
            "On the scale of version",
            "select",
            choices=one_of(choices.versions, "None: it is a new scale"),
        ),
    )
    forms = {"irt": "a(θ − b)", "slope_intercept": "aθ + d"}
    credit = {name: words.MODELS[name] for name in ("pcm", "gpcm", "graded")}
    rest = (
        Field("form", "The logit is", "select", choices=unstated | forms),
        Field("scaling", "Scaling constant", "number", "1.702, if the source uses it."),
        Field("partial_credit", "Model of items with steps", "select", choices=unstated | credit),
        Field("family", "Shape of ability", "select", "", unstated | one_of(["normal", "gumbel"])),
        ITEM_COLUMN,
        *(Field(f"{name}_column", f"Column of {name}") for name in "abc"),
        *(IGNORE, *OF_ANY_FILE),
    )
    return [Section("", main), Section("Columns and other options", rest, is_folded=True)]
