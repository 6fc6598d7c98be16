"""A file's faults, put as questions. Each cure that a fault offers becomes a choice."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl

from ogive.service.console.forms import Form, worded
from ogive.service.kit.errors import Cure, Fault, Problem, place_in_words

MOST_COLUMNS_ONE_BY_ONE = 4
_LABELS = {
    "omitted": "Skipped",
    "not_given": "Not given",
    "not_reached": "Not reached",
    "ignore": "Leave it out",
    "attributes": "Keep it as an attribute",
    "id_columns": "Use it as the id",
    "skip_rows": "Leave the row out",
    "keep_columns": "Keep it as an item",
    "keep_rows": "Keep the row",
    "key_row": "Take the keys from this row",
    "marking": "All of a key's options are needed",
    "same_questions": "Go on",
    "incomplete": "Store them anyway",
}
# By code, in place of the validator's messages that name fields of JSON.
_FOR_FILES = {
    "missing_scheduled_options": "This is a DOMC item, so the file needs a column with the "
    "position of its last key.",
    "missing_outcome": "This row has no score and no answer.",
}
_EFFECTS = {
    "omitted": "scored as wrong",
    "not_given": "left out of the score",
    "not_reached": "the candidate never came to it",
}


class Choice(NamedTuple):
    answer: str  # a piece of the API's query, such as omitted=9
    label: str
    hint: str


@dataclass
class Question:
    place: str
    text: str
    choices: list[Choice]
    others: int = 0  # places with the same fault


def answers_in(values: Mapping[str, str]) -> Iterator[str]:
    """List the answers among a form's posted values."""
    return (value for name, value in values.items() if name.startswith("answer.") and value)


def in_words(answer: str, form: Form) -> str:
    """Word an answer by the labels of the fields that it fills."""

    def stated(name: str, value: str) -> str:
        field = form.fields[name]
        shown = field.choices.get(value, value) or "an empty cell"
        return field.label if field.kind == "check" else f"{field.label}: {shown}"

    pairs = parse_qsl(answer, keep_blank_values=True)
    return ", ".join(stated(*pair) for pair in pairs if pair[0] in form.fields)


def ask(problem: Problem, form: Form, answered: Collection[str] = ()) -> list[Question]:
    """Turn a refusal into questions, one for all the faults that have the same cures.

    A fault that is about one of the form's fields, and offers no choice, is shown there instead.
    No choice is offered that was `answered` already, since it cannot help again.
    """
    form.status = problem.status
    found: dict[object, Question] = {}
    for fault in problem.listed:
        question = _question(fault, form)
        question.choices = [each for each in question.choices if each.answer not in answered]
        name = fault.get("path", "").removeprefix("query.")
        if name in form.fields and not question.choices:
            form.errors[name].append(question.text)
        else:
            first = found.setdefault(tuple(question.choices) or question.text, question)
            first.others += first is not question
    return _with_new_items_as_one(list(found.values()), problem, form)


def _question(fault: Fault, form: Form) -> Question:
    place = place_in_words(fault, str).replace("member", "file", "member" in fault)
    place = place or fault.get("path", "").removeprefix("query.")
    text = _FOR_FILES.get(fault["code"]) or worded(fault)
    question = Question(place[:1].upper() + place[1:], text, [])
    for cure in (cure for cure in fault.get("cures", ()) if cure.option in form.fields):
        if cure.value is None:
            form.mentioned.add(cure.option)
            question.text += f" Fill in “{form.fields[cure.option].label}” {cure.when}."
        else:
            question.choices.append(_choice(cure, form))
    return question


def _choice(cure: Cure, form: Form) -> Choice:
    label = _LABELS.get(cure.option) or in_words(cure.query, form)
    return Choice(cure.query, label, _EFFECTS.get(cure.option, cure.when))


def _with_new_items_as_one(asked: list[Question], problem: Problem, form: Form) -> list[Question]:
    """A new exam's file has hundreds of unknown items, which are one question."""
    add = _choice(Cure("add_items", "true"), form)
    unknown = [each for each in asked if add.answer in (c.answer for c in each.choices)]
    if sum(1 + each.others for each in unknown) <= MOST_COLUMNS_ONE_BY_ONE:
        return asked
    if columns := problem.faults.counts["unknown_column"]:
        text = f"{columns:,} columns are not items of the bank. If they are new items, add them."
    else:
        count = problem.faults.counts["unknown_item"]
        text = f"The bank lacks {count:,} of the file's items. If they are new, add them."
    form.mentioned.add("ignore")
    return [Question(unknown[0].place, text, [add]), *(q for q in asked if q not in unknown)]
