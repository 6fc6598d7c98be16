"""Reading stored records."""

from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import sqlalchemy as sa

from ogive.engine.points import exact
from ogive.engine.responses import Outcome, points_of
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.items import SlotsInUse
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import attributes, packing
from ogive.service.domain.records.option_logs import Log, flags
from ogive.service.domain.records.response_fields import EXTRAS
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.schemas import Record, Response
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import CHOSEN, PENDING, WHY_UNANSWERED
from ogive.service.domain.records.tables import records, revisions
from ogive.service.kit.bulk import is_among
from ogive.service.kit.database import Row
from ogive.service.kit.errors import NotFound
from ogive.service.kit.paging import Page, Paging

Condition = sa.ColumnElement[bool]

_SHEET = "responses", "answers", "form_id"
_RECORDS = sa.select(*records.c[StoredRecord._fields])
_REVISIONS = sa.select(
    *(revisions.c.get(name, records.c[name]) for name in StoredRecord._fields)
).join_from(revisions, records)
_EARLIER = _REVISIONS.where(is_among(revisions.c.record, sa.bindparam("records")))


def named(bank: object, ids: Sequence[str] | sa.BindParameter[Any]) -> Condition:
    """The records with these ids in the bank with this uuid.

    PostgreSQL takes a bank that is newer than its statistics for an empty one, and would read all
    of it for each look-up. A subquery keeps it from seeing which bank this is.
    """
    hidden = sa.select(sa.cast(bank, sa.Text)).scalar_subquery()
    return (records.c.bank == hidden) & is_among(records.c.id, ids)


_BY_ID = _RECORDS.where(named(sa.bindparam("bank"), sa.bindparam("ids"))).order_by(records.c.id)


def with_attributes(
    bank: Bank, wanted: Mapping[str, Sequence[str]], table: sa.FromClause = records
) -> Condition:
    """Rows on which each named attribute has one of the values listed for it."""
    matches = (attributes.value(bank, name, table).in_(values) for name, values in wanted.items())
    return sa.and_(sa.true(), *matches)


def select(bank: Bank, *conditions: Condition) -> sa.Select[Any]:
    """Make the query for a bank's records that meet the conditions, as `StoredRecord`'s columns."""
    return _RECORDS.where(records.c.bank == bank.uuid, *conditions)


def by_id(connection: sa.Connection, bank: Bank, ids: Sequence[str]) -> dict[str, StoredRecord]:
    """Read the records with these ids, leaving out any id that the bank lacks."""
    rows = connection.execute(_BY_ID, {"bank": bank.uuid, "ids": ids}).all()
    return {record.id: record for record in map(StoredRecord._make, rows)}


def known_to(connection: sa.Connection, bank: Bank, caller: Caller, ids: Sequence[str]) -> set[str]:
    """Find which of these ids a key may hear of.

    A platform's key gets only the records that it sent or marked, and a key that may report gets
    all.
    """
    if caller.may("report", "read"):
        return set(ids)
    before = revisions.c.record == records.c.number, revisions.c.key_id == caller.key_id
    is_its_own = (records.c.key_id == caller.key_id) | sa.exists().where(*before)
    return set(connection.scalars(sa.select(records.c.id).where(named(bank.uuid, ids), is_its_own)))


def find(connection: sa.Connection, bank: Bank, record_id: str) -> StoredRecord:
    """Read a record's latest revision, or raise `NotFound`."""
    if (record := by_id(connection, bank, [record_id]).get(record_id)) is None:
        raise NotFound(f"The bank has no record {record_id!r}.")
    return record


def revision(connection: sa.Connection, record: StoredRecord, number: int | None) -> StoredRecord:
    """Read a record as it was at one revision, or raise `NotFound`."""
    if number == record.revision:
        return record
    wanted = revisions.c.record == record.number, revisions.c.revision == number
    if (row := connection.execute(_REVISIONS.where(*wanted)).first()) is None:
        raise NotFound(f"The record has no revision {number}. Its latest is {record.revision}.")
    return StoredRecord._make(row)


def earlier(
    connection: sa.Connection, numbers: Sequence[int]
) -> dict[tuple[int, int], StoredRecord]:
    """Read these records' earlier revisions, by record number and revision."""
    rows = connection.execute(_EARLIER, {"records": numbers}) if numbers else ()
    found = map(StoredRecord._make, rows)
    return {(record.number, record.revision): record for record in found}


def page(
    connection: sa.Connection, query: sa.Select[Any], catalogue: Catalogue, paging: Paging
) -> Page[Record]:
    """Read a page of a query from `select`, with each record as it was sent."""
    return paging.fetch(
        connection, query, records.c.number, lambda row: as_sent(StoredRecord._make(row), catalogue)
    )


def sheets_of(rows: Sequence[StoredRecord]) -> AnswerSheets:
    """Unpack these records' responses, with the forms that they name."""
    return _unpacked(*([*map(attrgetter(name), rows)] for name in _SHEET))


