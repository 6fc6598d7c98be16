"""A package's items and tests, as the bank's items and forms. Their text is dropped."""

import posixpath
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from pydantic import ValidationError

from ogive.engine.errors import listed
from ogive.engine.points import scores_up_to
from ogive.service.domain.banks.answer_keys import Key
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import MAX_ITEMS, MAX_RESPONSES, Item
from ogive.service.domain.files.qti import awards, documents
from ogive.service.domain.files.qti.documents import (
    Document,
    Element,
    attribute,
    children,
    descendants,
    name,
)
from ogive.service.domain.forms.schemas import Form
from ogive.service.kit.errors import Conflict, Cure, Faults, Place, TooLarge
from ogive.service.kit.files import cells, refusals
from ogive.service.kit.files.options import FileOptions
from ogive.service.kit.files.reading import SentFile
from ogive.service.kit.schema import Id, composed, fits

_BY_POSITION = re.compile(r"item-\d+")  # as TAO numbers the items of every test


class _Declared(NamedTuple):
    id: str
    fields: awards.Fields | None
    place: Place


@dataclass
class Package:
    items: dict[str, Item] = field(default_factory=dict)
    forms: dict[str, Form] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)  # by an item's id
    form_places: dict[str, Place] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def changes_to(self, bank: Catalogue) -> tuple[list[Item], list[Form]]:
        """List its items as they are to be saved, and its forms that the bank lacks.

        It is refused if it would take the place of another test's item or form.
        """
        faults = Faults()
        for form_id, form in bank.forms.items():
            held = {*form.counted, *form.pretest}
            if (own := self.forms.get(form_id)) and held != {*own.items, *own.pretest}:
                message = (
                    f"The bank's form {form_id!r} has other items than this test. Delete or "
                    "change the form first, or give the test another identifier."
                )
                faults.add("form_exists", message, self.form_places[form_id])
            for item_id in () if own else sorted(held.intersection(self.items)):
                if self._is_another(self.items[item_id], bank):
                    message = (
                        f"The form {form_id!r} has an item {item_id!r} too, which may not be this "
                        "one. Give the items ids of their own on the platform, or use another bank."
                    )
                    faults.add("duplicate_item", message, self.places[item_id])
        faults.raise_any(Conflict)
        new_forms = [form for form in self.forms.values() if form.id not in bank.forms]
        return [_keeping_scores(item, bank) for item in self.items.values()], new_forms

    def _is_another(self, item: Item, bank: Catalogue) -> bool:
        keys = Key.parse(item.answer_keys, item.marking).marks
        held = bank.answer_keys[bank.slots[item.id]]
        is_in_a_test = any(item.id in (*form.items, *form.pretest) for form in self.forms.values())
        return is_in_a_test and bool(
            _BY_POSITION.fullmatch(item.id) or (keys and held and keys != held)
        )


def _keeping_scores(item: Item, bank: Catalogue) -> Item:
    """An essay's maximum, stated again, must not take away the half points that it was given."""
    slot = bank.slots.get(item.id)
    if slot is None or item.scores or item.max_score != bank.items[slot].max_score:
        return item
    return Item(**item.model_dump(exclude_unset=True, exclude={"max_score", "scores"}))


def read(sent: SentFile) -> Package:
    """Read a package, or a single item. No manifest is needed."""
    faults = Faults()
    contents = Contents(sent.options, faults)
    for document in documents.read(sent, faults):
        contents.add(document)
    package = contents.package()
    faults.raise_any()
    if not package.items:
        raise refusals.unreadable(
            "no_qti",
            "The file has no assessmentItem of QTI 2.1 to 3.0 that asks for a response. Results "
            "are uploaded as responses, and QTI 1.2 must be converted first.",
        )
    return package


