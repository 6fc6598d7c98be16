"""How many points each of a version's cuts takes, on each test that the version can judge."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from ogive.engine.points import written
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.minimums import missing_sections
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.forms import forms
from ogive.service.domain.forms.minimums import FormMinimum
from ogive.service.domain.scoring import minimums
from ogive.service.domain.versions.minimums import sections_of
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.schemas import Version

MOST_TESTS = 4


class Needed(NamedTuple):
    """What one cut takes on one test."""

    label: str
    form_id: str | None  # None for a record that names no form
    raw_score: float | None  # None if it is out of reach
    max_score: float
    is_exact: bool  # if not, the result also depends on which items were right
    minimums: list[FormMinimum]

    def __str__(self) -> str:
        on_form = f" on form {self.form_id}" if self.form_id else ""
        if self.raw_score is None:
            return f"out of reach{on_form}"
        points = f"{written(self.raw_score)} of {written(self.max_score)}"
        also = f", with {', '.join(map(str, self.minimums))}" if self.minimums else ""
        return f"{'' if self.is_exact else 'about '}{points}{on_form}{also}"


def raw_needed(
    connection: sa.Connection, bank: Bank, version: Version, most_tests: int = MOST_TESTS
) -> list[Needed]:
    """List what each cut takes on the first few tests, beginning with those it was set on.

    A cut forgets its raw score when an item is excluded, and has none unless it was set as one.
    """
    return on_tests(version, islice(tests(connection, bank, version), most_tests))


def on_tests(version: Version, given: Iterable[tuple[str | None, list[str]]]) -> list[Needed]:
    """List what each cut takes on each test, which is a form's id and the items that count."""
    reporting, found = version.reporting or Reporting(), list[Needed]()
    if not reporting.cuts:
        return found
    cuts, sections, every = reporting.for_engine(), sections_of(version), version.parameters()
    for form_id, items in given:
        parameters = every.only(items)
        conversion = Conversion(parameters, reporting.method, cuts.scale)
        needs = minimums.on_form(sections, parameters, reporting)
        for cut, score, own in zip(reporting.cuts, cuts.scores, needs, strict=True):
            raw = conversion.raw_cut(score)
            points = raw.raw_score if raw else None, conversion.max_score
            found.append(Needed(cut.label, form_id, *points, not (raw and raw.disagreement), own))
    return found


def tests(
    connection: sa.Connection, bank: Bank, version: Version
) -> Iterator[tuple[str | None, list[str]]]:
    """Yield each test that gives a level, with the items that count on it."""
    reporting = version.reporting or Reporting()
    found: dict[str | None, Sequence[str]] = {}
    if 0 < len(counted := version.counted_items()) <= (reporting.min_items or 0):
        found[None] = [*counted, *version.excluded_items]
    declared = forms.by_id(connection, bank)
    found |= {name: declared[name].counted for name in sorted(declared) if not declared[name].rules}
    stated_on = {getattr(cut, "raw_form_id", cut.form_id) or "" for cut in reporting.cuts}
    sections = sections_of(version)
    for form_id in sorted(found, key=lambda form_id: form_id not in stated_on):
        parts = version.split(found[form_id])
        if parts.gives_levels and not missing_sections(sections, found[form_id]):
            yield form_id, parts.counted
