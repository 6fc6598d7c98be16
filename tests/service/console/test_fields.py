"""A form takes its fields from the request's schema, and gives them only words and an order."""

from datetime import datetime
from typing import Literal

import pydantic

from ogive.service.console import upload_fields
from ogive.service.console.fields import Field, Section, derived
from ogive.service.domain.overview import Choices
from ogive.service.domain.records.actions import UploadOptions


class Part(pydantic.BaseModel):
    size: float


class Toy(pydantic.BaseModel):
    name: str
    most_tries: int = pydantic.Field(3, description="Before `name` is given up.")
    colour: Literal["red", "green", "blue"] | None = None
    tags: list[str] = []
    since: datetime | None = None
    is_loud: bool = False
    part: Part | None = None


def field(*arguments, **words):
    return derived(Toy, [Section("", [Field(*arguments, **words)])])[0].fields[0]


def test_kinds_defaults_and_needs_come_from_the_schema():
    names = ["name", "most_tries", "colour", "tags", "since", "is_loud", "part.size"]
    assert [(each.kind, each.default, each.required) for each in map(field, names)] == [
        ("text", None, True),
        ("number", 3, False),
        ("select", None, False),
        ("list", None, False),
        ("date", None, False),
        ("check", None, False),
        ("number", None, False),  # needed only if there is a part at all
    ]


def test_a_field_with_no_words_has_those_of_the_schema():
    plain, worded = field("most_tries"), field("most_tries", "Tries")
    assert (plain.label, plain.help) == ("Most tries", "Before name is given up.")
    assert (worded.label, worded.help) == ("Tries", "")


def test_the_schema_decides_the_choices_and_the_form_only_words_them():
    choices = field("colour", choices={"blue": "Sky", "black": "Night"}).choices
    assert choices == {"": "Not stated", "blue": "Sky", "red": "red", "green": "green"}


def test_a_choice_that_is_left_empty_sends_nothing():
    assert next(iter(field("colour", default="").choices)) == ""


def test_a_new_option_of_an_upload_gets_a_field_unasked():
    class Wider(UploadOptions):
        round_marks: bool = False

    sections = upload_fields.sections(Wider, upload_fields.RECORDS, Choices([], [], [], []))
    names = [each.name for section in sections for each in section.fields]
    assert sections[-1].fields[-1] == Field("round_marks", "Round marks", "check")
    assert len(names) == len(set(names))
    assert not {"dry_run", "form_id"} & set(names)