class Contents:
    """Gathers the items and tests among an upload's documents."""

    def __init__(self, options: FileOptions, faults: Faults) -> None:
        self.options, self.faults, self.found = options, faults, Package()
        self.declared: dict[str, _Declared] = {}  # by member
        self.tests: dict[str, Document] = {}  # and the sections that have files of their own
        self.used: set[str] = set()  # the members that a test refers to
        self.unstated: list[str] = []

    def add(self, document: Document) -> None:
        """Keep what a document declares, if it is an item, a test or a section."""
        member, root = document
        if name(root) == "assessmentItem":
            own_id, place = attribute(root, "identifier"), document.place(root)
            self.declared[member] = _Declared(own_id, awards.fields(root), place)
        elif name(root) in ("assessmentTest", "assessmentSection"):
            self.tests[member] = document
        if len(self.declared) + len(self.tests) > 2 * MAX_ITEMS:
            raise TooLarge(f"A bank holds at most {MAX_ITEMS:,} items, and this has many more.")

    def package(self) -> Package:
        """Make the items and forms. An item in a test has the id that the test gives it."""
        self.by_tail: dict[str, list[str]] = {}
        for member in (*self.declared, *self.tests):
            for tail in {"/".join(member.split("/")[-count:]) for count in (1, 2)}:
                self.by_tail.setdefault(tail, []).append(member)
        for test in self.tests.values():
            if name(test.root) == "assessmentTest":
                self.read_test(test)
        for member, (item_id, fields, place) in self.declared.items():
            if member not in self.used:
                self.keep(item_id, fields, place)
        if unkeyed := [item.id for item in self.found.items.values() if not item.answer_keys]:
            note = f"These have no simple key, so results must give scores: {listed(unkeyed)}."
            self.found.notes.append(note)
        if self.unstated:
            note = f"These state no maximum, so a new one is worth 1: {listed(self.unstated)}."
            self.found.notes.append(note)
        return self.found

    def read_test(self, test: Document) -> None:
        parts, refs = self.parts_of(test), []
        for part in parts:
            refs += [(part, ref) for ref in descendants(part.root, "assessmentItemRef")]
        totals = descendants(test.root, "testVariables")
        domains = _domains([ref for _, ref in refs], totals)
        counted, uncounted = list[str](), list[str]()
        for (part, ref), domain in zip(refs, domains, strict=True):
            item_id, weight = composed(attribute(ref, "identifier")), _weight(ref, totals)
            is_ignored = documents.is_ignored(item_id, self.options)
            if not (member := self.follow(part, ref, self.declared, is_needed=not is_ignored)):
                continue
            _, fields, place = self.declared[member]
            if fields is not None:
                fields = _weighted(fields, weight or 1) | ({"domain": domain} if domain else {})
            if self.keep(item_id, fields, place):
                is_worthless = fields is not None and _is_worthless(fields)
                (counted if weight and not is_worthless else uncounted).append(item_id)
        form_id, place = composed(attribute(test.root, "identifier")), test.place(test.root)
        if any(_varies(part.root) for part in parts):
            note = f"The test {form_id[:200]!r} draws or skips items, so it was not made a form."
            self.found.notes.append(note)
        elif not fits(Id, form_id) or form_id in self.found.forms:
            message = "A test needs an identifier of its own, with no slash, to name its form."
            self.faults.add("invalid_form", message, place)
        elif not len({*counted, *uncounted}) == len(counted + uncounted) <= MAX_RESPONSES:
            message = f"A form holds at most {MAX_RESPONSES:,} items, each with an id of its own."
            self.faults.add("invalid_form", message, place)
        elif counted:
            self.found.forms[form_id] = Form(id=form_id, items=counted, pretest=uncounted)
            self.found.form_places[form_id] = place

    def parts_of(self, test: Document) -> list[Document]:
        parts = {test.member: test}
        for part in (queue := [test]):
            for ref in descendants(part.root, "assessmentSectionRef"):
                if (member := self.follow(part, ref, self.tests)) and member not in parts:
                    queue.append(parts.setdefault(member, self.tests[member]))
        return queue

    def follow(self, part: Document, ref: Element, among: Any, is_needed: bool = True) -> str:
        """Find the member that a link names. If it is broken, the one with the same name."""
        link = unquote(attribute(ref, "href")).replace("\\", "/")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(part.member), link))
        alike = (self.by_tail.get("/".join(link.split("/")[-count:]), []) for count in (2, 1))
        for members in ([path], *alike):
            if len(members) == 1 and members[0] in among:
                self.used.add(members[0])
                return members[0]
        if is_needed:
            message = f"The test refers to {link[:200]!r}, which is not in the file."
            cure = Cure("ignore", attribute(ref, "identifier"), "to leave the item out")
            cures = [cure] if among is self.declared else []
            self.faults.add("missing_member", message, part.place(ref), *cures)
        return ""

    def keep(self, item_id: str, fields: awards.Fields | None, place: Place) -> bool:
        """Add an item, and tell whether there is one."""
        if fields is None or documents.is_ignored(item_id, self.options):
            return False
        if _is_worthless(fields):  # a survey's question, or a seed
            fields = {k: v for k, v in fields.items() if "score" not in k} | {"status": "pretest"}
        elif not fields.keys() & {"scores", "max_score"}:
            self.unstated.append(item_id)
        cure = Cure("ignore", item_id, "to leave the item out")
        try:
            item = Item(id=item_id, **fields)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            why = first["msg"].removeprefix("Value error, ").removesuffix(".")
            wrong = (*first["loc"], "scores")[0]
            message = f"The {wrong} of {item_id[:200]!r} cannot be kept. {why}."
            self.faults.add("invalid_item", message, place, cure)
            return False
        if self.found.items.setdefault(item.id, item) != item:
            first_member = self.found.places[item.id].get("member")
            message = f"{item.id!r} differs from the item that has this id in {first_member!r}."
            self.faults.add("duplicate_item", message, place, cure)
        elif self.found.places.setdefault(item.id, place) != place and _BY_POSITION.fullmatch(
            item.id
        ):
            message = f"Two tests call different items {item.id!r}. Give each its own bank."
            self.faults.add("duplicate_item", message, place)
        return True


