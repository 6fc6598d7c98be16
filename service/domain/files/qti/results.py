"""QTI results, as the records that JSON would bring to the validator."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import ValidationError

from ogive.engine.errors import listed
from ogive.service.domain.banks.answer_keys import Key
from ogive.service.domain.banks.catalogue import Catalogue, unknown_item
from ogive.service.domain.banks.schemas import Bank, Item
from ogive.service.domain.files.qti import documents, marking, packages, sittings
from ogive.service.domain.files.qti.sittings import Attempt, Sitting
from ogive.service.domain.files.responses import moments
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.records import validation
from ogive.service.domain.records.schemas import NewRecord
from ogive.service.domain.versions import versions
from ogive.service.kit.errors import Cure, Faults, Invalid, Place, Refusal
from ogive.service.kit.files import refusals
from ogive.service.kit.files.reading import SentFile
from ogive.service.kit.schema import Id, adapter, fits
from ogive.service.settings import Settings

Reading = Callable[[], AbstractContextManager[tuple[sa.Connection, Bank]]]

_NAMINGS = ("examinee,session", "examinee,time", "path")  # to try where two sittings share an id


class Results(NamedTuple):
    records: list[NewRecord]
    place: Callable[[int, str], Place]  # of a record's field, by its JSON path
    new_items: dict[str, Item]
    notes: list[str]
    doubts: Faults


def read(
    sent: SentFile,
    options: RecordFileOptions,
    catalogue: Catalogue,
    settings: Settings,
    reading: Reading | None,
    *,
    add_items: bool,
    as_marks: bool,
) -> Results:
    """Read every result in a file. `reading` opens the bank, for the keys that it used to have."""
    faults, found = Faults(), list[Sitting]()
    contents = packages.Contents(options, faults)
    for document in documents.read(sent, faults):
        found += sittings.read(document, faults)
        validation.check_count(len(found), settings.max_batch_records)
        if add_items:
            contents.add(document)
    faults.raise_any()
    if not found:
        raise refusals.unreadable(
            "no_qti",
            "The file has no assessmentResult of QTI 2.1 to 3.0. A package is uploaded as items. "
            f"If this is a table: {refusals.FORMATS}",
        )
    reader = _Reader(found, options, catalogue, faults, reading)
    reader.find_items(contents if add_items else None)
    return reader.results(as_marks)


class _Reader:
    def __init__(
        self,
        found: list[Sitting],
        options: RecordFileOptions,
        catalogue: Catalogue,
        faults: Faults,
        reading: Reading | None,
    ) -> None:
        self.sittings, self.options, self.catalogue = found, options, catalogue
        self.faults, self.doubts, self.reading = faults, Faults(), reading
        self.markers: dict[str, marking.Marker] = {}
        self.new_items: dict[str, Item] = {}
        self.left_out: list[str] = []

    def find_items(self, package: packages.Contents | None) -> None:
        """Make a marker for each item. New ones come from the package, if the file has one."""
        attempts: dict[str, list[Attempt]] = {}
        members: dict[str, str] = {}
        for sitting in self.sittings:
            for attempt in sitting.attempts:
                attempts.setdefault(attempt.item_id, []).append(attempt)
                members.setdefault(attempt.item_id, sitting.member)
        declared = package.package().items if package else {}
        for item_id, own in attempts.items():
            slot = self.catalogue.slots.get(item_id)
            is_item = slot is not None or item_id in declared or marking.is_an_item(own)
            if not is_item or documents.is_ignored(item_id, self.options):
                self.left_out.append(item_id)
                continue
            unread = Cure("ignore", item_id, "to leave it out")
            try:
                if slot is not None:
                    item = self.catalogue.items[slot]
                elif not fits(Id, item_id):
                    raise Refusal("An item's id has 1 to 200 characters, with no slash.", unread)
                elif package:
                    item = declared.get(item_id) or marking.new_item(item_id, own)
                    self.new_items[item_id] = item
                else:
                    add = Cure("add_items", "true", "to add the items that the bank lacks")
                    raise Refusal(unknown_item(item_id), add, unread, code="unknown_item")
            except Refusal as refusal:
                self.refuse(refusal, documents.place(members[item_id], own[0].line))
                continue
            former = partial(self.keys_before, item_id)
            self.markers[item_id] = marking.Marker(item, own, self.options, former)

    def refuse(self, refusal: Refusal, place: Place) -> None:
        code = "invalid_value" if refusal.code == "invalid_cell" else refusal.code
        self.faults.add(code, refusal.message, place, *refusal.cures)

    def keys_before(self, item_id: str) -> set[Key]:
        """A platform goes on scoring by a key that was corrected here, and must not undo that."""
        return self.keys_in_versions.get(item_id, set())

    @cached_property
    def keys_in_versions(self) -> dict[str, set[Key]]:
        found: dict[str, set[Key]] = {}
        if self.reading:
            with self.reading() as (connection, bank):
                for item in (it for v in versions.every(connection, bank) for it in v.items):
                    if item.answer_keys:
                        key = Key.parse(item.answer_keys, item.marking)
                        found.setdefault(item.id, set()).add(key)
        return found

    def results(self, as_marks: bool) -> Results:
        self.sittings = [
            each._replace(attempts=[a for a in each.attempts if a.item_id in self.markers])
            for each in self.sittings
        ]
        place, records = partial(_place, self.sittings), []
        for at, (sitting, record_id) in enumerate(zip(self.sittings, self.ids(), strict=True)):
            record = self.record(sitting, record_id)
            if not (as_marks or self.faults.counts):
                record["responses"] += self.absent(sitting, record["form_id"])
            try:
                records.append(adapter(NewRecord).validate_python(record))
            except ValidationError as error:
                self.faults.add_validation(
                    error.errors(include_input=False), partial(_place_of_steps, place, at)
                )
        self.faults.raise_any()
        return Results(records, place, self.new_items, list(self.notes()), self.doubts)

    def record(self, sitting: Sitting, record_id: str) -> dict[str, Any]:
        responses, taken_at = [], None
        for attempt in sitting.attempts:
            try:
                said = self.markers[attempt.item_id].read(attempt)
            except Refusal as refusal:
                self.refuse(refusal, documents.place(sitting.member, attempt.line))
                said = {}
            responses.append({"item_id": attempt.item_id, **said, "seconds": attempt.seconds})
        try:
            taken_at = moments.read(self.options, sitting.time)
        except Refusal as refusal:
            self.refuse(refusal, documents.place(sitting.member, sitting.time_line))
        except ValidationError:
            refusal_ = Refusal("The datestamp must be between the years 1900 and 9998.")
            self.refuse(refusal_, documents.place(sitting.member, sitting.time_line))
        return {
            "id": record_id,
            "examinee_id": sitting.examinee or None,
            "taken_at": taken_at,
            "form_id": sitting.test if sitting.test in self.catalogue.forms else None,
            "responses": responses,
        }

    def ids(self) -> list[str]:
        chosen = [part.strip() for text in self.options.id_columns for part in text.split(",")]
        if unknown := set(chosen).difference(parts := self.sittings[0].names):
            message = f"A result has no {listed(sorted(unknown))}. Choose among {', '.join(parts)}."
            raise Invalid.at("query.id_columns", "missing_column", message)
        ids = [self.id_of(at, chosen) for at in range(len(self.sittings))]
        if repeats := [name for name, times in Counter(ids).items() if times > 1]:
            cures = [
                Cure("id_columns", naming, "if they are different sittings")
                for naming in _NAMINGS
                if len({self.id_of(at, naming.split(",")) for at in range(len(ids))}) == len(ids)
            ]
            first, second = [s for s, i in zip(self.sittings, ids, strict=True) if i == repeats[0]][
                :2
            ]
            other = repr(first.member) if first.member != second.member else f"line {first.line}"
            message = f"This result and that in {other} would both be the record {repeats[0]!r}."
            place = documents.place(second.member, second.line)
            self.faults.add("duplicate_record", message, place, *cures[:1])
        return ids

    def id_of(self, at: int, chosen: list[str]) -> str:
        """Name a record by its session, or its examinee and test, or its file."""
        sitting, names = self.sittings[at], self.sittings[at].names
        usual = ["session"] if sitting.session else ["examinee", "test"] if sitting.examinee else []
        if stated := ":".join(filter(None, map(names.get, chosen or usual or ["file"]))):
            return stated
        return f"{self.options.id_prefix}-{at + 1}" if self.options.id_prefix else sitting.digest

    def absent(self, sitting: Sitting, form_id: str | None) -> list[dict[str, Any]]:
        """Make the responses to the items that a result leaves out, as some do once time is up."""
        options, own = self.options, frozenset(each.item_id for each in sitting.attempts)
        if form_id := form_id or options.form_id:
            expected = self.whole_tests.get(form_id, frozenset()) - own
        else:
            form_id, expected = self.longer_test(own)
            if expected and not (options.omitted or options.not_reached or options.not_given):
                self.doubt(sitting, form_id, expected)
                return []
        why = "not_reached" if options.not_reached else "omitted"
        absent = [] if options.not_given else sorted(expected)
        return [{"item_id": item_id, "unanswered": why} for item_id in absent]

    @cached_property
    def whole_tests(self) -> dict[str, frozenset[str]]:
        """The items of each fixed form, and under "" those of a result that has all in the file."""
        found = {
            form_id: frozenset(i for i in form.counted if not documents.is_ignored(i, self.options))
            for form_id, form in self.catalogue.forms.items()
            if not form.rules
        }
        if any(len(each.attempts) == len(self.markers) for each in self.sittings):
            found[""] = frozenset(self.markers)
        return found

    def longer_test(self, own: frozenset[str]) -> tuple[str, frozenset[str]]:
        """Find the shortest whole test that has all of these items, and what more it has."""
        longer = [(name, items - own) for name, items in self.whole_tests.items() if own <= items]
        return min(longer, key=lambda found: len(found[1]), default=("", frozenset()))

    def doubt(self, sitting: Sitting, form_id: str, absent: frozenset[str]) -> None:
        whose = f"the form {form_id!r} has" if form_id else "other results have"
        self.doubts.add(
            "ambiguous_blanks",
            f"This result lacks items that {whose}: {listed(sorted(absent))}.",
            documents.place(sitting.member, sitting.line),
            *([Cure("form_id", form_id, "if it is of that form")] if form_id else []),
            Cure("omitted", "", "if they were skipped or not reached, and score as wrong"),
            Cure("not_given", "", "if they were not on this candidate's test"),
        )

    def notes(self) -> Iterator[str]:
        if overruled := [
            item_id for item_id, marker in self.markers.items() if marker.is_overruled
        ]:
            yield (
                f"The platform's scores disagree with the bank's keys on {listed(overruled)}. "
                "Those responses keep their scores, and not their answers. Check the keys."
            )
        if self.left_out:
            yield f"These were ignored, or can earn no points: {listed(self.left_out)}."


def _place(found: list[Sitting], at: int, field: str) -> Place:
    sitting, match = found[at], re.match(r"responses\[(\d+)", field)
    attempts = sitting.attempts[int(match[1]) :] if match else []
    return documents.place(sitting.member, attempts[0].line if attempts else sitting.line)


def _place_of_steps(place: Callable[[int, str], Place], at: int, steps: Any) -> Place:
    return place(at, f"responses[{steps[1]}]" if len(steps) > 1 else "")
