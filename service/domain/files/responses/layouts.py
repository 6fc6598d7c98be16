"""Wide files whose headers say which columns are items: a platform's export, or a scanner's."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import pyarrow as pa

from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.files.responses import moments, usual_names
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.kit.errors import Invalid
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.table import Column, Table

_OUT_OF = re.compile(r"(.*\S)(\s?)/\s?(\d{1,4}(?:[.,]\d+)?)")  # "Q. 1 /2.00"
_QUESTION = re.compile(r"(\d+):(\s.*)?", re.DOTALL)  # "901: Which metal is red?"


class Heading(NamedTuple):
    item: str
    out_of: float | None = None


@dataclass
class Layout:
    options: RecordFileOptions  # the caller's, and what the layout implies
    headings: dict[Column, Heading] = field(default_factory=dict)  # where not the column's name
    has_other_items: bool = True  # or else no other column is a misspelt item

    def imply(self, **options: Any) -> None:
        """Set the options that the layout implies, unless the caller has stated them."""
        unstated = {name: v for name, v in options.items() if v and not getattr(self.options, name)}
        self.options = self.options.model_copy(update=unstated)

    def imply_code(self, option: str, code: str) -> None:
        """Declare a code under this option, unless the caller has given it a meaning."""
        stated = (self.options.not_given, self.options.omitted, self.options.not_reached)
        declared = [*self.options.right, *self.options.wrong, *(c for each in stated for c in each)]
        if code not in ",".join(declared or ["none"]).split(","):
            codes = [*getattr(self.options, option), code]
            self.options = self.options.model_copy(update={option: codes})


def find(table: Table, options: RecordFileOptions) -> Layout:
    """Recognise a wide file's layout: a pattern from the query, Canvas's, or Moodle's."""
    layout = Layout(options)
    if options.item_columns:
        layout.headings, layout.has_other_items = _by_pattern(table, options), False
    if not _canvas(table, layout):
        _out_of(table, layout)
    return layout


def item_in(name: str) -> str:
    """Strip from a header the maximum that it may state."""
    return match[1] if len(name) < 300 and (match := _OUT_OF.fullmatch(name)) else name


def _by_pattern(table: Table, options: RecordFileOptions) -> dict[Column, Heading]:
    before, has_item, after = (options.item_columns or "").partition("{item}")
    pattern = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE)
    is_taken = names.knowing([*usual_names.ALL, *options.named_columns])
    matches = ((c, pattern.fullmatch(c.name)) for c in table.free if not is_taken(c.name))
    found = {column: match[1].strip() for column, match in matches if match and has_item}
    numbered = {column: item for column, item in found.items() if item.isdigit()}
    if not found:
        message = (
            f"No column matches item_columns. Give a pattern such as Points{{item}} that fits "
            f"some of {table.listing()}."
        )
        raise Invalid.at("query.item_columns", "invalid_pattern", message)
    kept = numbered if 2 * len(numbered) > len(found) else found  # not PointsTotal
    return {column: Heading(item) for column, item in kept.items()}


def likely_pattern(columns: Sequence[Column]) -> str | None:
    """Find the pattern of the columns with scores, where each item seems to have several."""
    families: dict[str, dict[str, Column]] = {}
    for column in columns:
        if match := re.fullmatch(r"(\D*)(\d+)(\D*)", column.name[:200]):
            families.setdefault(f"{match[1]}{{item}}{match[3]}", {})[match[2]] = column
    for numbers, count in Counter(map(frozenset, families.values())).most_common(1):
        alike = [name for name, family in families.items() if family.keys() == numbers]
        named = [name for name in alike if re.search("points|score", name, re.IGNORECASE)]
        if count > 1 and len(numbers) > 1 and named:
            return named[0]
    return None


