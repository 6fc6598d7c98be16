"""Issuing, reading, withdrawing and erasing scores. Scoring runs are jobs."""

from collections.abc import Collection, Iterator
from typing import Any

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import from_json, queries, store, validation
from ogive.service.domain.records.schemas import NewRecord, Record
from ogive.service.domain.scores import erasure, feed, ledger, sittings
from ogive.service.domain.scores.schemas import (
    Erased,
    IssuedScore,
    Receipt,
    ScoreFeed,
    SubmitOptions,
    SubmittedSitting,
)
from ogive.service.domain.scoring import export
from ogive.service.domain.scoring.schemas import Part, Score
from ogive.service.domain.services import Services
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.database import Row
from ogive.service.kit.errors import Conflict, Invalid, NotFound

_COLUMNS = [
    name for name in IssuedScore.model_fields if name not in ("current", "attributes", "score")
]


def submit_sitting(
    services: Services,
    caller: Caller,
    bank_id: str,
    record_id: str,
    sitting: SubmittedSitting,
    options: SubmitOptions,
) -> tuple[Receipt, bool]:
    """Also says whether the record is new."""
    if sitting.get("id") not in (None, record_id):
        raise Invalid.at("id", "id_mismatch", "The id differs from the one in the path.")
    sent: NewRecord = {**sitting, "id": record_id}
    submission = from_json.submission([sent["responses"]], "")
    with services.changing(bank_id) as (connection, bank):
        if options.version is not None:
            versions.summary(connection, bank, options.version)
        stored = store.store(
            connection,
            bank,
            from_json.heads([sent], ""),
            validation.check(submission, services.scorers.catalogue(connection, bank)),
            replace=options.replace,
            pinned_version=options.version,
        )
        if stored.unchanged and options.version:
            sittings.pin_unscored(connection, bank, [record_id], options.version)
        record = queries.find(connection, bank, record_id)
        if stored.replaced:
            audit.record(
                connection, caller.key_id, "record.replaced", bank.id, record_number=record.number
            )
        score = sittings.issue_once(connection, services.outbox, services.scorers, bank, record)
        if score is not None:
            score = sittings.explained(
                connection, services.scorers, bank, record, record.revision, score, options.include
            )
    return Receipt(id=record_id, score=score, voided=record.voided), bool(stored.created)


def set_voided(
    services: Services, caller: Caller, bank_id: str, record_id: str, voided: bool, note: str | None
) -> Record:
    with services.changing(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        if record.voided != voided:
            sittings.set_voided(
                connection, services.outbox, services.scorers, bank, record, voided, note
            )
            action = "record.voided" if voided else "record.reinstated"
            audit.record(connection, caller.key_id, action, bank.id, record_number=record.number)
        catalogue = services.scorers.catalogue(connection, bank)
    return queries.as_sent(record._replace(voided=voided), catalogue)


def list_record_scores(
    services: Services, bank_id: str, record_id: str, include: Collection[Part]
) -> list[IssuedScore]:
    with services.reading(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        return sittings.history(connection, services.scorers, bank, record, include)


def get_reported_score(
    services: Services, bank_id: str, record_id: str
) -> tuple[Bank, Version, IssuedScore, Score]:
    """All that the candidate's report shows."""
    with services.reading(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        entry = next(reversed(ledger.history(connection, record.number)), None)
        if entry is None or entry.score is None:
            raise NotFound("The record has no score: none was issued, or it has been voided.")
        if entry.revision != record.revision:
            raise Conflict("The record was replaced after it was scored. Start a scoring run.")
        score = sittings.explained(
            connection, services.scorers, bank, record, entry.revision, entry.score, ["domains"]
        )
        return bank, services.scorers.get(connection, bank, score["version"]).version, entry, score


def list_scores(services: Services, bank_id: str, asked: feed.FeedQuery) -> ScoreFeed:
    with services.reading(bank_id) as (connection, bank):
        return feed.page(connection, bank, asked)


def new_scores(services: Services, bank_id: str, asked: feed.FeedQuery) -> tuple[Bank, feed.Span]:
    with services.reading(bank_id) as (connection, bank):
        return bank, feed.span(connection, bank, asked)


def export_scores(
    services: Services, bank_uuid: str, asked: feed.FeedQuery, span: feed.Span
) -> Iterator[bytes]:
    with services.database.read() as connection:
        query = feed.select(banks.get(connection, bank_uuid), asked, span)
        parts = queries.in_parts(connection, query)
        yield from export.to_csv((list(map(_flat, rows)) for rows in parts), _COLUMNS)


def _flat(row: Row) -> dict[str, Any]:
    entry = row._mapping
    described = {"attributes": entry["attributes"]} if entry["attributes"] else {}
    return {name: entry[name] for name in _COLUMNS} | (entry["score"] or {}) | described


def delete_record(services: Services, caller: Caller, bank_id: str, record_id: str) -> None:
    with services.changing(bank_id) as (connection, bank):
        number = queries.find(connection, bank, record_id).number
        erasure.erase_records(connection, bank, [number])
        audit.record(connection, caller.key_id, "record.deleted", bank.id, record_number=number)


def erase_examinee(services: Services, caller: Caller, examinee_id: str) -> Erased:
    total = Erased()
    with services.database.write() as connection:
        for uuid in erasure.banks_of(connection, examinee_id):
            bank = banks.get(connection, uuid, lock=True)
            erased = erasure.erase_examinee(connection, bank, examinee_id)
            audit.record(connection, caller.key_id, "examinee.erased", bank.id, **dict(erased))
            total.records += erased.records
            total.scores += erased.scores
    return total
