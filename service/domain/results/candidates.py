"""Finding records, each with its current score."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import attributes
from ogive.service.domain.records.tables import records
from ogive.service.domain.reports import branding
from ogive.service.domain.results.disclosure import Disclosure
from ogive.service.domain.results.ledger import WITH_CURRENT_SCORE
from ogive.service.domain.results.outstanding import IS_SCORED, is_outdated
from ogive.service.domain.results.tables import scores
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.versions import editions
from ogive.service.domain.versions.reporting import BELOW
from ogive.service.kit.database import Row, at_offset
from ogive.service.kit.errors import NotFound
from ogive.service.kit.paging import Page, Paging

STATES: dict[str, sa.ColumnElement[bool]] = {
    "passed": scores.c.level != BELOW,
    "below": scores.c.level == BELOW,
    "no_result": IS_SCORED & scores.c.level.is_(None),
    "waiting": ~records.c.voided & ~records.c.held & ~records.c.pending & ~IS_SCORED,
    "pending": records.c.pending & ~records.c.voided,
    "kept": scores.c.kept_against.is_not(None),
    "held": records.c.held & ~records.c.voided,
    "voided": records.c.voided,
}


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


class Finder:
    """Finds a bank's records. A `report` key is told only of those that have been scored."""

    def __init__(self, connection: sa.Connection, bank: Bank, caller: Caller) -> None:
        only_issued, self._shown = not caller.may("read"), Disclosure.to(caller, bank)
        self._connection, self._bank = connection, bank
        self._branding = branding.get(connection, bank)
        self._who = who = scores if only_issued else records
        described = who.c["examinee_id", "taken_at", "utc_offset", "form_id", "attributes"]
        self._is_outdated = is_outdated(editions.load(connection, bank))
        self._query: sa.Select[Any] = (
            sa.select(*records.c["number", "id", "voided", "held", "pending"], *described)
            .add_columns(*scores.c["score", "version"])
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
        return paging.fetch(self._connection, query, records.c.number, self._candidate)

    def search(self, paging: Paging, state: str) -> Page[Candidate]:
        """Find records by state and by text. Parts of ids are tried only if no whole id matches."""
        states = STATES | {"outdated": self._is_outdated}
        query = self._query.where(states.get(state, sa.true()))
        if paging.search:
            by_id = sa.select(records.c.number).filter_by(bank=self._bank.uuid, id=paging.search)
            exact = records.c.number.in_(by_id.correlate(None).union(self._theirs(paging.search)))
            if self._connection.execute(self._query.where(exact).limit(1)).first():
                query = query.where(exact)
            else:
                paging = paging.searching(*self._searched())
        # The page is found by number alone, so that the rows that it skips are never read whole.
        numbers = query.with_only_columns(records.c.number)
        found = paging.fetch(
            self._connection, numbers, records.c.number, lambda row: row.number, counted=False
        )
        shown = self._query.where(records.c.number.in_(found.items))
        rows = self._connection.execute(shown.order_by(records.c.number.desc()))
        return found.with_items(list(map(self._candidate, rows)))

    def _theirs(self, examinee_id: str) -> sa.Select[Any]:
        whose = {"bank": self._bank.uuid, "examinee_id": examinee_id}
        if self._who is scores:
            numbers = sa.select(scores.c.record_number).filter_by(current=True, **whose)
        else:
            numbers = sa.select(records.c.number).filter_by(**whose)
        return numbers.correlate(None)

    def _searched(self) -> list[sa.ColumnElement[Any]]:
        name = self._branding.name_attribute
        names = [attributes.value(self._bank, name, self._who)] if name else []
        return [records.c.id, self._who.c.examinee_id, *names]

    def _candidate(self, row: Row) -> Candidate:
        return Candidate(
            row.id,
            row.examinee_id,
            branding.name_in(self._branding, row.attributes),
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
