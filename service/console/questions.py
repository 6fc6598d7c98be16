"""A file's faults, put as questions.

The reader words each cure as a piece of the API's query, such as "pass ?omitted=9". Here each
becomes a choice, so whatever the reader learns to ask, the console can offer.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl, quote

from ogive.service.console.forms import Form
from ogive.service.kit.errors import Fault, Problem

MOST_COLUMNS_ONE_BY_ONE = 4
_CURE = re.compile(r"(?P<verb>[Pp]ass (?:it as )?)?\?(?P<query>[a-z_]+=\S*?)(?=[.,;]?(?:\s|$))")
_CELL = re.compile(r"^'(.*?)' (?:is|stands|looks) |a score of (\S+),")
_OBVIOUS = re.compile(
    r" To (leave|keep|add) [a-z ]+, choose “[^”]*”\."
)  # as its label says as much
_CODES = ("omitted", "not_given", "not_reached")
_NAMES = {
    "omitted": ("Skipped", "scored as wrong"),
    "not_given": ("Not given", "left out of the score"),
    "not_reached": ("Not reached", "the candidate never came to it"),
    "ignore": ("Leave the column out", ""),
    "attributes": ("Keep it as an attribute", ""),
    "id_columns": ("It names the records", ""),
    "skip_rows": ("Leave the row out", ""),
    "keep_rows": ("It is a candidate", ""),
    "key_row": ("It holds the keys", ""),
}


class Choice(NamedTuple):
    answer: str
    label: str
    hint: str
    in_full: str  # for when its question is no longer shown


@dataclass
class Question:
    place: str
    text: str
    choices: list[Choice] = field(default_factory=list)
    others: int = 0  # places with the same fault


def answers_in(values: Mapping[str, str]) -> Iterator[str]:
    return (value for name, value in values.items() if name.startswith("answer.") and value)


def choice(answer: str, form: Form) -> Choice:
    pairs = [pair for pair in parse_qsl(answer, keep_blank_values=True) if pair[0] in form.fields]

    def stated(name: str, value: str) -> str:
        field = form.fields[name]
        shown = field.choices.get(value, value) or "an empty cell"
        return field.label if field.kind == "check" else f"{field.label}: {shown}"

    in_full = ", ".join(stated(*pair) for pair in pairs)
    label, hint = _NAMES.get(pairs[0][0], (in_full, "")) if len(pairs) == 1 else (in_full, "")
    return Choice(answer, label, hint, in_full)


def of(problem: Problem, form: Form) -> list[Question]:
    """A fault that is about one of the form's fields, and has no cure on offer, is shown there."""
    form.status = problem.status
    found: dict[object, Question] = {}
    for fault in problem.faults.listed or [{"code": "", "message": problem.detail}]:
        question = _question(fault, form)
        name = fault.get("path", "").removeprefix("query.")
        if name in form.fields and not question.choices:
            form.errors[name].append(question.text)
        elif (
            first := found.setdefault(tuple(question.choices) or question.text, question)
        ) is not question:
            first.others += 1
    return _with_new_items_as_one(list(found.values()), problem, form)


def _question(fault: Fault, form: Form) -> Question:
    place = ", ".join(f"{part} {fault.get(part)}" for part in ("row", "column") if part in fault)
    place = place or fault.get("path", "").removeprefix("query.")
    question = Question(place[:1].upper() + place[1:], "")
    cell = _CELL.search(fault["message"])

    def offer(cure: re.Match[str]) -> str:
        answer, (name, _, value) = cure["query"], cure["query"].partition("=")
        if name not in form.fields:
            return cure[0]
        if cell and name in _CODES and not value:
            answer += quote(value := cell[1] or cell[2] or "", safe="")
        if value or fault["code"] == "ambiguous_blanks":
            question.choices.append(offered := choice(answer, form))
            verb, label = "choose", offered.label
        else:
            form.mentioned.add(name)
            verb, label = "fill in", form.fields[name].label
        verb = verb.capitalize() if (cure["verb"] or "").startswith("P") else verb
        return f"{verb} “{label}”" if cure["verb"] else f"“{label}”"

    question.text = form.plain(_OBVIOUS.sub("", _CURE.sub(offer, fault["message"])))
    return question


def _with_new_items_as_one(asked: list[Question], problem: Problem, form: Form) -> list[Question]:
    """A new exam's file has hundreds of unknown items, which are one question."""
    add = choice("add_items=true", form)
    unknown = [each for each in asked if add in each.choices]
    if sum(1 + each.others for each in unknown) <= MOST_COLUMNS_ONE_BY_ONE:
        return asked
    count = problem.faults.counts["unknown_column"]
    text = f"{count:,} columns are not items of the bank. If they are new items, add them."
    form.mentioned.add("ignore")
    return [Question(unknown[0].place, text, [add]), *(q for q in asked if q not in unknown)]