def _canvas(table: Table, layout: Layout) -> bool:
    """Lay out Canvas's student analysis, and return False if the file is not one.

    It follows each question's answers by a column that is headed with its points.
    """
    questions = {
        points: Heading(match[1], cells.number(points.name))
        for answers, points in pairwise(table.columns)
        if (match := _QUESTION.fullmatch(answers.name)) and cells.number(points.name) is not None
    }
    if not questions:
        return False
    free = {*table.free}
    whole = {c for pair in pairwise(table.columns) if pair[1] in questions for c in pair}
    for column in table.free:
        if column not in whole and (_QUESTION.fullmatch(column.name) or cells.number(column.name)):
            message = (
                "In a Canvas file, each question has a column with a header such as '901: Why?', "
                "and then a column headed with its points. This column lacks its partner. Fix "
                "the header."
            )
            table.faults.add(
                "unknown_column", message, table.place(None, column), column.ignoring()
            )
    layout.headings = {
        points: heading
        for (answers, points) in pairwise(table.columns)
        if (heading := questions.get(points)) and heading.out_of and {answers, points} <= free
    }
    layout.has_other_items = False
    student, attempt, time = (table.find([name]) for name in ("id", "attempt", "submitted"))
    if student and not student.is_empty:
        sitting = [column.label for column in (student, attempt) if column]
        layout.imply(examinee_column=student.label, id_columns=sitting)
    table.ignore([student] if student else [])
    layout.imply(taken_at_column=time and time.label)
    layout.imply_code("not_given", "")  # a skipped question has 0 points
    return True


def _out_of(table: Table, layout: Layout) -> None:
    matches = {c: m for c in table.columns if (m := _OUT_OF.fullmatch(c.name[:300]))}
    maxima = {column: cells.number(match[3]) or 0 for column, match in matches.items()}
    numbered = [column for column, match in matches.items() if re.search(r"\d", match[1])]
    whole = sum(maxima[column] for column in numbered)
    totals = [
        column
        for column, match in matches.items()
        if names.squeezed(match[1]) in usual_names.TOTAL
        or (
            column not in numbered
            and len(numbered) > 1
            and abs(maxima[column] / (whole or 1) - 1) < 0.02
        )
    ]
    table.ignore([*totals, *(column for column in maxima if not maxima[column])])
    if layout.has_other_items:
        layout.headings = {c: Heading(matches[c][1], maxima[c]) for c in table.free if c in matches}
    if totals and (table.find(usual_names.STARTED) or any(matches[c][2] for c in numbered)):
        _moodle(table, layout, totals[0])


def _moodle(table: Table, layout: Layout, total: Column) -> None:
    emails = [c for c in table.free if c not in layout.headings and c.matches(r"\S+@\S+").any()]
    student = table.find(usual_names.MOODLE_USER) or next(iter(emails), None)
    if student is None or not layout.headings:
        return
    layout.has_other_items = False
    layout.imply_code("omitted", "-")
    is_unfinished = total.holds(["-"])
    if state := table.find(["state", "status"]):
        is_unfinished |= state.holds(["in progress", "overdue", "never submitted"])
    table.skip(is_unfinished, "The attempt is not finished.")
    started = next(
        (c for c in table.columns if names.squeezed(c.name) in usual_names.STARTED), None
    )
    sitting = [column.label for column in (student, started) if column]
    layout.imply(examinee_column=student.label, id_columns=sitting)
    if started:
        # It tells retakes apart, and must give the same ids in whichever format it is saved.
        times = [moments.as_written(text, layout.options.date_format) for text in started.values]
        texts = [
            time.isoformat() if time else text
            for time, text in zip(times, started.values, strict=True)
        ]
        started.recode(started.codes, pa.array(texts, pa.string()))
        layout.imply(taken_at_column=started in table.free and started.label)


def run_of_items(
    catalogue: Catalogue, form_id: str | None, name: str, length: int
) -> Sequence[str] | None:
    """Name the item of each character in a fixed-width field, if it is a run of responses."""
    if "{n}" in name:
        return [name.replace("{n}", str(number)) for number in range(1, length + 1)]
    if name != "responses":
        return None
    form = catalogue.forms.get(form_id or "")
    in_order = list(catalogue.slots) or [str(number) for number in range(1, length + 1)]
    if form:
        in_order = [] if form.pretest else form.counted  # no form says where its pretest items are
    if len(in_order) != length:
        message = (
            f"The field has {length} responses, which cannot be matched one by one to the "
            f"{'form' if form else 'bank'}'s items. Give each item its position, as in m1:7,m2:8, "
            f"or number the items, as in m{{n}}:7-30."
        )
        raise Invalid.at("query.fixed_width", "invalid_pattern", message)
    return in_order
