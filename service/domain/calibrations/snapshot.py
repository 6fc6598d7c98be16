"""The responses that a job works on, read at one moment."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import compress
from typing import Any

import numpy as np
import sqlalchemy as sa

from ogive import engine
from ogive.engine.analysis.score_warnings import absentees, has_zero_score, zero_score_warnings
from ogive.engine.arrays import Indices, Mask
from ogive.engine.calibration.grouping import fixed_share
from ogive.engine.errors import TooLittleData
from ogive.service.domain.banks import items
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import anonymity
from ogive.service.domain.calibrations.schemas import FitRequest, Selection
from ogive.service.domain.records import attributes, queries
from ogive.service.domain.records.selection import RecordSelection, conditions, require_matches
from ogive.service.domain.records.submission import CHOSEN, Coded
from ogive.service.domain.records.tables import records
from ogive.service.domain.versions import versions

_UNROUTED_SHARE = 0.98  # of the responses, on items that all of a cohort had


@dataclass(frozen=True)
class Snapshot:
    responses: engine.Responses
    answer_keys: dict[str, list[str]]  # of the items that have chosen answers
    item_ids: Collection[str]  # that were selected; retired ones may have responses too
    forms: Sequence[str | None] | None  # by record, like the next
    groups: Sequence[str | None] | None
    catalogue: Catalogue  # whose keys marked the answers
    answers: Coded | None  # by response
    people: Indices | None  # a number for each record's person, to count who gave an answer
    warnings: tuple[engine.FitWarning, ...] = ()  # of records that were left out unasked

    def of_records(self, kept: Mask) -> "Snapshot":
        """Keep only these records, with their forms, groups, answers and people."""
        forms, groups = (
            labels and list(compress(labels, kept)) for labels in (self.forms, self.groups)
        )
        answers = self.answers and self.answers.take(kept.repeat(self.responses.lengths))
        people = None if self.people is None else self.people[kept]
        labelled = replace(self, forms=forms, groups=groups, people=people)
        return replace(labelled, responses=self.responses.take(kept), answers=answers)

    def without(self, dropped: Mask) -> "Snapshot":
        """The same records, without the responses marked in `dropped`."""
        if not dropped.any():
            return self
        answers = self.answers and self.answers.take(~dropped)
        return replace(self, responses=self.responses.without(dropped), answers=answers)

    def emptied(self, records: Mask) -> "Snapshot":
        """Drop these records' responses. The records stay, to keep in step with `select`."""
        return self.without(records.repeat(self.responses.lengths))

    @property
    def digest(self) -> str:
        """A hash of the items and the marked responses, which is equal for the same data."""
        responses = self.responses
        digest = sha256(repr(responses.items).encode())
        for array in (responses.offsets, responses.item, responses.scheduled, responses.outcome):
            digest.update(array.data)
        return digest.hexdigest()


def selected_items(catalogue: Catalogue, selection: Selection) -> list[str]:
    """List the items that a selection names, or else all but the retired. Refuse unknown ones."""
    if selection.items is None:
        return [item.id for item in catalogue.items if item.status != "retired"]
    return [item.id for item in catalogue.require(selection.items, "items[{}]")]


def select(bank: Bank, selection: RecordSelection, *columns: Any) -> sa.Select[Any]:
    """Some columns of the records that `take` would load, in the same order."""
    chosen = queries.select(bank, ~records.c.voided, *conditions(bank, selection))
    return chosen.with_only_columns(*columns).order_by(records.c.number)


def fresh(connection: sa.Connection, bank: Bank, selection: RecordSelection, version: int) -> Mask:
    """Which of the selected records are newer than a version's curves.

    Those that gave it its curves agree with them, and would hide drift. A selection that names a
    cohort is taken at its word.
    """
    made = versions.origin(connection, bank, version).created_at
    is_fresh = sa.true() if selection.names_a_cohort else records.c.stored_at > made
    return np.fromiter(connection.scalars(select(bank, selection, is_fresh)), bool)


def people(connection: sa.Connection, bank: Bank, selection: RecordSelection) -> Indices:
    """Number the person behind each of the selected records."""
    examinee_ids = connection.scalars(select(bank, selection, records.c.examinee_id))
    return anonymity.number_people(examinee_ids)


def attribute(
    connection: sa.Connection, bank: Bank, selection: RecordSelection, name: str
) -> list[str | None]:
    """Label each selected record by an attribute, so that no group is one or two people."""
    column = attributes.value(bank, name)
    values = [value or None for value in connection.scalars(select(bank, selection, column))]
    if not any(values):
        raise TooLittleData(
            f"None of the {len(values):,} records chosen has the attribute {name!r}."
        )
    return anonymity.group_labels(values, people(connection, bank, selection))


def _may_be_routed(data: Snapshot) -> bool:
    """Whether answers may have chosen later items, so that not even a retired item's can go.

    Without them, the strong would seem to have been given hard items by chance.
    """
    return fixed_share(data.responses, data.forms) < _UNROUTED_SHARE


def take(
    connection: sa.Connection, bank: Bank, selection: Selection, catalogue: Catalogue | None = None
) -> Snapshot:
    """Load and mark the selected records' responses.

    The keys are those of `catalogue`, which is by default the bank's.
    """
    catalogue = catalogue or items.catalogue(connection, bank)
    sheets = queries.load(connection, bank, *conditions(bank, selection))
    if not len(sheets):
        require_matches(connection, bank, selection)
    by_keys = (sheets.outcome == CHOSEN) | catalogue.keyed_domc[sheets.slot]
    marked = np.flatnonzero(np.bincount(sheets.slot[by_keys])).tolist()
    item_ids = selected_items(catalogue, selection)
    group = selection.group if isinstance(selection, FitRequest) else None
    data = Snapshot(
        sheets.mark(catalogue),
        {catalogue.items[slot].id: sorted(catalogue.answer_keys[slot]) for slot in marked},
        frozenset(item_ids),
        sheets.form_ids,
        attribute(connection, bank, selection, group) if group else None,
        catalogue,
        sheets.detail,
        people(connection, bank, selection) if sheets.detail else None,
    )
    unselected = ~catalogue.among(item_ids)[sheets.slot]
    if unselected.any() and not (selection.items is None and _may_be_routed(data)):
        data = data.without(unselected)
    if selection.without_zero_scores:
        return data.emptied(has_zero_score(data.responses))
    if selection.without_zero_scores is None and isinstance(selection, FitRequest):
        warnings = tuple(zero_score_warnings(data.responses, left_out=True))
        return (
            replace(data.emptied(absentees(data.responses)), warnings=warnings)
            if warnings
            else data
        )
    return data
