"""Wide files whose headers say which columns are items: a platform's export, or a scanner's."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.service.domain.files.responses import bookkeeping, moments, usual_names
from ogive.service.domain.files.responses.cell_codes import MARK_ROUNDING, Codebook
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.kit.errors import Cure, Invalid
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.table import Column, Table, grouped

_MOST = r"(\d{1,4}(?:[.,]\d+)?)"
_OUT_OF = re.compile(rf"(.*\S)\s?(?:/\s?{_MOST}|\({_MOST} ?(?i:p|mark)\w*\.?\))")  # "Q. 1 /2.00"
_QUESTION = re.compile(r"(\d+):(\s.*)?", re.DOTALL)  # "901: Which metal is red?"


class Heading(NamedTuple):
    item: str
    out_of: float | None = None


@dataclass
class Layout:
    options: RecordFileOptions  # the caller's, and what the layout implies
    headings: dict[Column, Heading] = field(default_factory=dict)  # where not the column's name
    has_other_items: bool = True  # or else no other column is a misspelt item
    is_moodles: bool = False

    def imply(self, **options: Any) -> None:
        """Set the options that the layout implies, unless the caller has stated them."""
        unstated = {name: v for name, v in options.items() if v and not getattr(self.options, name)}
        self.options = self.options.model_copy(update=unstated)

    def imply_code(self, option: str, code: str) -> None:
        """Declare a code under this option, unless the caller has given it a meaning."""
        if not Codebook(self.options).is_declared(code):
            codes = [*getattr(self.options, option), code]
            self.options = self.options.model_copy(update={option: codes})

    def heading(self, column: Column) -> Heading:
        """Give the item that a column would be. Its name is empty if it cannot be one."""
        return self.headings.get(column, Heading(column.name * self.has_other_items))

    def candidates(self, table: Table) -> list[Column]:
        """List the free columns that could be items."""
        return [c for c in table.free if self.has_other_items or c in self.headings]

    def ask_if_random(self, table: Table) -> None:
        """Ask before Moodle's columns are stored as items, since they are only places in a quiz."""
        if self.is_moodles and self.options.can_add and not self.options.same_questions:
            message = (
                "Moodle names each question by its place in the quiz. Leave out any random "
                "question, since students got different items there. Give each quiz its own bank."
            )
            when = "if each column is one question, and the same as any item of that name"
            table.faults.advise(cure := Cure("same_questions", "true", when))
            table.refuse("ambiguous_questions", message, next(iter(self.headings)), cure)


def find(table: Table, options: RecordFileOptions, item_ids: Collection[str]) -> Layout:
    """Find the items of a wide file by a pattern from the query, or by the maxima that it states.

    If those items add up to a total, the file is a platform's export, and has no others.
    """
    layout = Layout(options)
    if options.item_columns:
        layout.headings, layout.has_other_items = _by_pattern(table, options), False
        return layout
    canvas = _canvas(table)
    stated = {c: _heading(c) for c in table.columns if c.name not in item_ids}
    marked = canvas or {column: heading for column, heading in stated.items() if heading}
    total = _total(table, marked, item_ids)
    table.ignore(c for c, heading in marked.items() if c is total or not heading.out_of)
    layout.headings = {column: marked[column] for column in table.free if column in marked}
    if canvas:
        layout.imply_code("not_given", "")  # a skipped question has 0 points
    elif total:
        is_blank = np.all([c.missing for c in (total, *layout.headings)], axis=0)
        table.skip(is_blank | total.matches("-"), "It is an absence, or an unfinished attempt.")
    if canvas or total:
        is_named = _name_sittings(table, layout)
        plain = {*item_ids} - {heading.item for heading in marked.values()}
        layout.headings |= {c: Heading(c.name) for c in table.free if c.name in plain}
        layout.has_other_items = False
        if is_named and total and "/" in total.name and layout.headings:
            layout.is_moodles = True
            layout.imply_code("omitted", "-")
    return layout


def item_in(name: str) -> str:
    """Strip from a header the maximum that it may state."""
    return match[1] if len(name) < 300 and (match := _OUT_OF.fullmatch(name)) else name


def _heading(column: Column) -> Heading | None:
    """Read the maximum from a column's header, or else take it off cells such as "1.00 / 2"."""
    if match := _OUT_OF.fullmatch(column.name[:300]):
        return Heading(match[1], cells.number(match[2] or match[3]))
    if not pc.match_substring(column.texts, " / ").true_count:
        return None
    marks, _, maxima = zip(*(text.rpartition(" / ") for text in column.values), strict=True)
    most, *others = set(maxima) - {""}
    if others or cells.number(most) is None or not column.matches(r"([-.,\d]* / .*)?").all():
        return None
    column.recode(column.codes, pa.array(marks))
    name = re.sub(r" \[[^][]*\]$", "", column.name[:300])  # as in "Why? [Score]"
    return Heading(name.replace("/", "-")[:200].strip(), cells.number(most))