def _is_worthless(fields: awards.Fields) -> bool:
    return fields.get("max_score") == 0 or fields.get("scores") == [0]


def _varies(root: Element) -> bool:
    """Tell whether candidates can get different items."""
    for selection in descendants(root, "selection"):
        offered = [each for each in selection.getparent() if name(each).startswith("assessment")]
        if (cells.number(attribute(selection, "select")) or 0) < len(offered):
            return True
    return bool(descendants(root, "branchRule", "preCondition", "adaptiveSelection"))


def _weight(ref: Element, totals: list[Element]) -> float:
    """A weight counts only if the test's total uses it, or if the test has no rule for a total."""
    used = [attribute(each, "weightIdentifier") for each in totals]
    for weight in children(ref, "weight"):
        if not totals or attribute(weight, "identifier") in used:
            return 1 if (found := cells.number(attribute(weight, "value"))) is None else found
    return 1


def _weighted(fields: awards.Fields, weight: float) -> awards.Fields:
    if weight == 1 or _is_worthless(fields):
        return fields
    most = fields.get("max_score", 1)
    scores = fields.get("scores") or (scores_up_to(most) if 0 < most <= 100 else [0, most])
    others = {name: value for name, value in fields.items() if name != "max_score"}
    return others | {"scores": [weight * score for score in scores]}


def _domains(refs: list[Element], totals: list[Element]) -> list[str | None]:
    """Choose each item's domain among its categories, of which some are only settings.

    One that the test totals comes first, and then one that tells items apart.
    """
    own = [
        [each for each in attribute(ref, "category").split() if not each.startswith("x-")]
        for ref in refs
    ]
    totalled = {each for total in totals for each in attribute(total, "includeCategory").split()}
    shared = set(own[0]).intersection(*own) if own else set()
    return [
        min(found, key=lambda each: (each not in totalled, each in shared), default=None)
        for found in own
    ]
