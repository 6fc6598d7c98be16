"""The one validator, which every response passes whatever form it came in."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.errors import listed
from ogive.engine.points import written
from ogive.engine.responses import Outcome, is_score, points_of
from ogive.service.domain.banks.catalogue import (
    ABSENT,
    COUNTED,
    Catalogue,
    unknown_form,
    unknown_item,
)
from ogive.service.domain.banks.schemas import MAX_RESPONSES
from ogive.service.domain.records import option_orders
from ogive.service.domain.records.option_logs import Log
from ogive.service.domain.records.response_fields import take
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import (
    CHOSEN,
    PENDING,
    UNSTATED,
    Coded,
    NamedForms,
    RecordDetails,
    Submission,
)
from ogive.service.kit.errors import Cure, Faults, TooLarge

Mask = NDArray[np.bool_]

# These keep a record from being stored, but not one that is stored from being sent again.
_DOUBTS = {
    "ambiguous_blanks",
    "ambiguous_questions",
    "ambiguous_row",
    "conflicting_order",
    "incomplete_form",
    "no_right_answer",
    "several_options",
}


def check_count(count: int, max_records: int) -> None:
    """Refuse more records than one request may have."""
    if count > max_records:
        raise TooLarge(f"One request takes at most {max_records:,} records. Send them in parts.")


def check_details(details: RecordDetails, max_records: int, faults: Faults) -> None:
    """Refuse too many records, and add a fault for each id that is repeated."""
    check_count(len(details.ids), max_records)
    if len(set(details.ids)) == len(details.ids):
        return
    seen = set()
    for position, record_id in enumerate(details.ids):
        if record_id in seen:
            message = f"The record {record_id!r} appears twice. Give each sitting its own id."
            faults.add("duplicate_record", message, details.place(position))
        seen.add(record_id)


def check(
    sent: Submission, catalogue: Catalogue, faults: Faults | None = None, *, to_store: bool = False
) -> AnswerSheets:
    """Check responses against the items, and sort them. `faults` are those found in reading."""
    return _Check(sent, catalogue, faults, to_store).run()


class _Check:
    def __init__(
        self, sent: Submission, catalogue: Catalogue, faults: Faults | None, to_store: bool
    ) -> None:
        self.sent, self.catalogue, self.faults, self.to_store = sent, catalogue, faults, to_store
        codes, ids = sent.item
        self.slot = catalogue.slots_of(ids).take(codes)
        self.scheduled, self.outcome = sent.scheduled, sent.outcome
        self.logs = sent.option_log

    def run(self) -> AnswerSheets:
        sent = self.sent
        self.refuse(
            self.slot < 0, "unknown_item", "item_id", lambda at: unknown_item(self.name(at))
        )
        if self.catalogue.items:  # or else every item is unknown, and there is no more to say
            if self.catalogue.has_points or np.count_nonzero(self.outcome > UNSTATED):
                self.check_scores()
            if sent.option_log is not None:
                self.derive_from(sent.option_log)
            if sent.answer is not None:
                self.check_answers(sent.answer)
            self.check_outcomes_and_counts()
        if sent.forms is not None:
            self.check_forms(sent.forms)
        order = self.sort()
        offsets = sent.record[order].searchsorted(np.arange(sent.count + 1))
        if len(self.slot) > MAX_RESPONSES:
            self.check_lengths(offsets)
        faults = self.faults if self.faults and self.faults.counts else None
        if faults and not (self.to_store and _DOUBTS.issuperset(faults.counts)):
            faults.raise_any()
        detail = _either(sent.answer, self.logs)
        return AnswerSheets(
            offsets,
            self.slot[order].astype(np.uint16),
            self.scheduled[order],
            self.outcome[order],
            detail and detail.take(order),
            sent.extras and take(sent.extras, order),
            sent.forms.ids if sent.forms else None,
            sent.positions(order, offsets) if self.to_store else None,
            faults,
        )

    def name(self, entry: int) -> str:
        return self.sent.item.at(entry)

    def refuse(
        self, wrong: Mask, code: str, field: str, message: Callable[[int], str], *cures: Cure
    ) -> None:
        if not np.count_nonzero(wrong):
            return
        if code != "unknown_item":
            wrong = wrong & (self.slot >= 0)
        self.faults = self.faults or Faults()
        self.faults.add_each(
            code,
            np.flatnonzero(wrong),
            lambda at: (message(at), self.sent.place(at, field), *cures),
        )
        for cure in cures:
            self.faults.advise(cure)

    def check_scores(self) -> None:
        catalogue, slot = self.catalogue, self.slot
        if np.count_nonzero(is_pending := self.outcome == PENDING):
            self.check_pending(is_pending)
        says_correct = (self.outcome <= Outcome.RIGHT) & self.sent.says_correct
        self.refuse(
            says_correct & (catalogue.gives.sum(axis=1) > 2)[slot],
            "missing_score",
            "correct",
            lambda at: f"{self.name(at)!r} gives partial credit, so send its points as score.",
        )
        is_right = says_correct & (self.outcome == Outcome.RIGHT)
        self.outcome = outcome = np.where(is_right, catalogue.full_marks[slot], self.outcome)
        self.refuse(
            is_score(outcome) & ~catalogue.gives[slot, outcome],
            "impossible_score",
            "score",
            lambda at: (
                f"{self.name(at)!r} cannot give a score of "
                f"{written(float(points_of(outcome[at])))}, only "
                f"{listed(map(written, catalogue.items[slot[at]].possible_scores))}. "
                "If that is wrong, correct the item's scores."
            ),
        )

    def check_pending(self, is_pending: Mask) -> None:
        def refuse(these: Mask, why: str) -> None:
            self.refuse(
                these,
                "pending_mark",
                "pending",
                lambda at: f"{self.name(at)!r} needs its mark{why}",
            )

        if not self.to_store:
            refuse(is_pending, " before it can be scored. Only a stored record can wait for one.")
        elif forms := self.sent.forms:
            is_adaptive = np.array([each in self.catalogue.adaptive_forms for each in forms.ids])
            why = ", since an adaptive form chooses each item from the marks so far."
            refuse(is_pending & is_adaptive[self.sent.record], why)

    def derive_from(self, logs: Coded) -> None:
        by_keys = np.array([*(text[0] == "/" for text in logs.values), False])[logs.codes]
        if any(Log.read(text).order for text in logs.values):
            logs, reasons = option_orders.with_schedules(logs, self.slot, self.catalogue)
            self.refuse(reasons.codes >= 0, "impossible_order", "order", reasons.at)
            self.logs = logs
        derived = [
            (log.schedule.count("Y"), len(log.schedule), log.scheduled, log.outcome)
            for log in map(Log.read, logs.values)
        ]
        keys, options, count, outcome = np.array([*derived, (0, 0, 0, 0)], np.uint8)[logs.codes].T
        fewest, most = self.catalogue.fewest[self.slot], self.catalogue.most[self.slot]
        logged = logs.codes >= 0
        says, full_marks = outcome, self.catalogue.full_marks[self.slot]
        outcome = np.where(says == Outcome.RIGHT, full_marks, says)
        misshapen = logged & ((keys != fewest) | (options > most) | (most == 0))
        self.refuse(
            misshapen,
            "impossible_schedule",
            "schedule",
            lambda at: (
                f"{self.name(at)!r} has {fewest[at]} keys among {most[at]} options, but this "
                f"schedule has {keys[at]} among {options[at]}."
                if most[at]
                else f"{self.name(at)!r} is not a DOMC item."
            ),
        )
        agrees = (self.outcome == outcome) | (
            (self.outcome == Outcome.NOT_REACHED) & (outcome == Outcome.OMITTED)
        )
        conflicts = ((self.outcome != UNSTATED) & ~agrees) | (
            (self.scheduled != 0) & (self.scheduled != count)
        )
        for code, field, these in (
            ("conflicting_fields", "schedule", ~by_keys),
            ("conflicting_order", "order", by_keys),
        ):
            self.refuse(
                logged & ~misshapen & conflicts & these,
                code,
                field,
                lambda at: (
                    f"The answers to the options make this response "
                    f"{Outcome(says[at]).name.lower()}, with scheduled_options {count[at]}, but "
                    "its other fields disagree. Fix them, or leave them out."
                ),
            )
        self.scheduled = np.where(misshapen, fewest, np.where(logged, count, self.scheduled))
        self.outcome = np.where(logged & (self.outcome == UNSTATED), outcome, self.outcome)

    def check_answers(self, answers: Coded) -> None:
        chosen, keys = self.outcome == CHOSEN, self.catalogue.keys
        if any(is_long := [len(text) > 1 for text in answers.values]):
            entries = np.flatnonzero(chosen & np.array(is_long)[answers.codes])
            pairs, which = answers.pairs(np.maximum(self.slot, 0), entries)
            several = np.zeros(len(chosen), bool)
            several[entries] = np.array([keys[s].is_several(text) for s, text in pairs], bool)[
                which
            ]
            self.refuse_several(several, answers)
        self.refuse(
            chosen & (~self.catalogue.keyed | self.catalogue.keyed_domc)[self.slot],
            "no_answer_keys",
            "answer",
            lambda at: (
                f"{self.name(at)!r} has no keys to mark this answer by. Send a score, or give "
                "the item its keys. To score by a version, its copy of the item needs them too."
            ),
        )

    def refuse_several(self, several: Mask, answers: Coded) -> None:
        if not several.any():
            return
        could = np.array([key.could_need_all for key in self.catalogue.keys])
        curable = several & could[self.slot] & self.sent.can_set_marking

        def why(at: int) -> str:
            return f"{answers.at(at)!r} is several options, but {self.name(at)!r} takes one."

        cure = Cure("marking", "all", "if a right answer is all of a key's options, and no other")
        self.refuse(curable, "several_options", "answer", why, cure)
        advice = " If it needs all of its keys, upload the items again with the marking “all”."
        self.refuse(several & ~curable, "several_options", "answer", lambda at: why(at) + advice)

    def check_outcomes_and_counts(self) -> None:
        count, outcome = self.scheduled, self.outcome
        self.refuse(
            outcome == UNSTATED,
            "missing_outcome",
            "correct",
            lambda _: (
                "Send one of correct, score, answer, unanswered, pending, or schedule with answers."
            ),
        )
        fewest, most = self.catalogue.fewest[self.slot], self.catalogue.most[self.slot]
        outside = (count < fewest) | (count > most)
        if not np.count_nonzero(outside):
            return
        self.refuse(
            outside & (count == 0) & is_score(outcome),
            "missing_scheduled_options",
            "scheduled_options",
            lambda at: (
                f"{self.name(at)!r} is a DOMC item, so it needs scheduled_options: the position "
                f"of its last key, from {fewest[at]} to {most[at]}."
            ),
        )
        self.refuse(
            outside & (count > 0),
            "impossible_scheduled_options",
            "scheduled_options",
            lambda at: (
                f"The last key of {self.name(at)!r} is at a position from {fewest[at]} to "
                f"{most[at]}. Send that position, and not the number of options shown."
                if most[at]
                else f"{self.name(at)!r} is not a DOMC item. Leave the count out, or give it domc."
            ),
        )

    def check_forms(self, forms: NamedForms) -> None:
        if unknown := set(forms.ids) - self.catalogue.forms.keys() - {None}:
            self.faults = self.faults or Faults()
            self.faults.add_each(
                "unknown_form",
                [at for at, form_id in enumerate(forms.ids) if form_id in unknown],
                lambda at: (unknown_form(forms.ids[at] or ""), forms.place(at)),
            )
            return
        record, is_seed = self.sent.record, self.sent.extras.get("is_seed")
        roles = self.catalogue.roles_of(forms.ids, record, self.slot)
        self.refuse(
            roles == ABSENT,
            "not_on_form",
            "item_id",
            lambda at: f"{self.name(at)!r} is not on the form {forms.ids[record[at]]!r}.",
        )
        if is_seed is not None:
            self.refuse(
                is_seed & (roles == COUNTED),
                "conflicting_fields",
                "counted",
                lambda at: (
                    f"{self.name(at)!r} is sent with counted: false, but the form "
                    f"{forms.ids[record[at]]!r} counts it. Leave counted out."
                ),
            )

    def sort(self) -> Any:
        """The order by record and then slot, in which an item given twice stands out."""
        key = self.sent.record * np.int64(len(self.catalogue.items) + 1) + self.slot
        order = key.argsort(kind="stable")
        key = key[order]
        repeats = key[1:] == key[:-1]
        if np.count_nonzero(repeats):
            repeated = np.zeros(len(key), bool)
            repeated[order[1:][repeats]] = True
            self.refuse(
                repeated,
                "duplicate_item",
                "item_id",
                lambda at: f"{self.name(at)!r} appears twice in one record. Keep one response.",
            )
        return order

    def check_lengths(self, offsets: NDArray[np.int64]) -> None:
        long = np.diff(offsets) > MAX_RESPONSES
        if long.any():
            entry = np.isin(self.sent.record, np.flatnonzero(long)).argmax()
            self.refuse(
                np.arange(len(self.slot)) == entry,
                "too_many_responses",
                "item_id",
                lambda _: f"A record holds at most {MAX_RESPONSES:,} responses.",
            )


def _either(first: Coded | None, second: Coded | None) -> Coded | None:
    if first is None or second is None:
        return first or second
    codes = np.where(second.codes >= 0, second.codes + len(first.values), first.codes)
    return Coded(codes, [*first.values, *second.values])
