"""One way to read a form into a request's schema, and to show each refusal by its field."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, TypeVar

from fastapi import Response
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from ogive.engine import EngineError
from ogive.service.console import messages
from ogive.service.console.fields import Field, Section, look_up
from ogive.service.console.visits import Visit
from ogive.service.kit import errors
from ogive.service.kit.errors import Fault, Faults, Problem
from ogive.service.kit.schema import composed
from ogive.service.web.refusals import as_problem

M = TypeVar("M", bound=BaseModel)

MOST_PER_FIELD = 5
_MENDABLE = (
    *(errors.Invalid, errors.NotFound, errors.Conflict, errors.TooLarge, errors.TooManyRequests),
    EngineError,
)
# By code, in place of pydantic's messages.
_FOR_TYPISTS = {
    "missing": "Fill this in.",
    "int_parsing": "Write a whole number.",
    "float_parsing": "Write a number, such as 12 or 0.5.",
}
# By code, what a person is told in place of a message that is written for a program.
_FOR_PEOPLE = {
    "keys_in_use": "The active version marks this item by its own keys, so editing them would "
    "change no marks. Make a correction instead.",
    "scale-change": "This version is not on the scale of the active one, so their scores and cuts "
    "cannot be compared. Link the calibration to stay on the scale, or tick the box for a new one.",
    "ambiguous_raw_score": "A raw score must be out of a fixed form. Choose one, or declare one, "
    "or give the cut as a scale score or an ability.",
    "method_without_level": "ML gives a perfect record no score, so it could not pass. Choose WLE.",
    "lost_minimums": "A cut that you renamed or cleared has minimums. Give them again, or tick "
    "“Drop the present minimums”.",
}


class Form:
    def __init__(
        self, visit: Visit, sections: Sequence[Section], initial: Mapping[str, Any] | None = None
    ) -> None:
        """A form that has not been sent shows the query's values, or `initial`, or its defaults."""
        self.visit, self.sections, self._initial = visit, sections, initial or {}
        self.fields = {each.name: each for section in sections for each in section.fields}
        self.errors: dict[str, list[str]] = defaultdict(list)  # "" has those of no one field
        self.status, self.fingerprint, self.has_changed = 200, "", False
        self.mentioned: set[str] = set()  # fields that the page tells the reader to use

    @property
    def is_sent(self) -> bool:
        """Whether the request posts this form."""
        return self.visit.posted is not None

    def sent(self, name: str) -> list[str]:
        """List what was posted for a field, or else what the unsent form shows in it."""
        if self.visit.posted:
            return self.visit.posted.values.getlist(name)
        if (field := self.fields.get(name)) is None:
            return []
        initial = look_up(self._initial, name)
        asked = self.visit.request.query_params.getlist(name)
        return asked or field.written(field.default if initial is None else initial)

    def text(self, name: str) -> str:
        """Give the first text that `sent` has for a field, or an empty one."""
        return next(iter(self.sent(name)), "")

    def value(self, name: str) -> Any:
        """Read one field as JSON, or refuse it."""
        try:
            return self.fields[name].read(self.sent(name))
        except ValueError as error:
            raise errors.Invalid.at(name, "invalid", str(error)) from None

    def is_open(self, section: Section) -> bool:
        """Tell whether a folded section has an error, or a value that is not the default."""
        return any(
            each.name in {*self.errors, *self.mentioned}
            or [
                bool(text) if each.kind == "check" else text
                for text in self.sent(each.name)
                if text
            ]
            != [each.kind == "check" or text for text in each.written(each.default)]
            for each in section.fields
        )

    def data(self) -> dict[str, Any]:
        """Build the request, without the fields that were left empty."""
        found: dict[str, Any] = {}
        faults = Faults()
        for name, field in self.fields.items():
            if (value := self.value(name)) is None and field.required and field.kind != "file":
                faults.add("missing", _FOR_TYPISTS["missing"], {"path": name})
            if value is not None and not field.is_own:
                *parents, last = name.split(".")
                part = found
                for parent in parents:
                    part = part.setdefault(parent, {})
                part[last] = value
        faults.raise_any()
        return found

    def read(self, shape: type[M], data: Mapping[str, Any] | None = None) -> M:
        """Validate the form's values, or else `data`, as a request of this shape."""
        try:
            return shape.model_validate_json(to_json(self.data() if data is None else data))
        except ValidationError as error:
            problem = errors.invalid_json(error)
        for fault in problem.listed:
            fault["message"] = _FOR_TYPISTS.get(fault["code"], fault["message"])
        raise problem

    def confirms(self, *previewed: object) -> bool:
        """Tell whether the reader has confirmed just this. If not, the page previews it afresh."""
        self.fingerprint = sha256(to_json(previewed)).hexdigest()
        seen = self.text("confirm")
        self.has_changed = seen not in ("", self.fingerprint)
        return seen == self.fingerprint

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Show on the form, with all that was typed, any refusal that the reader can mend."""
        try:
            yield
        except _MENDABLE as error:
            self.blame(as_problem(error))

    def blame(self, problem: Problem) -> None:
        """Show each of the problem's faults beside its field, or else above the form."""
        self.status = problem.status
        for fault in problem.listed:
            own = self.errors[self._field_at(fault.get("path", ""))]
            if (message := worded(fault, self)) not in own and len(own) < MOST_PER_FIELD:
                own.append(message)

    def _field_at(self, path: str) -> str:
        """The field that holds the place, or else the first one within it."""
        place = re.sub(r"\[(\d+)\]", r".\1", path).removeprefix("query.") + "."
        holders = [name for name in self.fields if place.startswith(f"{name}.")]
        within = (name for name in self.fields if name.startswith(place))
        return max(holders, key=len) if holders else next(within, "")

    def page(self, template: str = "form.html", /, **values: Any) -> Response:
        """Render the form in a template, with the status of any refusal."""
        return self.visit.page(template, self.status, form=self, **values)


def worded(fault: Fault, form: Form | None = None) -> str:
    """Give the sentence that a person reads for a fault, in the words of the form's fields."""
    fields = form.fields if form else None
    return _FOR_PEOPLE.get(fault["code"]) or messages.plain(fault["message"], fields)


def simple_form(visit: Visit, *fields: Field, initial: Mapping[str, Any] | None = None) -> Form:
    """Make a form of one section."""
    return Form(visit, [Section("", fields)], initial)


def to_confirm_by_typing(visit: Visit, what: str, text: str) -> Form:
    """Make a form that asks for a text to be typed before something that cannot be undone."""
    return simple_form(visit, Field("typed", f"To confirm, type {what}", help=text, required=True))


def require_typed(form: Form, text: str) -> None:
    """Refuse a form from `to_confirm_by_typing` unless the text was typed exactly."""
    if composed(form.data()["typed"]) != text:
        raise errors.Invalid.at("typed", "mismatch", f"Type {text!r} exactly.")
