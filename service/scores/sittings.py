"""One record's scores: issued when it is submitted, withdrawn, and explained."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from ogive.service.banks.schemas import Bank
from ogive.service.records import queries
from ogive.service.records.tables import records
from ogive.service.scores import ledger
from ogive.service.scores.schemas import IssuedScore, Part, Score
from ogive.service.scores.scorer import Scorers
from ogive.service.webhooks.outbox import Outbox


def issue_once(
    connection: sa.Connection, outbox: Outbox, scorers: Scorers, bank: Bank, record: Any
) -> Score | None:
    """The first score of this revision, which is issued now if it has none."""
    if record.voided:
        return None
    history = ledger.history(connection, record.number)
    for earlier in history:
        if earlier.revision == record.revision and earlier.score is not None:
            return earlier.score
    if (version := record.pinned_version or bank.active_version) is None:
        return None
    (score,) = scorers.get(connection, bank, version).score_stored(queries.sheets_of([record]))
    issued = ledger.entry(record, score, "replaced" if history else "submitted")
    ledger.append(connection, outbox, bank, [issued])
    return score


def set_voided(
    connection: sa.Connection,
    outbox: Outbox,
    bank: Bank,
    record: Any,
    voided: bool,
    note: str | None,
) -> None:
    """Reinstating brings back the score that voiding took away, and computes none."""
    connection.execute(
        records.update().where(records.c.number == record.number), {"voided": voided}
    )
    if voided:
        ledger.append(connection, outbox, bank, [ledger.entry(record, None, "voided", note)])
        return
    history = ledger.history(connection, record.number)
    scored = [entry.score for entry in history if entry.score and entry.revision == record.revision]
    last = scored[-1] if scored else None
    ledger.append(connection, outbox, bank, [ledger.entry(record, last, "reinstated", note)])


def explained(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    record: Any,
    revision: int | None,
    score: Score,
    include: Collection[Part],
) -> Score:
    """An issued score with explanations, from the responses and the version that it had."""
    if not include:
        return score
    sheets = queries.sheets_of([queries.revision(connection, record, revision)])
    (fresh,) = scorers.get(connection, bank, score["version"]).score_stored(sheets, include)
    return {**fresh, **score}


def history(
    connection: sa.Connection, scorers: Scorers, bank: Bank, record: Any, include: Collection[Part]
) -> list[IssuedScore]:
    entries = ledger.history(connection, record.number)
    for entry in entries:
        if entry.score is not None:
            entry.score = explained(
                connection, scorers, bank, record, entry.revision, entry.score, include
            )
    return entries