def _by_pattern(table: Table, options: RecordFileOptions) -> dict[Column, Heading]:
    before, has_item, after = (options.item_columns or "").partition("{item}")
    pattern = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE)
    is_taken = names.knowing([*usual_names.ALL, *options.named_columns])
    matches = ((c, pattern.fullmatch(c.name)) for c in table.free if not is_taken(c.name))
    found = {column: match[1].strip() for column, match in matches if match and has_item}
    numbered = {column: item for column, item in found.items() if item.isdigit()}
    if not found:
        message = f"Give a pattern such as Points{{item}} that fits some of {table.listing()}."
        raise Invalid.at("query.item_columns", "invalid_pattern", message)
    kept = numbered if 2 * len(numbered) > len(found) else found  # not PointsTotal
    return {column: Heading(item) for column, item in kept.items()}


def likely_pattern(columns: Sequence[Column]) -> str | None:
    """Find the pattern of the columns with scores, where each item seems to have several."""
    patterns = Counter(re.sub(r"\d+", "{item}", column.name[:200], count=1) for column in columns)
    most = max(2, *patterns.values())
    alike = [name for name, count in patterns.items() if count == most and "{item}" in name]
    return next((name for name in alike if alike[1:] and re.search("(?i)points|score", name)), None)


def _canvas(table: Table) -> dict[Column, Heading]:
    """Canvas follows each question's answers by a column that is headed with its points."""
    found, free = {}, {*table.free}
    unpaired = {c: None for c in table.free if _QUESTION.fullmatch(c.name) or cells.number(c.name)}
    for answers, points in pairwise(table.columns):
        most = cells.number(points.name)
        if (match := _QUESTION.fullmatch(answers.name)) and most is not None:
            found[points] = Heading(match[1], most * (answers in free))
            unpaired.pop(answers, unpaired.pop(points, None))
    for column in unpaired if found else ():
        message = "Canvas gives each question two columns, but this lacks its partner."
        table.refuse("unknown_column", message, column, column.ignoring())
    return found


def _total(table: Table, marked: dict[Column, Heading], item_ids: Collection[str]) -> Column | None:
    """Find the column that nearly always holds the sum of the marks, scaled to its own maximum."""
    loners = names.loners([heading.item for heading in marked.values()]) - {*item_ids}
    if not (marked and len(table)):
        return None
    earned = np.nansum(bookkeeping.first_numbers(marked), axis=1)
    whole = sum(heading.out_of or 0 for heading in marked.values())
    for column in sorted(table.columns, key=lambda column: column not in marked):
        item, most = marked.get(column, ("", None))
        if (column in marked and item not in loners) or (most or 0) >= whole:
            continue
        own = bookkeeping.first_numbers([column])[:, 0]
        expected = (earned - own) * most / (whole - most) if most else earned
        fits = (abs(own - expected) <= MARK_ROUNDING * len(marked))[~np.isnan(own)]
        if len(fits) and fits.mean() > 0.75 and (most or np.nanmax(own)):
            return column
        if not len(fits) and most and abs(2 * most / whole - 1) < 0.01:  # all wait for a mark
            return column
    return None


def holds_times(column: Column) -> bool:
    """Tell whether at least half the cells are a date with a time, in whatever language."""
    times = column.matches(r".*(\d{4}|\d[./-]\d+[./-]\d).*\d:\d\d.*")
    return 2 * times.sum() >= len(times) > 0


def _name_sittings(table: Table, layout: Layout) -> bool:
    """Name an export's records by student and attempt. Return False if it has no such columns."""
    others = [column for column in table.columns if column not in layout.headings]
    emails = (column for column in others if column.matches(r"\S+@\S+").any())
    attempt, plain = table.find(["attempt"]), table.find(["id"])
    if table.find([*usual_names.RECORD, *usual_names.EXAMINEE]) or (plain and not attempt):
        return False
    student = plain or table.find(usual_names.PLATFORM_USER) or next(emails, None)
    time, date_format = next(filter(holds_times, others), None), layout.options.date_format
    if student and time and not attempt:
        table.skip(student.missing & time.missing, "It holds averages.")
        _tell_apart(table, student, time, date_format)
    if time and time in table.free and moments.could_be_read(time.at(0), date_format):
        layout.imply(taken_at_column=time.label)
    if not student or student.is_empty:
        table.ignore(filter(None, [student]))
        return False
    sitting = [column.label for column in (student, attempt or time) if column]
    layout.imply(examinee_column=student.label, id_columns=sitting)
    return True


def _tell_apart(table: Table, student: Column, start: Column, date_format: str | None) -> None:
    """Write times alike in any file. A further attempt in one minute is put a second later."""
    sitting, _ = grouped([(c.codes, len(c.texts)) for c in (student, start)])
    alike, _ = grouped([(c.codes, len(c.texts)) for c in table.columns])  # as a row pasted twice is
    times = [moments.as_written(text, date_format) for text in start.values]
    seen: dict[int, dict[int, int]] = {}
    texts = []
    for code, own, row in zip(start.codes.tolist(), sitting.tolist(), alike.tolist(), strict=True):
        turn = seen.setdefault(own, {}).setdefault(row, len(seen[own]))
        time, as_written = times[code], start.values[code] + "+" * turn
        texts.append((time + timedelta(seconds=turn)).isoformat() if time else as_written)
    start.recode(np.arange(len(texts), dtype=np.int32), pa.array(texts, pa.string()))
