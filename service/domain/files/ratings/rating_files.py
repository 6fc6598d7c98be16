"""Reading a panel's spreadsheet into the ratings that a cut takes."""

import re
from dataclasses import replace
from functools import cache

from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.files.ratings import judges, layouts, units
from ogive.service.domain.files.ratings.layouts import FindItem, Line
from ogive.service.domain.files.ratings.schemas import RatingFileOptions, RatingSet, ReadRatings
from ogive.service.domain.files.responses.usual_names import ITEM
from ogive.service.domain.files.responses.wide_columns import item_finder
from ogive.service.kit.errors import Faults, TooLarge
from ogive.service.kit.files import names
from ogive.service.kit.files.reading import SentFile
from ogive.service.kit.files.table import Table
from ogive.service.kit.files.upload import Upload

MAX_CELLS = 500_000

_is_heading = names.knowing([*layouts.JUDGE, *ITEM])


def read(
    upload: Upload, options: RatingFileOptions, catalogue: Catalogue, max_json_bytes: int
) -> ReadRatings:
    """Read each judge's ratings of the bank's items, in expected points."""
    sent = SentFile(upload, options)
    if sent.is_document("ratings"):
        return ReadRatings(ratings=sent.document(RatingSet, max_json_bytes).ratings)
    find = cache(item_finder(catalogue.slots))
    table = _table(sent, find)
    if len(table) * len(table.columns) > MAX_CELLS:
        raise TooLarge(f"A file of ratings may have at most {MAX_CELLS:,} cells.")
    table.faults.raise_any()
    if not len(table):
        raise table.refuse("missing", "The file has no rows below its header.", table.columns[0])
    panel = judges.among(table, layouts.lines(table, find, options), options)
    _check_gaps(panel, catalogue, table.faults)
    max_scores = {item.id: item.max_score for item in catalogue.engine_items}
    ratings = units.in_points(panel, max_scores, options, table.faults)
    return ReadRatings(ratings=ratings, **dict(table.report()))


def _table(sent: SentFile, find: FindItem) -> Table:
    table = sent.table(lambda name: _is_heading(name) or bool(find(name)))
    header = [column.name for column in table.columns]
    if sum(map(bool, map(find, header))) == 1 and not any(map(_is_heading, header)):
        # The first item's row has passed for the header, which holds only the judges' names.
        return sent.table(lambda name: not find(name) and _is_name(name))
    return table


def _is_name(text: str) -> bool:
    """Tell whether a cell could be a name. One with a separator in it was split wrongly."""
    return any(map(str.isalpha, text)) and not re.search(r"[;|\t]|,\S", text)


def _check_gaps(panel: list[Line], catalogue: Catalogue, faults: Faults) -> None:
    """Refuse a missing rating where other judges rated an item that counts."""
    rated = {item_id for judge in panel for item_id, cell in judge.cells.items() if cell.text}
    needed = [item.id for item in catalogue.items if item.id in rated and item.status == "scored"]
    for judge in panel:
        cure = replace(judge.leaving_out, when="to leave the judge out")
        for item_id in needed:
            text, place = judge.cells.get(item_id, ("", judge.place))
            if not text:
                message = f"{judge.name!r} has no rating for {item_id!r}. Fill it in."
                faults.add("missing", message, place, cure)