def _unpacked(
    responses: Sequence[bytes] = (),
    answers: Sequence[str | None] = (),
    form_ids: Sequence[str | None] = (),
) -> AnswerSheets:
    sheets = packing.unpack(responses, answers)
    if any(form_ids):
        sheets.form_ids = list(form_ids)
    return sheets


def sheets_as_sent(rows: Sequence[StoredRecord]) -> AnswerSheets:
    """Unpack these records' responses with their order and times, which no score needs."""
    sheets = sheets_of(rows)
    packing.unpack_delivery(
        sheets, [row.positions for row in rows], [row.durations for row in rows]
    )
    return sheets


def in_parts(connection: sa.Connection, query: sa.Select[Any]) -> Iterator[Sequence[Row]]:
    """The rows of a query a part at a time, so that memory does not grow with the bank."""
    return connection.execute(query.execution_options(yield_per=10_000)).partitions()


def records_in_parts(
    connection: sa.Connection, query: sa.Select[Any]
) -> Iterator[list[StoredRecord]]:
    """Yield the records of a query from `select` in parts, in the order they were stored."""
    for rows in in_parts(connection, query.order_by(records.c.number)):
        yield list(map(StoredRecord._make, rows))


def load(connection: sa.Connection, bank: Bank, *conditions: Condition) -> AnswerSheets:
    """Read the responses of the records that are not voided, in the order they were stored."""
    return load_any(connection, bank, ~records.c.voided, *conditions)


def load_any(connection: sa.Connection, bank: Bank, *conditions: Condition) -> AnswerSheets:
    """As `load`, with the voided records too."""
    query = select(bank, *conditions).order_by(records.c.number)
    rows = connection.execute(query.with_only_columns(*records.c[_SHEET])).all()
    return _unpacked(*zip(*rows, strict=True))


def by_number(connection: sa.Connection, numbers: Sequence[int]) -> dict[int, StoredRecord]:
    """Read the records with these numbers, leaving out any that have been deleted."""
    rows = connection.execute(_RECORDS.where(is_among(records.c.number, numbers)))
    return {record.number: record for record in map(StoredRecord._make, rows)}


def names_form(connection: sa.Connection, bank: Bank, form_id: str) -> bool:
    """Tell whether any record names this form, now or in an earlier revision."""
    before = _REVISIONS.where(records.c.bank == bank.uuid, revisions.c.form_id == form_id)
    queries = select(bank, records.c.form_id == form_id), before
    return any(connection.execute(query.limit(1)).first() for query in queries)


def slots_in_use(connection: sa.Connection, bank: Bank) -> SlotsInUse:
    """Find the items that any revision of a record responds to, and those with chosen answers."""
    current = sa.select(records.c.responses).where(records.c.bank == bank.uuid)
    before = sa.select(revisions.c.responses).join(records).where(records.c.bank == bank.uuid)
    responded: set[int] = set()
    answered: set[int] = set()
    for query in (current, before):
        for rows in in_parts(connection, query):
            sheets = packing.unpack([row.responses for row in rows], ())
            responded.update(np.unique(sheets.slot).tolist())
            answered.update(np.unique(sheets.slot[sheets.outcome == CHOSEN]).tolist())
    return SlotsInUse(responded, answered)


def as_sent(row: StoredRecord, catalogue: Catalogue) -> Record:
    """A record in a form that could be sent again, and would then be unchanged."""
    sheets = sheets_as_sent([row])
    entries = zip(
        sheets.slot.tolist(), sheets.scheduled.tolist(), sheets.outcome.tolist(), strict=True
    )
    extras = [(e, sheets.extras[e.kept_as].tolist()) for e in EXTRAS if e.kept_as in sheets.extras]
    responses = []
    for entry, (slot, scheduled, outcome) in enumerate(entries):
        item = catalogue.items[slot]
        response: Response = {"item_id": item.id}
        detail = sheets.detail.at(entry) if sheets.detail else ""
        if outcome == CHOSEN:
            response["answer"] = detail
        elif outcome == PENDING:
            response["pending"] = True
        elif outcome in WHY_UNANSWERED:
            response["unanswered"] = WHY_UNANSWERED[outcome]
        elif item.has_points:
            response["score"] = exact(float(points_of(outcome)))
        else:
            response["correct"] = outcome == Outcome.RIGHT
        if scheduled:
            response["scheduled_options"] = scheduled
        if scheduled and detail:
            log = Log.read(detail)
            response["schedule"], response["answers"] = flags(log.schedule), flags(log.answers)
            if log.order:
                response["order"] = log.options
        for extra, kept in extras:
            if (value := extra.decode(kept[entry])) is not None:
                response[extra.name] = value  # type: ignore[literal-required]
        responses.append(response)
    responses = [responses[entry] for entry in sheets.as_shown.tolist()]
    stored = {name: getattr(row, name) for name in Record.model_fields}
    return Record(
        **stored
        | {"taken_at": row.local_time, "attributes": row.attributes or {}, "responses": responses}
    )
