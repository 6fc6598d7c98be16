"""Files with a row per response."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.catalogue import Catalogue, comparable
from ogive.service.domain.banks.schemas import MAX_OPTIONS
from ogive.service.domain.records.files import entries, usual_names
from ogive.service.domain.records.files.cell_codes import NOT_GIVEN, Cell, Codes
from ogive.service.domain.records.files.entries import Outcomes
from ogive.service.domain.records.files.options import RecordFileOptions
from ogive.service.domain.records.submission import CHOSEN, UNANSWERED, UNSTATED, Coded, Submission
from ogive.service.kit.errors import Place
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Column, Table, grouped

_REASONS = (*UNANSWERED, "not reached")
_FLAGS = {"TRUE": "Y", "FALSE": "N", "YES": "Y", "NO": "N", "T": "Y", "F": "N"}


@dataclass
class LongFile:
    table: Table
    item: Column
    correct: Column | None
    answer: Column | None
    response: Column | None  # scores or answers
    unanswered: Column | None
    scheduled: Column | None
    schedule: Column | None
    answers: Column | None
    counted: Column | None

    @classmethod
    def of(cls, table: Table, item: Column, options: RecordFileOptions) -> "LongFile":
        chosen = filter(None, [options.correct_column, options.answer_column])
        table.mark_read(table.named(name)[0] for name in chosen)
        correct = table.take(usual_names.CORRECT, options.correct_column)
        answer = table.take(usual_names.ANSWER, options.answer_column)
        if answer and not options.answer_column and table.find(usual_names.RESPONSE):
            message = (
                "Beside a column of responses, this could be the examinee's answer or the item's "
                "key. Name the examinee's with ?answer_column=, or ?ignore= the other."
            )
            raise table.refuse("ambiguous_column", message, answer)
        response = None if answer else table.take(usual_names.RESPONSE)
        if correct and response:
            answer, response = response, None
        has_log = table.find(["schedule"]) and table.find(["answers"])
        if not (correct or answer or response or has_log):
            raise table.missing("correct", "Name it with ?correct_column= or ?answer_column=.")
        return cls(
            table,
            item,
            correct,
            answer,
            response,
            table.take(["unanswered"]),
            table.take(usual_names.SCHEDULED, options.scheduled_column),
            table.take(["schedule"] if has_log else []),
            table.take(["answers"] if has_log else []),
            table.take(["counted"]),
        )

    def submission(
        self, record: NDArray[np.int32], count: int, catalogue: Catalogue, codes: Codes
    ) -> Submission:
        table, item = self.table, self.item
        found = self._outcomes(catalogue, codes)
        outcome, logs = found.outcome, self._logs()
        if logs:
            outcome[(logs.codes >= 0) & (outcome == NOT_GIVEN)] = UNSTATED
        given = outcome != NOT_GIVEN
        if not given.all():
            self._refuse_unread_responses(given)
        if item.blank >= 0:
            nameless = given & (item.codes == item.blank)
            table.refuse_rows(nameless, item, "missing_item", lambda _: "Fill in the item's id.")
            given &= ~nameless
        rows: Any = slice(None) if given.all() else np.flatnonzero(given)
        stated = self.correct or self.response or self.answer
        columns = {
            "item_id": item,
            "correct": stated,
            "answer": self.answer or stated,
            "scheduled_options": self.scheduled,
            "schedule": self.schedule,
        }

        def place(entry: int, field: str) -> Place:
            row = entry if isinstance(rows, slice) else rows[entry]
            return table.place(row, columns.get(field) or field)

        scheduled = np.zeros(len(table), np.uint8)
        if self.scheduled:
            scheduled = entries.scheduled(self.scheduled, codes)
        return Submission(
            count,
            record[rows],
            Coded(item.codes[rows], item.values),
            scheduled[rows],
            outcome[rows].view(np.uint8),
            place,
            found.answer and found.answer.take(rows),
            logs and logs.take(rows),
            np.array(table.cells(self.counted, _is_seed), bool)[rows]
            if self.counted and not self.counted.is_empty
            else None,
        )

    def _refuse_unread_responses(self, given: NDArray[np.bool_]) -> None:
        """A row that gives no response is left out. That must not be due to a misspelt header."""
        for column in self.table.free:
            filled = ~column.holds(cells.MISSING)
            fills_the_gaps = filled.any() and not (filled & given).any()
            if fills_the_gaps or (column.holds(_REASONS) & ~given).any():
                message = (
                    "Rows with no response are left out, but this column seems to hold theirs. "
                    "Rename it correct, answer or unanswered, or else ?ignore= it."
                )
                self.table.faults.add("unknown_column", message, self.table.place(None, column))

    def _outcomes(self, catalogue: Catalogue, codes: Codes) -> Outcomes:
        """What the columns that can state an outcome say together."""
        found = Outcomes(np.full(len(self.table), NOT_GIVEN, np.int8))
        if self.correct:
            found = self._scores(self.correct, codes)
        if column := self.answer or self.response:
            found = self._with_answers(found.outcome, column, catalogue, codes)
        if self.unanswered and not self.unanswered.is_empty:
            reason = self._scores(self.unanswered, codes).outcome
            reason[self.unanswered.codes == self.unanswered.blank] = NOT_GIVEN  # despite ?omitted=
            stated = (reason == Outcome.OMITTED) | (reason == Outcome.NOT_REACHED)
            answered = (found.outcome == Outcome.RIGHT) | (found.outcome == CHOSEN)
            self.table.refuse_rows(
                (stated & answered) | (reason == Outcome.RIGHT),
                self.unanswered,
                "conflicting_fields",
                lambda _: "Write omitted or not_reached here, and only where there is no answer.",
            )
            found.outcome[stated & ~answered] = reason[stated & ~answered]
        return found

    def _scores(self, column: Column, codes: Codes) -> Outcomes:
        meanings = list(map(codes.score, column.values))
        return self._meant(column, Coded(column.codes, column.values), meanings)

    def _meant(self, column: Column, cell: Coded, meanings: list[Any]) -> Outcomes:
        place = partial(self.table.place, column=column)
        return entries.outcomes(cell, meanings, self.table.faults, place)

    def _with_answers(
        self, score: NDArray[np.int8], column: Column, catalogue: Catalogue, codes: Codes
    ) -> Outcomes:
        if column.is_empty:
            return Outcomes(score)
        slots = map(catalogue.slots.get, self.item.values)
        keys = [frozenset() if slot is None else catalogue.answer_keys[slot] for slot in slots]
        pair, first_rows = grouped([(c.codes, len(c.texts)) for c in (self.item, column)])
        pairs = [
            Cell(keys[self.item.codes[row]], column.at(row), times)
            for row, times in zip(first_rows.tolist(), np.bincount(pair).tolist(), strict=True)
        ]
        meanings = codes.either(pairs) if column is self.response else codes.answers(pairs)
        found = self._meant(column, Coded(pair, [cell.text for cell in pairs]), meanings)
        if self.correct is None:
            return found

        # Beside a score, an answer is kept if it can be marked, since it can then be marked anew.
        marks = [
            int(comparable(meaning) in cell.keys) if isinstance(meaning, str) and cell.keys else -1
            for cell, meaning in zip(pairs, meanings, strict=True)
        ]
        mark = np.array(marks, np.int8)[pair]
        unanswered = (found.outcome == Outcome.OMITTED) | (found.outcome == Outcome.NOT_REACHED)
        self.table.refuse_rows(
            ((score == Outcome.WRONG) | (score == Outcome.RIGHT)) & (mark >= 0) & (mark != score),
            column,
            "conflicting_fields",
            lambda text: (
                f"The item's answer_keys mark {text!r} otherwise than this row's score does. Mend "
                "the keys, or ?ignore= one of the two columns."
            ),
        )
        by_answer = (score == NOT_GIVEN) | (mark >= 0) | (unanswered & (score == Outcome.WRONG))
        if found.answer:
            found.answer.codes[~by_answer] = -1
        return Outcomes(np.where(by_answer, found.outcome, score), found.answer)

    def _logs(self) -> Coded | None:
        if not (self.schedule and self.answers) or (
            self.schedule.is_empty and self.answers.is_empty
        ):
            return None
        both = (self.schedule, self.answers)
        schedules, answers = (self.table.parse(column, _flags) for column in both)
        pair, first_rows = grouped([(column.codes, len(column.texts)) for column in both])
        found = [
            (schedules[self.schedule.codes[row]], answers[self.answers.codes[row]])
            for row in first_rows
        ]
        self.table.refuse_rows(
            np.array([bool(given and not schedule) for schedule, given in found])[pair],
            self.schedule,
            "missing",
            lambda _: "The answers need their schedule.",
        )
        logs = [schedule and f"{schedule}/{given or ''}" for schedule, given in found]
        return entries.texts_among(logs, pair)


def _is_seed(text: str) -> bool:
    if not cells.is_missing(text) and text.upper() not in (*_FLAGS, *"YN01"):
        raise ValueError("Write false or 0 for a seed, and true, 1 or nothing for any other item.")
    return _FLAGS.get(text.upper(), text.upper()) in ("N", "0")


def _flags(text: str) -> str | None:
    """Not 0110, whose leading zero a spreadsheet would drop."""
    if cells.is_missing(text):
        return None
    words = re.findall(r"TRUE|FALSE|YES|NO|[^\s,;|\[\]]", text[:1000].upper())
    letters = "".join(_FLAGS.get(word, word) for word in words)
    if letters.strip("YN") or len(letters) > MAX_OPTIONS:
        raise ValueError(f"Write Y or N for each of up to {MAX_OPTIONS} options, as in NYYN.")
    return letters or None
