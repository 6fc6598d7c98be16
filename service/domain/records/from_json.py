"""JSON records to columns."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from ogive.engine.points import SCORES
from ogive.engine.responses import codes_of
from ogive.service.domain.banks.answer_keys import JOINER
from ogive.service.domain.records.option_logs import Log, letters
from ogive.service.domain.records.response_fields import EXTRAS
from ogive.service.domain.records.schemas import NewRecord, Paper, Response
from ogive.service.domain.records.submission import (
    CHOSEN,
    PENDING,
    UNANSWERED,
    UNSTATED,
    Coded,
    NamedForms,
    RecordDetails,
    Submission,
)
from ogive.service.kit.errors import Faults, Place
from ogive.service.kit.schema import composed

MAX_ANSWER = 200  # as in a cell of a file, which an export must be
_CORRECT: dict[int | None, int] = {False: 0, True: 1, None: UNSTATED}
_CODES = {score: int(codes_of(score)) for score in SCORES}

# Where the records were sent: the start of each one's path, with {} for its position, or else a
# function from a position and a field to a place.
Source = str | Callable[[int, str], Place]
IN_LIST = "records[{}]."


def _place(source: Source, at: int, field: str) -> Place:
    return {"path": source.format(at) + field} if isinstance(source, str) else source(at, field)


def details(records: Sequence[NewRecord], source: Source = IN_LIST) -> RecordDetails:
    """Collect what each record says besides its responses."""
    return RecordDetails(
        ids=[record["id"] for record in records],
        examinee_ids=[record.get("examinee_id") for record in records],
        taken_at=[record.get("taken_at") for record in records],
        attributes=[_filled(record.get("attributes") or {}) for record in records],
        place=lambda at: _place(source, at, "id"),
    )


def _filled(attributes: dict[str, str]) -> dict[str, str] | None:
    return {name: value.strip() for name, value in attributes.items() if value.strip()} or None


def submission(papers: Sequence[Paper], source: Source = IN_LIST) -> Submission:
    """Lay the records' responses out in columns, for the validator."""
    records = [paper["responses"] for paper in papers]
    responses = list(chain.from_iterable(records))
    record = np.arange(len(records)).repeat(list(map(len, records)))

    def place(entry: int, field: str) -> Place:
        position = entry - record.searchsorted(record[entry])
        return _place(source, record[entry], f"responses[{position}].{field}")

    scheduled = bytearray([response.get("scheduled_options") or 0 for response in responses])
    outcome = bytearray([_CORRECT[response.get("correct")] for response in responses])
    item = Coded(np.arange(len(responses)), [response["item_id"] for response in responses])
    columns = np.frombuffer(scheduled, np.uint8), np.frombuffer(outcome, np.uint8)
    sent = Submission(len(records), record, item, *columns, place, says_correct=True)
    if any(form_ids := [paper.get("form_id") for paper in papers]):
        sent.forms = NamedForms(form_ids, lambda at: _place(source, at, "form_id"))
    # Most requests say nothing beyond those three fields, and need no second look.
    fields_read = 3 * len(responses) - scheduled.count(0) - outcome.count(UNSTATED)
    if sum(map(len, responses)) > fields_read:
        _read_other_fields(responses, sent)
    return sent


def _read_other_fields(responses: Sequence[Response], sent: Submission) -> None:
    faults, says_correct = Faults(), np.ones(len(responses), bool)
    answers, logs = [""] * len(responses), [""] * len(responses)
    for entry, response in enumerate(responses):
        answer, unanswered = response.get("answer"), response.get("unanswered")
        score, pending = response.get("score"), response.get("pending") or None
        if isinstance(answer, list):
            answer = JOINER.join(answer)
        if [response.get("correct"), score, answer, unanswered, pending].count(None) < 4:
            message = "Send only one of correct, score, answer, unanswered and pending."
            faults.add("conflicting_fields", message, sent.place(entry, "correct"))
        elif answer and not answer.strip():
            message = "The answer is blank. Send unanswered in its place."
            faults.add("blank_answer", message, sent.place(entry, "answer"))
        elif answer and len(answer) > MAX_ANSWER:
            message = f"The chosen options can have at most {MAX_ANSWER} characters in all."
            faults.add("string_too_long", message, sent.place(entry, "answer"))
        elif answer:
            sent.outcome[entry], answers[entry] = CHOSEN, answer.strip()
        elif score is not None:
            sent.outcome[entry], says_correct[entry] = _CODES[score], False
        elif unanswered:
            sent.outcome[entry] = UNANSWERED[unanswered]
        elif pending:
            sent.outcome[entry] = PENDING

        schedule, order = response.get("schedule"), response.get("order")
        given = response.get("answers")
        is_planned = schedule is not None or order is not None
        if is_planned and (given is not None or unanswered):
            parts = letters(schedule or ()), letters(given or ()), JOINER.join(order or ())
            logs[entry] = Log(*parts).text
        elif is_planned or given is not None:
            message = "Send answers together with schedule or order."
            faults.add(
                "missing", message, sent.place(entry, "answers" if is_planned else "schedule")
            )
    faults.raise_any()
    sent.answer, sent.option_log = _coded(answers), _coded(logs)
    sent.says_correct = says_correct
    for name, _, kept_as, encode, _ in EXTRAS:
        if (values := [each.get(name) for each in responses]).count(None) < len(values):
            sent.extras[kept_as] = encode(values)


def _coded(texts: list[str]) -> Coded | None:
    codes = {"": -1}
    column = np.array([codes.setdefault(text, len(codes) - 1) for text in texts])
    return Coded(column, list(map(composed, codes))[1:]) if len(codes) > 1 else None
