"""Finding records, each with its current score."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import attributes, holds
from ogive.service.domain.records.tables import records
from ogive.service.domain.reports import branding
from ogive.service.domain.results.disclosure import Disclosure
from ogive.service.domain.results.ledger import WITH_CURRENT_SCORE
from ogive.service.domain.results.outstanding import FIRST_FLAG, IS_SCORED, IS_WAITING, NEEDS_MARKS, is_outdated
from ogive.service.domain.results.tables import scores
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.versions import editions
from ogive.service.domain.versions.reporting import BELOW
from ogive.service.kit.bulk import in_chunks, is_among
from ogive.service.kit.database import Row, at_offset
from ogive.service.kit.errors import NotFound
from ogive.service.kit.paging import Page, Paging, joined

STATES: dict[str, sa.ColumnElement[bool]] = {
    "passed": scores.c.level != BELOW,
    "below": scores.c.level == BELOW,
    "no_result": IS_SCORED & scores.c.level.is_(None),
    "waiting": IS_WAITING,
    "pending": NEEDS_MARKS,
    "kept": scores.c.kept_against.is_not(None),
    "held": records.c.held & ~records.c.voided,
    "voided": records.c.voided,
}
# The attributes that are taken for parts of a name, unless the branding says which holds it.
_NAMING = re.compile(
    r"(full|first|given|fore|middle|last|family|sur|candidate|examinee|student)?[ _-]?names?", re.I
)


class Candidate(NamedTuple):
    """A record without its responses."""

    record_id: str
    examinee_id: str | None
    name: str | None
    taken_at: datetime | None
    form_id: str | None
    attributes: dict[str, str]
    voided: bool
    held: bool
    pending: bool
    score: Score | None
    is_replaced: bool  # since it was scored
    is_outdated: bool
    is_kept: bool


class Narrowing(NamedTuple):
    """Which records a search is among. What is left empty leaves none out."""

    state: str = ""
    form_id: str = ""
    version: int = 0  # that gave the score
    flag: str = ""  # why the score has no level
    hold_reason: str | None = None  # empty for the holds that have none


class Finder:
    """Finds a bank's records. A `report` key is told only of those that have been scored."""

    def __init__(self, connection: sa.Connection, bank: Bank, caller: Caller) -> None:
        only_issued, self._shown = not caller.may("read"), Disclosure.to(caller, bank)
        self._connection, self._bank = connection, bank
        self._who = who = scores if only_issued else records
        self._name = self._name_column()
        described = who.c["examinee_id", "taken_at", "utc_offset", "form_id", "attributes"]
        self._is_outdated = is_outdated(editions.load(connection, bank))
        self._query: sa.Select[Any] = (
            sa.select(*records.c["number", "id", "voided", "held", "pending"], *described)
            .add_columns(*scores.c["score", "version"], self._name.label("name"))
            .add_columns((scores.c.revision != records.c.revision).label("is_replaced"))
            .add_columns(self._is_outdated.label("is_outdated"), scores.c.kept_against)
            .select_from(WITH_CURRENT_SCORE)
            .where(records.c.bank == bank.uuid)
            .where(scores.c.revision.is_not(None) if only_issued else sa.true())
        )

    def one(self, record_id: str) -> Candidate:
        """Find a record by its id."""
        row = self._connection.execute(self._query.where(records.c.id == record_id)).first()
        if row is None:
            what = "score for the record" if self._who is scores else "record"
            raise NotFound(f"The bank has no {what} {record_id!r}.")
        return self._candidate(row)

    def of_examinee(self, examinee_id: str, paging: Paging) -> Page[Candidate]:
        """List one examinee's sittings."""
        query = self._query.where(records.c.number.in_(self._theirs(examinee_id)))
        return self._sorting(paging).fetch(
            self._connection, query, records.c.number, self._candidate
        )

    def search(self, paging: Paging, among: Narrowing) -> Page[Candidate]:
        """Find a page of records. Names and parts of ids are tried only if no whole id matches."""
        numbers, paging = self._numbers(paging, among)
        # The page is found by number alone, so that the rows that it skips are never read whole.
        found = paging.fetch(self._connection, numbers, records.c.number, lambda row: row.number)
        return found.with_items(self._numbered(found.items))

    def every(self, paging: Paging, among: Narrowing) -> Iterator[list[Candidate]]:
        """Yield what all the pages of a search hold, in their order, a part at a time."""
        numbers, paging = self._numbers(paging, among)
        found = paging.keys(self._connection, numbers, records.c.number)
        return map(self._numbered, in_chunks(found))

    def _numbers(self, paging: Paging, among: Narrowing) -> tuple[sa.Select[Any], Paging]:
        states = STATES | {"outdated": self._is_outdated}
        query = self._query.where(states.get(among.state, sa.true()))
        if among.form_id:
            query = query.where(self._who.c.form_id == among.form_id)
        if among.version:
            query = query.where(scores.c.version == among.version)
        if among.flag:
            query = query.where(among.flag == FIRST_FLAG)
        if among.hold_reason is not None and self._who is records:  # only staff are told why
            query = query.where(holds.has(among.hold_reason))
        if paging.search:
            by_id = sa.select(records.c.number).filter_by(bank=self._bank.uuid, id=paging.search)
            exact = records.c.number.in_(by_id.correlate(None).union(self._theirs(paging.search)))
            if self._connection.execute(self._query.where(exact).limit(1)).first():
                query = query.where(exact)
            else:
                paging = paging.searching(records.c.id, self._who.c.examinee_id, self._name)
        return query.with_only_columns(records.c.number), self._sorting(paging)

    def _sorting(self, paging: Paging) -> Paging:
        return paging.sorting(
            record=records.c.id,
            candidate=self._who.c.examinee_id,
            name=self._name,
            taken=self._who.c.taken_at,
            form=self._who.c.form_id,
            score=scores.c.reported,
            result=scores.c.level,
        )

    def _numbered(self, numbers: Sequence[int]) -> list[Candidate]:
        rows = self._connection.execute(self._query.where(is_among(records.c.number, numbers)))
        found = {row.number: self._candidate(row) for row in rows.all()}
        return [found[number] for number in numbers]

    def _theirs(self, examinee_id: str) -> sa.Select[Any]:
        whose = {"bank": self._bank.uuid, "examinee_id": examinee_id}
        if self._who is scores:
            numbers = sa.select(scores.c.record_number).filter_by(current=True, **whose)
        else:
            numbers = sa.select(records.c.number).filter_by(**whose)
        return numbers.correlate(None)

    def _name_column(self) -> sa.ColumnElement[Any]:
        """Select the name on the report or, if there is none, those of its parts that are shown."""
        bank = self._bank
        if branded := branding.get(self._connection, bank).name_attribute:
            return attributes.value(bank, branded, self._who)
        naming = {name.casefold(): name for name in bank.attribute_names if _NAMING.fullmatch(name)}
        shown = filter(self._shown.shows, naming.values())
        whole = joined(attributes.value(bank, name, self._who) for name in shown)
        return sa.func.nullif(sa.func.rtrim(whole), "", type_=sa.Text)

    def _candidate(self, row: Row) -> Candidate:
        return Candidate(
            row.id,
            row.examinee_id,
            row.name,
            at_offset(row.taken_at, row.utc_offset),
            row.form_id,
            self._shown.attributes(row.attributes) or {},
            row.voided,
            row.held,
            row.pending,
            row.score if row.version else None,
            bool(row.version and row.is_replaced),
            bool(row.is_outdated),
            bool(row.kept_against),
        )
