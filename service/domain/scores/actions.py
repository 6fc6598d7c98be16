"""Issuing, reading, withdrawing and erasing scores. Scoring runs are jobs."""

from collections.abc import Collection, Generator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import sqlalchemy as sa

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries, store
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.schemas import NewRecord, Record
from ogive.service.domain.scores import erasure, feed, issuing, ledger, personal_data, submitting
from ogive.service.domain.scores.decisions import Decision, Occasion
from ogive.service.domain.scores.issuing import Issuer
from ogive.service.domain.scores.schemas import (
    Erased,
    IssuedScore,
    PersonalData,
    Reason,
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
from ogive.service.kit.database import Row, after_commit, at_offset
from ogive.service.kit.errors import Conflict, Invalid, NotFound
from ogive.service.kit.files import writing

_COLUMNS = [
    name for name in IssuedScore.model_fields if name not in ("current", "attributes", "score")
]


async def submit_sitting(
    services: Services,
    caller: Caller,
    bank_id: str,
    record_id: str,
    sitting: SubmittedSitting,
    options: SubmitOptions,
) -> tuple[Receipt, bool]:
    """Also says whether the record is new. Sittings that end together are committed together."""
    if sitting.get("id") not in (None, record_id):
        raise Invalid.at("id", "id_mismatch", "The id differs from the one in the path.")

    def commit(sittings: list[NewRecord]) -> list[submitting.Submitted]:
        with services.changing(bank_id) as (connection, bank):
            return submitting.submit(
                connection, services.scorers, services.outbox, caller, bank, sittings, options
            )

    sent: NewRecord = {**sitting, "id": record_id}
    decision, is_new = await services.batcher.join(
        (bank_id, caller, options.model_dump_json()),
        lambda sittings: services.helpers.in_thread(partial(commit, sittings)),
        sent,
    )
    return _receipt(record_id, decision), is_new


def _receipt(record_id: str, decision: Decision) -> Receipt:
    why = {name: decision.outcome == name for name in ("voided", "held", "uncalibrated")}
    return Receipt(id=record_id, score=decision.score, **why)


def release_record(
    services: Services, caller: Caller, bank_id: str, record_id: str, note: str | None
) -> Receipt:
    """Issue the score of a record that has none, whether or not it is held."""
    with services.changing(bank_id) as (connection, bank):
        record, issuer = (
            queries.find(connection, bank, record_id),
            Issuer(connection, services.scorers, bank),
        )
        occasion = Occasion(
            "released",
            versions.chosen(bank, bank.active_version or record.pinned_version),
            release=True,
        )
        (decision,) = issuer.decide([issuer.case(record)], occasion)
        if decision.outcome == "voided":
            raise Conflict("The record is voided. Reinstate it first.")
        if decision.outcome == "uncalibrated":
            raise Conflict(
                "The version lacks this sitting's items. Calibrate and publish them first."
            )
        if decision.reason:
            entry = ledger.entry(record, decision.score, decision.reason, note)
            ledger.append(connection, services.outbox, bank, [entry])
            issuing.release(connection, [record.number])
            audit.record(
                connection, caller.key_id, "record.released", bank.id, record_number=record.number
            )
    return _receipt(record_id, decision)


def set_voided(
    services: Services, caller: Caller, bank_id: str, record_id: str, voided: bool, note: str | None
) -> Record:
    """Reinstating brings back the score that voiding took away, or scores what has replaced it."""
    with services.changing(bank_id) as (connection, bank):
        before = queries.find(connection, bank, record_id)
        record, issuer = before._replace(voided=voided), Issuer(connection, services.scorers, bank)
        if record != before:
            store.set_voided(connection, record)
            (decision,) = issuer.decide(
                [issuer.case(record)], Occasion("reinstated", bank.active_version)
            )
            reason: Reason = "voided" if voided else "reinstated"
            ledger.append(
                connection,
                services.outbox,
                bank,
                [ledger.entry(record, decision.score, reason, note)],
            )
            audit.record(
                connection, caller.key_id, f"record.{reason}", bank.id, record_number=record.number
            )
        return queries.as_sent(record, services.scorers.catalogue(connection, bank))


def list_record_scores(
    services: Services, bank_id: str, record_id: str, include: Collection[Part]
) -> list[IssuedScore]:
    with services.reading(bank_id) as (connection, bank):
        entries = ledger.history(connection, queries.find(connection, bank, record_id).number)
        Issuer(connection, services.scorers, bank).explain(entries, include)
    return entries


def get_current_score(
    services: Services, bank_id: str, record_id: str, include: Collection[Part]
) -> IssuedScore:
    with services.reading(bank_id) as (connection, bank):
        entry, _ = _current(connection, queries.find(connection, bank, record_id))
        Issuer(connection, services.scorers, bank).explain([entry], include)
    return entry


def get_reported_score(
    services: Services, bank_id: str, record_id: str
) -> tuple[Bank, Version, IssuedScore, Score]:
    """All that the candidate's report shows."""
    with services.reading(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        entry, score = _current(connection, record)
        if entry.revision != record.revision:
            raise Conflict("The record was replaced after it was scored. Start a scoring run.")
        Issuer(connection, services.scorers, bank).explain([entry], ["domains"])
        return bank, services.scorers.get(connection, bank, score["version"]).version, entry, score


def _current(connection: sa.Connection, record: StoredRecord) -> tuple[IssuedScore, Score]:
    entry = next(reversed(ledger.history(connection, record.number)), None)
    if entry is None or entry.score is None:
        why = (
            "it is voided" if record.voided else "it is held" if record.held else "none was issued"
        )
        raise NotFound(f"The record has no score: {why}.")
    return entry, entry.score


def list_scores(services: Services, bank_id: str, asked: feed.FeedQuery) -> ScoreFeed:
    with services.reading(bank_id) as (connection, bank):
        page = feed.page(connection, bank, asked)
        Issuer(connection, services.scorers, bank).explain(page.items, asked.include)
    return page


def count_new_scores(services: Services, bank_id: str, asked: feed.FeedQuery) -> int:
    """At most so many; cheap to ask before an export."""
    with services.reading(bank_id) as (connection, bank):
        new = feed.span(connection, bank, asked)
    return min(bank.record_count, new.last.position - new.cursor.position)


def export_scores(
    services: Services, bank_id: str, asked: feed.FeedQuery
) -> Generator[bytes, None, str]:
    """Yields the file and returns its cursor, both from one snapshot."""
    with services.reading(bank_id) as (connection, bank):
        new, issuer = feed.span(connection, bank, asked), Issuer(connection, services.scorers, bank)
        columns = [*_COLUMNS, *export.columns(connection, bank, asked.include)]
        yield writing.header(columns)
        rows = chain.from_iterable(queries.in_parts(connection, feed.select(bank, asked, new)))
        for part in export.in_parts(rows, len(columns)):
            issuer.explain(part, asked.include)
            yield writing.lines_under(columns, _by_column(part), len(part))
    return str(new.last)


def _by_column(entries: Sequence[Row]) -> dict[str, Any]:
    stored = dict(zip(entries[0]._fields, zip(*entries, strict=True), strict=True))
    return {
        **{name: stored[name] for name in _COLUMNS},
        "taken_at": list(map(at_offset, stored["taken_at"], stored["utc_offset"])),
        **dict(writing.fields([score or {} for score in stored["score"]])),
        **dict(writing.fields([found or {} for found in stored["attributes"]], "attributes.")),
    }


def delete_record(services: Services, caller: Caller, bank_id: str, record_id: str) -> None:
    with services.changing(bank_id) as (connection, bank):
        number = queries.find(connection, bank, record_id).number
        erasure.erase_record(connection, bank, number)
        audit.record(connection, caller.key_id, "record.deleted", bank.id, record_number=number)
        after_commit(connection, services.database.empty_log)


def export_examinee(services: Services, bank_id: str, examinee_id: str) -> PersonalData:
    with services.reading(bank_id) as (connection, bank):
        catalogue = services.scorers.catalogue(connection, bank)
        held = personal_data.gather(connection, bank, catalogue, examinee_id)
    if not held.records:
        raise NotFound("The bank holds nothing on this examinee.")
    return held


def erase_examinee(
    services: Services, caller: Caller, bank_id: str, examinee_id: str, *, dry_run: bool
) -> Erased:
    with services.changing(bank_id, dry_run=dry_run) as (connection, bank):
        return _erase(services, connection, caller, [bank], examinee_id, dry_run)


def erase_examinee_anywhere(
    services: Services, caller: Caller, examinee_id: str, *, all_banks: bool, dry_run: bool
) -> Erased:
    with services.database.write(dry_run=dry_run) as connection:
        uuids = erasure.banks_of(connection, examinee_id)
        if len(uuids) > 1 and not all_banks:
            named = ", ".join(sorted(banks.get(connection, uuid).id for uuid in uuids))
            raise Conflict(
                f"This id is in several banks, and may be another person's in each: {named}. "
                "Erase it at /v1/banks/{bank}/examinees/{id}, or pass ?all_banks=true."
            )
        locked = [banks.get(connection, uuid, lock=True) for uuid in uuids]
        return _erase(services, connection, caller, locked, examinee_id, dry_run)


def _erase(
    services: Services,
    connection: sa.Connection,
    caller: Caller,
    locked: Sequence[Bank],
    examinee_id: str,
    dry_run: bool,
) -> Erased:
    total = Erased(dry_run=dry_run)
    for bank in locked:
        erased = erasure.erase_examinee(connection, bank, examinee_id)
        audit.record(connection, caller.key_id, "examinee.erased", bank.id, **erased.model_dump())
        total.records += erased.records
        total.scores += erased.scores
    after_commit(connection, services.database.empty_log)
    return total
