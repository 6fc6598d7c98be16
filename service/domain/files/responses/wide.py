"""Files with a row per record and a column per item."""

from collections.abc import Collection

import numpy as np

from ogive.service.domain.banks.answer_keys import Key
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.files.items.list_cells import read_keys
from ogive.service.domain.files.responses import (
    cell_answers,
    headless,
    layouts,
    odd_rows,
    usual_names,
    wide_columns,
)
from ogive.service.domain.files.responses.blanks import Blanks
from ogive.service.domain.files.responses.cell_codes import NOT_GIVEN, Cell, Codebook
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.record_columns import RecordColumns
from ogive.service.domain.files.responses.response_table import ResponseTable
from ogive.service.domain.records.submission import Coded, Submission
from ogive.service.kit.errors import Place
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Codes, Table


class WideTable(ResponseTable):
    """A table whose headers name the items."""

    def __init__(
        self, table: Table, catalogue: Catalogue, options: RecordFileOptions, add_items: bool
    ) -> None:
        key_row = odd_rows.take_key_row(table, options.key_row) if options.key_row else None
        layout = layouts.find(table, options, catalogue.slots)
        items = wide_columns.claim_items(table, catalogue, layout)
        if len(items) < 2 and not table.find(usual_names.ALL):
            headless.refuse(table, catalogue)
        self.records = RecordColumns(table, layout.options, is_long=False)
        new = layout.candidates(table) if add_items else []
        named = [*items, *(column.name for column in new if column.name)]
        self.counts = wide_columns.claim_counts(table, named, options.scheduled_column)
        likely = [*items.values(), *(new[1:] if not self.records.ids else new)]
        key_row = odd_rows.ask(table, self.records, likely, layout, bool(new)) or key_row
        layout.imply(cells=key_row and "answers")
        self.codebook = Codebook(layout.options)
        unknown = wide_columns.UnknownColumns(table, layout, self.codebook, bool(self.records.ids))
        if add_items:
            unknown.claim_as_items(items, key_row[1] if key_row else None)
        else:
            unknown.refuse_all(items, catalogue)
        layout.ask_if_random(table)
        if not items:
            table.faults.raise_any()
            raise table.missing("item_id", "Give each item a column, or each response a row.")
        self.out_of = {i: layout.heading(column).out_of for i, column in items.items()}
        self.tallies = {item_id: column.tally() for item_id, column in items.items()}
        self.table, self.items, self.item_ids, self.key_row = table, items, list(items), key_row

    def keyed_items(self, catalogue: Catalogue, new: Collection[str]) -> list[Item]:
        """List the items that get their first keys from the key row. Others' must agree with it."""
        keyed, options = super().keyed_items(catalogue, new), self.codebook.options
        if self.key_row is None:
            return keyed
        number, texts = self.key_row
        is_named = options.key_row  # or else only suspected, and the file is in doubt
        catalogue = catalogue.overlaid(keyed)
        for item_id, column in self.items.items():
            place, slot = {"row": number, "column": column.label}, catalogue.slots[item_id]
            item = catalogue.items[slot]
            marking = item.marking if item.answer_keys else options.marking or item.marking
            try:
                keys = read_keys(texts[column], marking)
            except ValueError as error:
                self.table.refuse_cell(error, place)
                continue
            if keys and not item.answer_keys:
                if is_named or item_id in new:
                    keyed.append(item.model_copy(update={"answer_keys": keys, "marking": marking}))
            elif keys and Key.parse(keys, marking).marks != catalogue.answer_keys[slot]:
                message = f"The key here is {texts[column]!r}, but the bank has {item.answer_keys}."
                code = "conflicting_fields" if is_named else "ambiguous_row"
                self.table.faults.add(code, message, place)
        return keyed

    def submission(
        self, record: Codes, catalogue: Catalogue, new: Collection[str], blanks: Blanks
    ) -> Submission:
        """Read a response from each cell that gives one."""
        table, codebook, item_ids = self.table, self.codebook, self.item_ids
        columns = list(self.items.values())
        scorings = self.scorings(catalogue, new, lambda at: table.place(None, columns[at]))
        pairs = zip(scorings, self.tallies.values(), strict=True)
        found = [Cell(scoring, *each) for scoring, tally in pairs for each in tally]
        meanings = cell_answers.either(codebook, found, table.encoding)
        by_code = self.outcomes(meanings)

        # Cells that are not given go a column at a time, as they are most of a sparse file.
        rows, cell_codes, outcomes, scheduled, start = [], [], [], [], 0
        for item_id, column in self.items.items():
            own = slice(start, start + len(column.values))
            outcome = by_code[own].take(column.codes)
            if column.distinct & cells.MISSING:
                at = np.flatnonzero(column.missing)
                is_open = ~column.map(codebook.is_declared, bool)[at]
                slot, is_taken = catalogue.slots[item_id], len(at) < len(table)
                outcome[at] = blanks.settle(outcome[at], is_open, at, slot, is_taken)
            given = np.flatnonzero(outcome != NOT_GIVEN)
            rows.append(given.astype(np.int32))
            cell_codes.append(column.codes[given] + start)
            outcomes.append(outcome[given].astype(np.uint8))
            scheduled.append(self.scheduled_counts(self.counts.get(item_id), given, len(given)))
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
        self.refuse_meaningless(which, meanings, place)
        blanks.ask_if_scattered(row, catalogue.slots_of(item_ids).astype(np.uint16)[item], where)
        said = np.concatenate(scheduled), np.concatenate(outcomes)
        answer = Coded.from_texts(meanings, which)
        return Submission(len(table), row, Coded(item, item_ids), *said, place, answer, shown=False)
