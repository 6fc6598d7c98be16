"""Issuing and withdrawing scores. Every function that writes needs the bank locked."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.scores.schemas import IssuedScore, Reason
from ogive.service.domain.scores.tables import figures, scores
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.bulk import in_chunks, insert_many, is_among
from ogive.service.kit.database import Row, at_offset, now, offset_of

Entry = dict[str, Any]

BLANK = "erased"  # the reason on an entry that `expunge` has emptied, which no reply shows

_OF_RECORD = (
    scores.select()
    .where(scores.c.record_number == sa.bindparam("record"), scores.c.reason != BLANK)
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


def entry(
    record: StoredRecord,
    score: Score | None,
    reason: Reason,
    note: str | None = None,
    run: str | None = None,
) -> Entry:
    return {
        "record_number": record.number,
        "reason": reason,
        "note": note,
        "scoring_run_id": run,
        "record_id": record.id,
        "revision": record.revision,
        "examinee_id": record.examinee_id,
        "taken_at": record.local_time,
        "form_id": record.form_id,
        "attributes": record.attributes,
        "score": score,
    }


def append(
    connection: sa.Connection,
    outbox: Outbox,
    bank: Bank,
    entries: Sequence[Entry],
    *,
    are_first: bool = False,
) -> None:
    """With `are_first`, the records are known to have no entry that these would supersede."""
    stamp = {"current": True, "issued_at": now()}
    for chunk in in_chunks(entries):
        if not are_first:
            superseded = {"records": [new["record_number"] for new in chunk], "current": False}
            connection.execute(_SUPERSEDE, superseded)
        columns = {name: [new[name] for new in chunk] for name in chunk[0]}
        columns |= figures(columns["score"])
        columns["utc_offset"] = list(map(offset_of, columns["taken_at"]))
        insert_many(connection, scores, {"bank": bank.uuid, **stamp}, columns)
        if not outbox.is_heard(bank):
            continue
        newest = connection.scalars(_NEWEST.limit(len(chunk)), {"bank": bank.uuid}).all()
        events = [
            ("score.issued" if new["score"] else "score.voided", {"number": number, **stamp, **new})
            for number, new in zip(reversed(newest), chunk, strict=True)
            if new["score"] or new["reason"] == "voided"  # and not reinstated with none
        ]
        outbox.announce_all(connection, bank, events)


def issued(row: Row) -> IssuedScore:
    return IssuedScore.model_construct(
        **{**row._mapping, "taken_at": at_offset(row.taken_at, row.utc_offset)}
    )


def history(connection: sa.Connection, record_number: int) -> list[IssuedScore]:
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
