"""Files with a row per record and a column per item."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ogive.service.domain.banks.answer_keys import Key
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.files.items.cells import read_keys
from ogive.service.domain.files.responses import (
    cell_answers,
    entries,
    heads,
    layouts,
    odd_rows,
    points,
    usual_names,
    wide_columns,
)
from ogive.service.domain.files.responses.blanks import Blanks, BlankText
from ogive.service.domain.files.responses.cell_codes import NOT_GIVEN, Cell, Codes, Scoring
from ogive.service.domain.files.responses.heads import HeadColumns
from ogive.service.domain.files.responses.odd_rows import KeyRow
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.records.submission import Coded, Submission
from ogive.service.kit.errors import Place
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Column, Table, as_refusal


@dataclass
class WideFile:
    table: Table
    codes: Codes
    heads: HeadColumns
    items: dict[str, Column]
    counts: dict[str, Column]  # by item, like the next
    out_of: dict[str, float | None]
    key_row: KeyRow | None

    @classmethod
    def of(
        cls, table: Table, catalogue: Catalogue, options: RecordFileOptions, add_items: bool
    ) -> "WideFile":
        key_row = None
        if options.key_row:
            key_row = odd_rows.take_key_row(table, table.row_numbered(options.key_row, "key_row"))
        layout = layouts.find(table, options)
        items = wide_columns.claim_items(table, catalogue, layout)
        if len(items) < 2 and not table.find(usual_names.ALL):
            wide_columns.refuse_no_header(table)
        columns = heads.find_columns(table, layout.options, is_long=False)
        new = [
            column
            for column in table.free
            if add_items and (layout.has_other_items or column in layout.headings)
        ]
        named = [*items, *(column.name for column in new if column.name)]
        counts = wide_columns.claim_counts(table, named, options.scheduled_column)
        likely = [*items.values(), *(new[1:] if not columns.ids else new)]
        key_row = odd_rows.of_wide(table, columns, likely, layout.options) or key_row
        layout.imply(cells=key_row and "answers")
        codes = Codes(layout.options)
        leftovers = wide_columns.Leftovers(table, layout, codes, bool(columns.ids))
        if add_items:
            leftovers.claim_as_items(items, key_row[1] if key_row else None)
        else:
            leftovers.refuse_all(items, catalogue)
        if not items:
            table.faults.raise_any()
            raise table.missing(
                "item_id",
                "No column names an item either. Give each item a column, or each response a row.",
            )
        out_of = {i: layout.headings[c].out_of for i, c in items.items() if c in layout.headings}
        return cls(table, codes, columns, items, counts, out_of, key_row)

    def new_item(self, item_id: str) -> Item:
        if maximum := self.out_of.get(item_id):
            return points.out_of(item_id, maximum)
        if self.codes.options.cells == "points":
            return points.by_its_cells(item_id, self.items[item_id].tally(), self.codes)
        return Item(id=item_id)

    def keyed_items(self, catalogue: Catalogue, new: Collection[str]) -> list[Item]:
        """Those that get their first keys from the key row. The others' must agree with it."""
        if self.key_row is None:
            return []
        (number, texts), keyed = self.key_row, []
        is_named = self.codes.options.key_row  # or else only suspected, and the file is in doubt
        for item_id, column in self.items.items():
            place, slot = {"row": number, "column": column.label}, catalogue.slots[item_id]
            item = catalogue.items[slot]
            marking = (
                item.marking if item.answer_keys else self.codes.options.marking or item.marking
            )
            try:
                keys = read_keys(texts[column], marking)
            except ValueError as error:
                self.table.faults.add("invalid_cell", as_refusal(error).message, place)
                continue
            if keys and not item.answer_keys:
                if is_named or item_id in new:
                    keyed.append(item.model_copy(update={"answer_keys": keys, "marking": marking}))
            elif keys and Key.of(keys, marking).marks != catalogue.answer_keys[slot]:
                message = (
                    f"The key in this row is {texts[column]!r}, but the bank's item has "
                    f"{item.answer_keys}. Fix whichever is wrong."
                )
                code = "conflicting_fields" if is_named else "ambiguous_row"
                self.table.faults.add(code, message, place)
        return keyed

    def submission(self, catalogue: Catalogue, new: Collection[str], blanks: Blanks) -> Submission:
        table, codes, item_ids = self.table, self.codes, list(self.items)
        found: list[Cell] = []
        for item_id, column in self.items.items():
            scoring = Scoring.of(catalogue, item_id, item_id in new, self.out_of.get(item_id))
            found += [Cell(scoring, *pair) for pair in column.tally()]
            if (
                codes.marks
                and len(scoring.scores) == 2
                and points.is_never_right(column.values, codes)
            ):
                table.faults.add("no_right_answer", points.NEVER_RIGHT, table.place(None, column))
        meanings = cell_answers.either(codes, found, table.encoding)
        by_code = entries.stand_ins(meanings)

        # Cells that are not given go a column at a time, as they are most of a sparse file.
        rows, cell_codes, outcomes, scheduled, start = [], [], [], [], 0
        for item_id, column in self.items.items():
            own = slice(start, start + len(column.values))
            outcome = by_code[own].take(column.codes)
            blank = [
                BlankText(code, cell.times, meaning, not codes.is_declared(cell.text))
                for code, (cell, meaning) in enumerate(zip(found[own], meanings[own], strict=True))
                if cells.is_missing(cell.text) and isinstance(meaning, int)
            ]
            blanks.settle_column(outcome, column, blank, catalogue.slots[item_id])
            given = np.flatnonzero(outcome != NOT_GIVEN)
            rows.append(given.astype(np.int32))
            cell_codes.append(column.codes[given] + start)
            outcomes.append(outcome[given])
            count = self.counts.get(item_id)
            scheduled.append(
                entries.scheduled(count, codes)[given] if count else np.zeros(len(given), np.uint8)
            )
            start = own.stop
        row = np.concatenate(rows)
        item = np.arange(len(rows), dtype=np.int32).repeat(list(map(len, rows)))

        def place(entry: int, field: str = "correct") -> Place:
            item_id = item_ids[item[entry]]
            if field == "scheduled_options":
                return table.place(row[entry], self.counts.get(item_id) or f"{item_id}_{field}")
            return table.place(row[entry], self.items[item_id])

        def where(record: int, slot: int) -> tuple[str, Place]:
            column = self.items[catalogue.items[slot].id]
            return column.at(record), table.place(record, column)

        which = np.concatenate(cell_codes)
        entries.refuse(table, which, meanings, place)
        taken = catalogue.among(
            item_id for item_id, own in zip(item_ids, rows, strict=True) if len(own)
        )
        blanks.ask_if_scattered(row, len(table), taken, where, table.faults)
        return Submission(
            len(table),
            row,
            Coded(item, item_ids),
            np.concatenate(scheduled),
            np.concatenate(outcomes).view(np.uint8),
            place,
            entries.texts_among(meanings, which),
            shown=False,
        )
