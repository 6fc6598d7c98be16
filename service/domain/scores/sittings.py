"""One record's scores: issued when it is submitted, withdrawn, and explained."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.tables import records
from ogive.service.domain.scores import ledger
from ogive.service.domain.scores.schemas import IssuedScore, Reason
from ogive.service.domain.scores.tables import scores
from ogive.service.domain.scoring.schemas import Part, Score
from ogive.service.domain.scoring.scorer import Scorers
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.database import in_chunks


def issue_once(
    connection: sa.Connection, outbox: Outbox, scorers: Scorers, bank: Bank, record: StoredRecord
) -> Score | None:
    """The first score of this revision, which is issued now if it has none."""
    if record.voided:
        return None
    history = ledger.history(connection, record.number)
    for earlier in history:
        if earlier.revision == record.revision and earlier.score is not None:
            return earlier.score
    score, version = precedent(connection, record, history)
    if score is None:
        if (version := version or bank.active_version) is None:
            return None
        score = _scored(connection, scorers, bank, record, version)
    reason: Reason = "replaced" if any(entry.score for entry in history) else "submitted"
    ledger.append(connection, outbox, bank, [ledger.entry(record, score, reason)])
    return score


def _scored(
    connection: sa.Connection, scorers: Scorers, bank: Bank, record: StoredRecord, version: int
) -> Score:
    return scorers.get(connection, bank, version).score_stored(queries.sheets_of([record]))[0]


class Precedent(NamedTuple):
    """What a record's past settles about its present revision."""

    score: Score | None  # which stands, since the responses and the pin are the same
    version: int | None  # the one that last scored it, or a new pin


def precedent(
    connection: sa.Connection, record: StoredRecord, history: Sequence[IssuedScore]
) -> Precedent:
    """Mending an attribute must not change a score, nor mending a response change the cut."""
    for entry in reversed(history):
        if entry.score is not None:
            then = queries.revision(connection, record, entry.revision)
            if then.pinned_version != record.pinned_version:
                break
            same = (then.responses, then.answers) == (record.responses, record.answers)
            return Precedent(entry.score if same else None, entry.score["version"])
    return Precedent(None, record.pinned_version)


def pin_unscored(connection: sa.Connection, bank: Bank, ids: Sequence[str], version: int) -> None:
    """A record that is sent again unchanged takes a pin, unless it has been scored."""
    scored = sa.exists().where(
        scores.c.record_number == records.c.number, scores.c.score.is_not(None)
    )
    for chunk in in_chunks(ids):
        named = records.c.bank == bank.uuid, records.c.id.in_(chunk)
        connection.execute(records.update().where(*named, ~scored), {"pinned_version": version})


def set_voided(
    connection: sa.Connection,
    outbox: Outbox,
    scorers: Scorers,
    bank: Bank,
    record: StoredRecord,
    voided: bool,
    note: str | None,
) -> None:
    """Reinstating brings back the score that voiding took away, or scores what has replaced it."""
    connection.execute(
        records.update().where(records.c.number == record.number), {"voided": voided}
    )
    if voided:
        entry = ledger.entry(record, None, "voided", note)
    else:
        history = ledger.history(connection, record.number)
        last, version = precedent(connection, record, history)
        if last is None and version and any(earlier.score for earlier in history):
            last = _scored(connection, scorers, bank, record, version)
        entry = ledger.entry(record, last, "reinstated", note)
    ledger.append(connection, outbox, bank, [entry])


def explained(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    record: StoredRecord,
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
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    record: StoredRecord,
    include: Collection[Part],
) -> list[IssuedScore]:
    entries = ledger.history(connection, record.number)
    for entry in entries:
        if entry.score is not None:
            entry.score = explained(
                connection, scorers, bank, record, entry.revision, entry.score, include
            )
    return entries
