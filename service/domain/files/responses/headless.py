"""Files with no header: telling one, and naming its columns from the query."""

from collections.abc import Sequence

from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.kit.errors import Cure, Invalid
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Table


def refuse(table: Table, catalogue: Catalogue) -> None:
    """Refuse a table whose first row looks like responses or keys.

    Names differ from each other and from the cells below them, and numbers for names rise.
    """
    named = [column for column in table.columns if column.name]
    short = [c.name for c in named if len(c.name) == 1 or cells.is_missing(c.name)]
    found_below = sum(column.name in column.distinct for column in named[:50])
    is_in_order = short == sorted(set(short)) and set(short) != {"0", "1"}
    is_like_cells = len(set(short)) < len(short) or found_below > 1 or "0" in short
    if 2 * len(short) < len(named) or is_in_order or not is_like_cells:
        return
    first = table.columns[0]
    has_ids = len(first.texts) >= len(table) and len(first.name) != 1
    is_bank = len(catalogue.slots) == len(table.columns) - has_ids
    header = "id," * has_ids + ("responses" if is_bank else "q{n}")
    cures = [Cure("header", header, "if it has none, and those are its columns")]
    if len(table) > 1 and not any(len(column.at(0)) < 2 for column in named):
        cures.insert(0, Cure("key_row", str(table.header_row), "if it has keys above the header"))
    table.faults.advise(cures[0])
    raise table.refuse("no_header", "The file's first row is no header row.", first, *cures)


def header(catalogue: Catalogue, options: RecordFileOptions, width: int) -> list[str]:
    """Name each of a table's columns, from a list in which one name may stand for all the items."""
    given = [name.strip() for name in (options.header or "").split(",")]
    form_id, length = options.form_id, width - len(given) + 1
    runs = (run_of_items(catalogue, form_id, name, length, "header") or [name] for name in given)
    if len(found := [name for run in runs for name in run]) != width:
        message = f"The file has {width} columns. Name each, or number the items, as in id,q{{n}}."
        raise Invalid.at("query.header", "invalid_pattern", message)
    return found


def run_of_items(
    catalogue: Catalogue, form_id: str | None, name: str, length: int, option: str = "fixed_width"
) -> Sequence[str]:
    """Name the item of each character or column in a field, if it is a run of responses."""
    if "{n}" in name:
        return [name.replace("{n}", str(number)) for number in range(1, length + 1)]
    if name != "responses":
        return []
    form = catalogue.forms.get(form_id or "")
    in_order = list(catalogue.slots) or [str(number) for number in range(1, length + 1)]
    if form:
        in_order = [] if form.pretest else form.counted  # no form says where its pretest items are
    if len(in_order) != length:
        message = (
            f"The field has {length} responses, which cannot be matched one by one to the "
            f"{'form' if form else 'bank'}'s items. Name each item, or number them, as in m{{n}}."
        )
        raise Invalid.at(f"query.{option}", "invalid_pattern", message)
    return in_order
