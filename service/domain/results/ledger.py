"""Issuing and withdrawing scores. Every function that writes needs the bank locked."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries, uploads
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.tables import records, revisions
from ogive.service.domain.results.decisions import Result
from ogive.service.domain.results.schemas import IssuedScore, Reason, Standing
from ogive.service.domain.results.tables import FIGURES, figures, scores
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.bulk import in_chunks, insert_many, is_among
from ogive.service.kit.database import Row, at_offset, now

BLANK = "erased"  # the reason on an entry that `expunge` has emptied, which no reply shows

WITH_CURRENT_SCORE = records.outerjoin(
    scores, (scores.c.record_number == records.c.number) & scores.c.current
)
EDITION = sa.func.coalesce(scores.c.edition, scores.c.version)
# An entry for a revision that came in an upload which has been undone.
IS_UNDONE = sa.exists().where(
    revisions.c.record == scores.c.record_number,
    revisions.c.revision == scores.c.revision,
    uploads.IS_UNDONE,
)
# Of a record's latest result, issued or withheld. Null if it has had none.
LAST_EDITION = (
    sa.select(EDITION)
    .where(scores.c.record_number == records.c.number, scores.c.version.is_not(None), ~IS_UNDONE)
    .order_by(scores.c.number.desc())
    .limit(1)
    .scalar_subquery()
)

_OF_RECORD = (
    scores.select()
    .where(scores.c.record_number == sa.bindparam("record"))
    .where(scores.c.reason.not_in([BLANK, "withheld"]))
    .order_by(scores.c.number)
)
_SUPERSEDE = scores.update().where(
    is_among(scores.c.record_number, sa.bindparam("records")), scores.c.current
)
_NEWEST = (
    sa.select(scores.c.number)
    .where(scores.c.bank == sa.bindparam("bank"), scores.c.current)
    .order_by(scores.c.number.desc())
)


class Entry(NamedTuple):
    """A row for the ledger. Its score is JSON already, which is small, and quick to store."""

    record_number: int
    reason: Reason
    record_id: str
    revision: int
    examinee_id: str | None
    taken_at: datetime | None
    utc_offset: int | None
    form_id: str | None
    attributes: dict[str, str] | None
    score: str | None
    in_place_of: dict[str, Any] | None
    edition: int | None
    kept_against: int | None
    version: int | None
    level: str | None
    reported: float | None


def entry(record: StoredRecord, result: Result | None, reason: Reason) -> Entry:
    """Make an entry that gives the record this result, or withdraws the one that it has."""
    score, edition, in_place_of = result or (None, None, None)
    return Entry(
        record.number,
        reason,
        record.id,
        record.revision,
        record.examinee_id,
        record.taken_at,
        record.utc_offset,
        record.form_id,
        record.attributes,
        to_json(score).decode() if score else None,
        in_place_of,
        edition,
        *figures(score, in_place_of),
    )


def append(
    connection: sa.Connection,
    outbox: Outbox,
    bank: Bank,
    entries: Sequence[Entry],
    note: str | None,
    run: str | None = None,
    *,
    are_first: bool = False,
) -> None:
    """Add entries to the ledger, and announce those that are not withheld.

    With `are_first`, the records are known to have no entry that these would supersede.
    """
    stamp = {"current": True, "issued_at": now(), "note": note, "scoring_run_id": run}
    for chunk in in_chunks([new for new in entries if new.reason == "withheld"]):
        _insert(connection, bank, chunk, stamp | {"current": False})
    for chunk in in_chunks([new for new in entries if new.reason != "withheld"]):
        if not are_first:
            superseded = {"records": [new.record_number for new in chunk], "current": False}
            connection.execute(_SUPERSEDE, superseded)
        _insert(connection, bank, chunk, stamp)
        if not outbox.is_heard(bank):
            continue
        newest = connection.scalars(_NEWEST.limit(len(chunk)), {"bank": bank.uuid}).all()
        events = [
            _event(new, {"number": number, **stamp})
            for number, new in zip(reversed(newest), chunk, strict=True)
            if new.score or new.reason != "reinstated"
        ]
        outbox.announce_all(connection, bank, events)


def _insert(
    connection: sa.Connection, bank: Bank, entries: Sequence[Entry], stamp: dict[str, Any]
) -> None:
    columns = dict(zip(Entry._fields, zip(*entries, strict=True), strict=True))
    insert_many(connection, scores, {"bank": bank.uuid, **stamp}, columns, encoded=["score"])


def _event(new: Entry, stamp: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    data = stamp | new._asdict()
    for name in FIGURES:
        del data[name]
    data["taken_at"] = at_offset(new.taken_at, data.pop("utc_offset"))
    data["score"] = new.score and from_json(new.score)
    return "score.issued" if new.score else "score.voided", data


def withdraw(
    connection: sa.Connection,
    outbox: Outbox,
    bank: Bank,
    which: sa.ColumnElement[bool],
    reason: Reason,
    note: str | None = None,
) -> int:
    """Withdraw the issued scores of these records, and count them."""
    return append_empty(
        connection, outbox, bank, which & scores.c.version.is_not(None), reason, note
    )


def append_empty(
    connection: sa.Connection,
    outbox: Outbox,
    bank: Bank,
    which: sa.ColumnElement[bool],
    reason: Reason,
    note: str | None,
) -> int:
    """Give records an entry with no score. `which` can refer to their current entries."""
    chosen = queries.select(bank, which).select_from(WITH_CURRENT_SCORE)
    rows = connection.execute(chosen.order_by(records.c.number))
    entries = [entry(StoredRecord._make(row), None, reason) for row in rows]
    append(connection, outbox, bank, entries, note)
    return len(entries)


def was_voided_at(moment: datetime) -> sa.ColumnElement[bool]:
    """The records that were voided at that moment."""
    turns = sa.select(scores.c.reason).where(
        scores.c.record_number == records.c.number,
        scores.c.reason.in_(["voided", "reinstated"]),
        scores.c.issued_at <= moment,
    )
    latest = turns.order_by(scores.c.number.desc()).limit(1).scalar_subquery()
    return sa.func.coalesce(latest, "") == "voided"


def issued(row: Row) -> IssuedScore:
    """Make an entry of the ledger as replies show it."""
    own = {
        "taken_at": at_offset(row.taken_at, row.utc_offset),
        "in_place_of": row.in_place_of and Standing(**row.in_place_of),
    }
    return IssuedScore.model_construct(**{**row._mapping, **own})


def history(connection: sa.Connection, record_number: int) -> list[IssuedScore]:
    """Read a record's entries, oldest first, without those that are withheld."""
    rows = connection.execute(_OF_RECORD, {"record": record_number})
    return list(map(issued, rows))


def expunge(connection: sa.Connection, bank: Bank, any_of: list[sa.ColumnElement[bool]]) -> int:
    """Empty entries of this bank. Where one was current, leave word for the pipelines.

    The empty rows stay, since the feed must know that a reader may have seen something there.
    """
    emptied = {column.name: None for column in scores.c if column.nullable}
    blanking = scores.update().values(current=False, reason=BLANK, **emptied)
    withdrawn, count = list[int](), 0
    for which in any_of:
        current = sa.select(scores.c.record_number).where(which, scores.c.current)
        withdrawn += connection.scalars(current)
        count += connection.execute(blanking.where(which, scores.c.reason != BLANK)).rowcount
    notice = {"bank": bank.uuid, "current": True, "reason": "deleted", "issued_at": now()}
    insert_many(connection, scores, notice, {"record_number": withdrawn})
    return count
