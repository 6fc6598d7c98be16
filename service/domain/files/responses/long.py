"""Files with a row per response."""

from collections.abc import Collection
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
from ogive.service.domain.files.responses.response_table import ResponseTable
from ogive.service.domain.records import submission
from ogive.service.domain.records.submission import CHOSEN, PENDING, UNANSWERED, Coded, Submission
from ogive.service.kit.errors import Cure, Place
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.table import Codes, Column, Table, grouped

_Outcomes = tuple[NDArray[np.int16], Coded | None]  # by row, with the answers that were chosen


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
            message = "Beside a column of responses, this could hold the answers or the keys."
            chosen_here = Cure("answer_column", answer.label, "if it holds the examinee's answer")
            key_here = answer.ignoring("if it holds the key")
            raise table.refuse("ambiguous_column", message, answer, chosen_here, key_here)
        self.response = None if answer else table.take(usual_names.RESPONSE)  # scores or answers
        if self.correct and self.response:
            self.answer, self.response = self.response, None
        self.delivery = DeliveryColumns(table)
        if not (self.correct or self.answer or self.response or self.delivery.answers):
            scores = Cure("correct_column", None, "to name the column of scores")
            answers = Cure("answer_column", None, "to name the column of chosen answers")
            self.correct = table.require(["correct", "points"], "", scores, answers)
        odd_rows.ask_about_headers(table, [item, *self.records.ids], options)
        self.unanswered = table.take(["unanswered"])
        self.scheduled = table.take(usual_names.SCHEDULED, options.scheduled_column)
        self.codebook, self.item_ids = Codebook(options), item.values

    @cached_property
    def tallies(self) -> dict[str, list[tuple[str, int]]]:  # type: ignore[override]
        """Each item's scores as they are written, and how many rows have each."""
        found: dict[str, list[tuple[str, int]]] = {}
        if column := self.correct or self.response:
            for item, text, times in self._pairs(column)[1]:
                found.setdefault(self.item.values[item], []).append((text, times))
        return found

    def _pairs(self, column: Column) -> tuple[Any, list[tuple[int, str, int]]]:
        """Each row's pair of item and cell, and each pair's item, text and number of rows."""
        pair, firsts = grouped([(c.codes, len(c.texts)) for c in (self.item, column)])
        found = np.column_stack([self.item.codes[firsts], column.codes[firsts], np.bincount(pair)])
        return pair, [(item, column.values[code], times) for item, code, times in found.tolist()]

    def submission(
        self, record: Codes, catalogue: Catalogue, new: Collection[str], blanks: Blanks
    ) -> Submission:
        """Read a response from each row that gives one."""
        table, item, delivery = self.table, self.item, self.delivery

        def first_row(code: int) -> Place:
            return table.place(int((item.codes == code).argmax()), item)

        outcome, answer = self._outcomes(self.scorings(catalogue, new, first_row))
        if logs := delivery.logs():
            outcome[(logs.codes >= 0) & (outcome == NOT_GIVEN)] = submission.UNSTATED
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
        columns = dict.fromkeys(["correct", "score"], self.correct or self.response or self.answer)
        columns |= {"item_id": item, "answer": self.answer or columns["score"]}
        columns |= {"scheduled_options": self.scheduled, **delivery.plans}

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
            answer and answer.take(rows),
            logs and logs.take(rows),
            delivery.extras(rows),
            shown=delivery.shown(rows),
        )

    def _settle_blanks(
        self, outcome: Any, logs: Coded | None, record: Any, catalogue: Catalogue, blanks: Blanks
    ) -> None:
        """Settle the rows that name an item, and are blank wherever an outcome could be."""
        stating = [*filter(None, (self.correct, self.answer, self.response, self.delivery.answers))]
        if not all(column.distinct & cells.MISSING for column in stating):
            return
        slot = catalogue.slots_of(self.item.values)[self.item.codes]
        is_blank = (slot >= 0) & (outcome != CHOSEN) & (logs.codes < 0 if logs else True)
        for column in filter(None, [*stating, self.unanswered]):
            is_blank &= column.missing
        rows = np.flatnonzero(is_blank)
        is_open = (~stating[0].map(self.codebook.is_declared, bool) & (outcome == NOT_GIVEN))[rows]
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
            fills_the_gaps = (filled := ~column.missing).any() and not (filled & given).any()
            if fills_the_gaps or (column.matches("omitted|not[ _]reached|pending") & ~given).any():
                message = (
                    "Some rows have no response and would be left out, but this column seems to "
                    "hold their responses. If so, rename it to correct, answer or unanswered."
                )
                self.table.refuse("unknown_column", message, column, column.ignoring("if not"))

    def _outcomes(self, items: list[ItemScoring]) -> _Outcomes:
        """What the columns that can state an outcome say together."""
        outcome, answer = np.full(len(self.table), NOT_GIVEN, np.int16), None
        if self.correct:
            outcome = self._scores(self.correct, items)
        if (column := self.answer or self.response) and not column.is_empty:
            outcome, answer = self._with_answers(outcome, column, items)
        if (column := self.unanswered) and not column.is_empty:
            reason = self._scores(column, [])
            reason[column.codes == column.blank] = NOT_GIVEN  # despite ?omitted=
            rule = "This column can hold only omitted or not_reached, in a row that has no answer."
            self._give_reasons(outcome, reason, column, rule)
        if column := self.delivery.pending:
            reason = np.where(self.delivery.is_pending(column), PENDING, NOT_GIVEN)
            rule = "This row is pending, but it has an answer or a mark. Clear one of the two."
            self._give_reasons(outcome, reason, column, rule)
        return outcome, answer

    def _give_reasons(self, outcome: Any, reason: Any, column: Column, rule: str) -> None:
        """Put a reason for having no mark in place of a blank or a zero, and refuse any other."""
        stated = np.isin(reason, [*UNANSWERED.values(), PENDING])
        answered = ((outcome == Outcome.RIGHT) | (outcome >= CHOSEN)) & (outcome != reason)
        conflicts = (stated & answered) | (reason == Outcome.RIGHT)
        self.table.refuse_rows(conflicts, column, "conflicting_fields", rule)
        outcome[stated & ~answered] = reason[stated & ~answered]

    def _scores(self, column: Column, items: list[ItemScoring]) -> NDArray[np.int16]:
        score = partial(self.codebook.score, is_flag=names.loose(column.name) in usual_names.FLAGS)
        if all(item.scores == (0, 1) for item in items):  # so a cell means the same under each
            item = ItemScoring(is_new=any(item.is_new for item in items))
            return self._meant(column, column.codes, [score(text, item) for text in column.values])
        pair, pairs = self._pairs(column)
        return self._meant(column, pair, [score(text, items[code]) for code, text, _ in pairs])

    def _meant(self, column: Column, codes: Codes, meanings: list[Any]) -> NDArray[np.int16]:
        self.refuse_meaningless(codes, meanings, partial(self.table.place, column=column))
        return self.outcomes(meanings)[codes]

    def _with_answers(self, score: Any, column: Column, items: list[ItemScoring]) -> _Outcomes:
        pair, found = self._pairs(column)
        pairs = [Cell(items[code], text, times) for code, text, times in found]
        read = cell_answers.either if column is self.response else cell_answers.answers
        meanings = read(self.codebook, pairs, self.table.encoding)
        outcome, answer = self._meant(column, pair, meanings), Coded.from_texts(meanings, pair)
        if self.correct is None:
            return outcome, answer

        # Beside a score, an answer is kept if it can be marked, since it can then be marked anew.
        marks = [
            int(codes_of(cell.item.scores[-1] * cell.item.key.accepts(meaning)))
            if isinstance(meaning, str) and cell.item.key.options
            else -1
            for cell, meaning in zip(pairs, meanings, strict=True)
        ]
        mark = np.array(marks, np.int16)[pair]
        differs = (score != NOT_GIVEN) & is_score(score) & (mark >= 0) & (mark != score)
        message = "This row's score is not what the item's keys give this answer. Check the keys."
        cure = Cure("ignore", None, "to leave out the column of scores or that of answers")
        self.table.refuse_rows(differs, column, "conflicting_fields", message, cure)
        is_skip = np.isin(outcome, [*UNANSWERED.values()]) & (score == Outcome.WRONG)
        by_answer = (score == NOT_GIVEN) | (mark >= 0) | is_skip
        if answer:
            answer.codes[~by_answer] = -1
        return np.where(by_answer, outcome, score), answer
