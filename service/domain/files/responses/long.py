"""Files with a row per response."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome, codes_of, is_score
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.files.responses import cell_answers, odd_rows, usual_names
from ogive.service.domain.files.responses.blanks import Blanks
from ogive.service.domain.files.responses.cell_codes import NOT_GIVEN, Cell, Codebook, ItemScoring
from ogive.service.domain.files.responses.long_delivery import DeliveryColumns
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.record_columns import RecordColumns
from ogive.service.domain.files.responses.response_table import ResponseTable, Tally, outcomes_of
from ogive.service.domain.records.submission import (
    CHOSEN,
    PENDING,
    UNANSWERED,
    UNSTATED,
    Coded,
    Submission,
)
from ogive.service.kit.errors import Cure, Place
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.table import Column, Table, grouped

_REASONS = (*UNANSWERED, "not reached", "pending")


@dataclass
class _Outcomes:
    outcome: NDArray[np.int16]  # or NOT_GIVEN
    answer: Coded | None = None


class LongTable(ResponseTable):
    """A table with a column that names each row's item."""

    def __init__(self, table: Table, item: Column, options: RecordFileOptions) -> None:
        self.table, self.item, self.out_of = table, item, {}
        self.records = RecordColumns(table, options, is_long=True)
        chosen = filter(None, [options.correct_column, options.answer_column])
        table.mark_read(table.named(name)[0] for name in chosen)
        self.correct = table.take(usual_names.CORRECT, options.correct_column)
        self.answer = answer = table.take(usual_names.ANSWER, options.answer_column)
        if answer and not options.answer_column and table.find(usual_names.RESPONSE):
            message = (
                "The file also has a column of responses, so this column could hold either the "
                "examinee's answer or the item's key."
            )
            chosen_here = Cure("answer_column", answer.label, "if it holds the examinee's answer")
            key_here = answer.ignoring("if it holds the key")
            raise table.refuse("ambiguous_column", message, answer, chosen_here, key_here)
        self.response = None if answer else table.take(usual_names.RESPONSE)  # scores or answers
        if self.correct and self.response:
            self.answer, self.response = self.response, None
        self.delivery = DeliveryColumns(table)
        if not (self.correct or self.answer or self.response or self.delivery.answers):
            self.correct = table.take(["points"])
            if not self.correct:
                scores = Cure("correct_column", None, "to name the column of scores")
                answers = Cure("answer_column", None, "to name the column of chosen answers")
                raise table.missing("correct", "", scores, answers)
        odd_rows.ask_about_headers(table, [item, *self.records.ids], options)
        self.unanswered = table.take(["unanswered"])
        self.scheduled = table.take(usual_names.SCHEDULED, options.scheduled_column)
        self.codebook, self.item_ids = Codebook(options), item.values

    def tally(self, item_id: str) -> Tally:
        """Count the item's scores, as its rows have them."""
        return self._tallies.get(item_id, ())

    @cached_property
    def _tallies(self) -> dict[str, list[tuple[str, int]]]:
        """Each item's scores as they are written, and how many rows have each."""
        found: dict[str, list[tuple[str, int]]] = {}
        if column := self.correct or self.response:
            for item, text, times in self._pairs(column)[1]:
                found.setdefault(self.item.values[item], []).append((text, times))
        return found

    def _pairs(self, column: Column) -> tuple[Any, list[tuple[int, str, int]]]:
        """Each row's pair of item and cell, and each pair's item, text and number of rows."""
        pair, firsts = grouped([(c.codes, len(c.texts)) for c in (self.item, column)])
        texts = map(column.values.__getitem__, column.codes[firsts].tolist())
        return pair, list(
            zip(self.item.codes[firsts].tolist(), texts, np.bincount(pair).tolist(), strict=True)
        )

    def submission(
        self, record: NDArray[np.int32], catalogue: Catalogue, new: Collection[str], blanks: Blanks
    ) -> Submission:
        """Read a response from each row that gives one."""
        table, item, delivery = self.table, self.item, self.delivery

        def first_row(code: int) -> Place:
            return table.place(int((item.codes == code).argmax()), item)

        found = self._outcomes(self.scorings(catalogue, new, first_row))
        outcome, logs = found.outcome, delivery.logs()
        if logs:
            outcome[(logs.codes >= 0) & (outcome == NOT_GIVEN)] = UNSTATED
        if not (given := outcome != NOT_GIVEN).all():
            self._refuse_unread_responses(given)
        self._settle_blanks(outcome, logs, record, catalogue, blanks)
        given = outcome != NOT_GIVEN
        if item.blank >= 0:
            nameless = given & (item.codes == item.blank)
            message = "This row has a response but no item. Fill in the item's id."
            table.refuse_rows(nameless, item, "missing_item", message)
            given &= ~nameless
        rows: Any = slice(None) if given.all() else np.flatnonzero(given)
        stated = self.correct or self.response or self.answer
        columns = {
            "item_id": item,
            "correct": stated,
            "score": stated,
            "answer": self.answer or stated,
            "scheduled_options": self.scheduled,
            "schedule": delivery.schedule,
            "order": delivery.order,
        }

        def place(entry: int, field: str) -> Place:
            row = entry if isinstance(rows, slice) else rows[entry]
            return table.place(row, columns.get(field) or field)

        return Submission(
            int(record.max(initial=-1)) + 1,
            record[rows],
            Coded(item.codes[rows], item.values),
            self.scheduled_counts(self.scheduled, rows, int(np.count_nonzero(given))),
            outcome[rows].astype(np.uint8),
            place,
            found.answer and found.answer.take(rows),
            logs and logs.take(rows),
            delivery.extras(rows),
            shown=delivery.shown(rows),
        )

    def _settle_blanks(
        self, outcome: Any, logs: Coded | None, record: Any, catalogue: Catalogue, blanks: Blanks
    ) -> None:
        """Settle the rows that name an item, and are blank wherever an outcome could be."""
        stating = [
            c for c in (self.correct, self.answer, self.response, self.delivery.answers) if c
        ]
        if not all(column.distinct & cells.MISSING for column in stating):
            return
        slot = catalogue.slots_of(self.item.values)[self.item.codes]
        is_blank = (slot >= 0) & (outcome != CHOSEN) & (logs.codes < 0 if logs else True)
        for column in filter(None, [*stating, self.unanswered]):
            is_blank &= column.map(cells.is_missing, bool)
        rows = np.flatnonzero(is_blank)
        is_open = ~stating[0].map(self.codebook.is_declared, bool)[rows] & (
            outcome[rows] == NOT_GIVEN
        )
        is_taken = np.isin(slot[rows], slot[outcome != NOT_GIVEN])
        outcome[rows] = blanks.settle(outcome[rows], is_open, record[rows], slot[rows], is_taken)

        def where(its_record: int, its_slot: int) -> tuple[str, Place]:
            row = int(rows[(record[rows] == its_record) & (slot[rows] == its_slot)][0])
            return stating[0].at(row), self.table.place(row, stating[0])

        given = (outcome != NOT_GIVEN) & (slot >= 0)
        blanks.ask_if_scattered(record[given], slot[given], where)

    def _refuse_unread_responses(self, given: NDArray[np.bool_]) -> None:
        """Add a fault for an unread column that seems to hold the responses that rows lack."""
        for column in self.table.free:
            filled = ~column.holds(cells.MISSING)
            fills_the_gaps = filled.any() and not (filled & given).any()
            if fills_the_gaps or (column.holds(_REASONS) & ~given).any():
                message = (
                    "Some rows have no response and would be left out, but this column seems to "
                    "hold their responses. If so, rename it to correct, answer or unanswered."
                )
                place, cure = self.table.place(None, column), column.ignoring("if it does not")
                self.table.faults.add("unknown_column", message, place, cure)

    def _outcomes(self, items: list[ItemScoring]) -> _Outcomes:
        """What the columns that can state an outcome say together."""
        found = _Outcomes(np.full(len(self.table), NOT_GIVEN, np.int16))
        if self.correct:
            found = self._scores(self.correct, items)
        if column := self.answer or self.response:
            found = self._with_answers(found.outcome, column, items)
        if self.unanswered and not self.unanswered.is_empty:
            reason = self._scores(self.unanswered, []).outcome
            reason[self.unanswered.codes == self.unanswered.blank] = NOT_GIVEN  # despite ?omitted=
            rule = "This column can hold only omitted or not_reached, in a row that has no answer."
            self._give_reasons(found.outcome, reason, self.unanswered, rule)
        if column := self.delivery.pending:
            reason = np.where(self.delivery.is_pending(column), PENDING, NOT_GIVEN)
            rule = "This row is pending, but it has an answer or a mark. Clear one of the two."
            self._give_reasons(found.outcome, reason, column, rule)
        return found

    def _give_reasons(self, outcome: Any, reason: Any, column: Column, rule: str) -> None:
        """Put a reason for having no mark in place of a blank or a zero, and refuse any other."""
        stated = np.isin(reason, [*UNANSWERED.values(), PENDING])
        answered = ((outcome == Outcome.RIGHT) | (outcome >= CHOSEN)) & (outcome != reason)
        conflicts = (stated & answered) | (reason == Outcome.RIGHT)
        self.table.refuse_rows(conflicts, column, "conflicting_fields", rule)
        outcome[stated & ~answered] = reason[stated & ~answered]

    def _scores(self, column: Column, items: list[ItemScoring]) -> _Outcomes:
        score = partial(self.codebook.score, is_flag=names.loose(column.name) in usual_names.FLAGS)
        if all(item.scores == (0, 1) for item in items):  # so a cell means the same under each
            item = ItemScoring(is_new=any(item.is_new for item in items))
            meanings = [score(text, item) for text in column.values]
            return self._meant(column, column.codes, meanings)
        pair, pairs = self._pairs(column)
        meanings = [score(text, items[code]) for code, text, _ in pairs]
        return self._meant(column, pair, meanings)

    def _meant(self, column: Column, codes: NDArray[Any], meanings: list[Any]) -> _Outcomes:
        self.refuse_meaningless(codes, meanings, partial(self.table.place, column=column))
        return _Outcomes(outcomes_of(meanings)[codes], Coded.from_texts(meanings, codes))

    def _with_answers(
        self, score: NDArray[np.int16], column: Column, items: list[ItemScoring]
    ) -> _Outcomes:
        if column.is_empty:
            return _Outcomes(score)
        pair, found_pairs = self._pairs(column)
        pairs = [Cell(items[code], text, times) for code, text, times in found_pairs]
        read = cell_answers.either if column is self.response else cell_answers.answers
        meanings = read(self.codebook, pairs, self.table.encoding)
        found = self._meant(column, pair, meanings)
        if self.correct is None:
            return found

        # Beside a score, an answer is kept if it can be marked, since it can then be marked anew.
        marks = [
            int(codes_of(cell.item.scores[-1] * cell.item.key.accepts(meaning)))
            if isinstance(meaning, str) and cell.item.key.options
            else -1
            for cell, meaning in zip(pairs, meanings, strict=True)
        ]
        mark = np.array(marks, np.int16)[pair]
        unanswered = (found.outcome == Outcome.OMITTED) | (found.outcome == Outcome.NOT_REACHED)
        self.table.refuse_rows(
            (score != NOT_GIVEN) & is_score(score) & (mark >= 0) & (mark != score),
            column,
            "conflicting_fields",
            "This row's score disagrees with how the item's keys mark this answer. Fix the keys or "
            "their marking.",
            Cure("ignore", None, "to leave out the column of scores or that of answers"),
        )
        by_answer = (score == NOT_GIVEN) | (mark >= 0) | (unanswered & (score == Outcome.WRONG))
        if found.answer:
            found.answer.codes[~by_answer] = -1
        return _Outcomes(np.where(by_answer, found.outcome, score), found.answer)
