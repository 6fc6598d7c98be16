"""Issuing, reading, withdrawing and erasing scores. Scoring runs are jobs."""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import sqlalchemy as sa

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs.actions import get_job, start_job
from ogive.service.domain.records import holds, queries, selection
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.schemas import Record
from ogive.service.domain.records.tables import records
from ogive.service.domain.results import (
    feed,
    ledger,
    outstanding,
    previews,
    submitting,
)
from ogive.service.domain.results.candidates import Candidate, Finder
from ogive.service.domain.results.disclosure import Disclosure
from ogive.service.domain.results.issuing import Issuer
from ogive.service.domain.results.schemas import (
    BankWithOutstanding,
    IssuedScore,
    LevelChange,
    NewHold,
    Receipt,
    RecordChange,
    RecordsChanged,
    Release,
    Return,
    ScoreFeed,
    ScoringRun,
    ScoringRunRequest,
    SubmitOptions,
    SubmittedRecord,
    SubmittedSitting,
)
from ogive.service.domain.results.submitting import Submitter
from ogive.service.domain.results.withholding import Withholder, summary
from ogive.service.domain.scoring import export
from ogive.service.domain.scoring.schemas import Part, Score
from ogive.service.domain.services import Services
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.database import Row, at_offset, now
from ogive.service.kit.errors import Conflict, Forbidden, Invalid, NotFound
from ogive.service.kit.files import writing
from ogive.service.kit.paging import Page, Paging

_NOT_COLUMNS = "current", "attributes", "score", "in_place_of", "edition"
_COLUMNS = [name for name in IssuedScore.model_fields if name not in _NOT_COLUMNS]
_DONE = {"hold": "held", "release": "released", "void": "voided", "reinstate": "reinstated"}


async def submit_sitting(
    services: Services,
    caller: Caller,
    bank_id: str,
    record_id: str,
    sitting: SubmittedSitting,
    options: SubmitOptions,
) -> tuple[Receipt, bool]:
    """Store and score a sitting, and say if it is new. Those that end together share a commit."""
    if sitting.get("id") not in (None, record_id):
        raise Invalid.at("id", "id_mismatch", "The id differs from the one in the path.")

    def commit(sittings: list[SubmittedRecord]) -> list[tuple[Receipt, bool]]:
        with services.changing(bank_id) as (connection, bank):
            submitter = Submitter(connection, services.scorers, services.outbox, caller, bank)
            return submitter.submit(sittings, options)

    sent: SubmittedRecord = {**sitting, "id": record_id}
    return await services.batcher.join(
        (bank_id, caller, options.model_dump_json()),
        lambda sittings: services.helpers.in_thread(partial(commit, sittings)),
        sent,
    )


@contextmanager
def _changing_record(
    services: Services,
    caller: Caller,
    bank_id: str,
    record_id: str,
    action: str,
    dry_run: bool = False,
) -> Iterator[tuple[Withholder, StoredRecord]]:
    """Lock the bank to change one record, and log the action if the record did change."""
    with services.changing(bank_id, dry_run=dry_run) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        before = record, holds.reasons(connection, [record.number])
        yield Withholder(connection, services.scorers, services.outbox, bank), record
        after = (
            queries.find(connection, bank, record_id),
            holds.reasons(connection, [record.number]),
        )
        if after != before or action == "released":
            audit.record(
                connection, caller.key_id, f"record.{action}", bank.id, record_number=record.number
            )


def hold_record(
    services: Services, caller: Caller, bank_id: str, record_id: str, hold: NewHold
) -> Record:
    """Hold a record, and withdraw its score until it is released."""
    with _changing_record(services, caller, bank_id, record_id, "held") as (withholder, record):
        withholder.hold([record.number], hold.reason, hold.note)
        return _as_sent(withholder, record_id)


def void_record(
    services: Services, caller: Caller, bank_id: str, record_id: str, note: str | None
) -> Record:
    """Take a record out of reports and calibrations, and withdraw its score."""
    with _changing_record(services, caller, bank_id, record_id, "voided") as (withholder, record):
        withholder.void([record.number], note)
        return _as_sent(withholder, record_id)


def release_record(
    services: Services,
    caller: Caller,
    bank_id: str,
    record_id: str,
    how: Release,
    dry_run: bool = False,
) -> tuple[Receipt, LevelChange | None]:
    """Release a record's holds and issue its due score. One that only waits gets it too."""
    asking = services, caller, bank_id, record_id, "released", dry_run
    with _changing_record(*asking) as (withholder, record):
        if record.voided:
            raise Conflict("The record is voided. Reinstate it first.")
        reasons = holds.reasons(withholder.connection, [record.number]).get(
            record.number, frozenset()
        )
        if how.hold_reason and how.hold_reason not in reasons:
            raise Conflict("The record has no hold with this reason.")
        freed = frozenset([how.hold_reason]) if how.hold_reason else reasons
        (plan,) = withholder.release([record.number], freed, how)
        if plan.decision.outcome == "uncalibrated" and not plan.decision.released:
            versions.chosen(withholder.bank, plan.case.past.edition)
            raise Conflict(
                "The version lacks this sitting's items. Calibrate and publish them first."
            )
        return submitting.receipt(plan, withholder.bank), plan.level_change


def reinstate_record(
    services: Services,
    caller: Caller,
    bank_id: str,
    record_id: str,
    how: Return,
    dry_run: bool = False,
) -> tuple[Record, Score | None, LevelChange | None]:
    """Undo a voiding. Also returns the score that the record gets, and any change of level."""
    asking = services, caller, bank_id, record_id, "reinstated", dry_run
    with _changing_record(*asking) as (withholder, record):
        plan = next(iter(withholder.reinstate([record.number], how)), None)
        return (
            _as_sent(withholder, record_id),
            plan and plan.decision.score,
            plan and plan.level_change,
        )


def _as_sent(withholder: Withholder, record_id: str) -> Record:
    connection, scorers, _, bank = withholder
    return queries.as_sent(
        queries.find(connection, bank, record_id), scorers.catalogue(connection, bank)
    )


def change_records(
    services: Services, caller: Caller, bank_id: str, change: RecordChange
) -> RecordsChanged:
    """Hold, release, void or reinstate all the chosen records, or none."""
    with services.changing(bank_id, dry_run=change.dry_run) as (connection, bank):
        selection.check(connection, bank, change)
        selection.require_matches(connection, bank, change)
        chosen = queries.select(bank, *selection.matching(bank, change))
        if change.action == "release":
            chosen = chosen.where(holds.has(reason := change.hold_reason or holds.NO_REASON))
        numbers = sorted(connection.scalars(chosen.with_only_columns(records.c.number)))
        withholder = Withholder(connection, services.scorers, services.outbox, bank)
        match change.action:
            case "hold":
                done = withholder.hold(numbers, change.reason, change.note)
            case "void":
                done = withholder.void(numbers, change.note)
            case "release":
                plans = withholder.release(numbers, frozenset([reason]), change)
                done = summary(plans, sum(bool(plan.decision.released) for plan in plans))
            case "reinstate":
                plans = withholder.reinstate(numbers, change)
                done = summary(plans, len(plans))
        if done.changed:
            action = f"records.{_DONE[change.action]}"
            audit.record(connection, caller.key_id, action, bank.id, count=done.changed)
    done.dry_run = change.dry_run
    return done


def get_bank_with_outstanding(services: Services, bank_id: str) -> BankWithOutstanding:
    """Read a bank, with how many of its results are not yet as they should be."""
    with services.reading(bank_id) as (connection, bank):
        return BankWithOutstanding(**dict(bank), outstanding=outstanding.count(connection, bank))


def preview_run(
    services: Services, caller: Caller, bank_id: str, request: ScoringRunRequest
) -> ScoringRun:
    """Start a dry run of the records that are stored now, under the versions in force now."""
    fixed = {"dry_run": True, "stored_before": now(), "versions_in_force": None}
    return start_job(services, caller, ScoringRun, bank_id, request.model_copy(update=fixed), None)


def confirm_run(
    services: Services, caller: Caller, preview_id: str, keep_passes: bool = False
) -> ScoringRun:
    """Start the run that a dry run foretold, or the same with passes kept. Twice is once."""
    preview = get_job(services, caller, ScoringRun, preview_id)
    if not (preview.request.dry_run and preview.result):
        raise Conflict("Only a preview that has finished can be confirmed.")
    as_previewed = {
        "dry_run": False,
        "stored_before": min(
            preview.request.stored_before or preview.created_at, preview.created_at
        ),
        "versions_in_force": preview.result.versions_in_force,
        "keep_passes": keep_passes or preview.request.keep_passes,
    }
    request = preview.request.model_copy(update=as_previewed)
    check, key = partial(previews.refuse_if_stale, request=request), f"confirms {preview.id}"
    return start_job(services, caller, ScoringRun, preview.bank_id, request, key, check)


def list_record_scores(
    services: Services, caller: Caller, bank_id: str, record_id: str, include: Collection[Part]
) -> list[IssuedScore]:
    """Read the history of a record's scores, oldest first."""
    with services.reading(bank_id) as (connection, bank):
        entries = ledger.history(connection, queries.find(connection, bank, record_id).number)
        Issuer(connection, services.scorers, bank).explain(entries, include)
    return list(map(Disclosure.to(caller, bank).entry, entries))


def get_current_score(
    services: Services, caller: Caller, bank_id: str, record_id: str, include: Collection[Part]
) -> IssuedScore:
    """Read a record's issued score. A platform's key can read those of the records that it sent."""
    with services.reading(bank_id) as (connection, bank):
        if not queries.known_to(connection, bank, caller, [record_id]):
            raise Forbidden(
                "This key can read only the scores of records that it sent. Any other needs a key "
                "with the scope report or read."
            )
        entry, _ = _current(connection, queries.find(connection, bank, record_id))
        Issuer(connection, services.scorers, bank).explain([entry], include)
    return Disclosure.to(caller, bank).entry(entry)


def get_reported_score(
    services: Services, bank_id: str, record_id: str
) -> tuple[Bank, Version, IssuedScore, Score]:
    """Read all that a candidate's report shows."""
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
        causes = {
            "voided": record.voided,
            "held": record.held,
            "waiting for a mark": record.pending,
        }
        why = next((f"it is {cause}" for cause in causes if causes[cause]), "none was issued")
        raise NotFound(f"The record has no score: {why}.")
    return entry, entry.score


def list_scores(
    services: Services, caller: Caller, bank_id: str, asked: feed.FeedQuery
) -> ScoreFeed:
    """Read a page of the feed."""
    with services.reading(bank_id) as (connection, bank):
        page = feed.page(connection, bank, asked)
        Issuer(connection, services.scorers, bank).explain(page.items, asked.include)
    page.items = list(map(Disclosure.to(caller, bank).entry, page.items))
    return page


def count_new_scores(services: Services, bank_id: str, asked: feed.FeedQuery) -> int:
    """Give a quick upper bound on the rows of an export."""
    with services.reading(bank_id) as (connection, bank):
        new = feed.span(connection, bank, asked)
    return min(bank.record_count, new.last.position - new.cursor.position)


def export_scores(
    services: Services, caller: Caller, bank_id: str, asked: feed.FeedQuery
) -> Generator[writing.Part, None, str]:
    """Yield the feed as a table, and return its cursor. Both come from one snapshot."""
    with services.reading(bank_id) as (connection, bank):
        new, issuer = feed.span(connection, bank, asked), Issuer(connection, services.scorers, bank)
        shown = Disclosure.to(caller, bank)
        names = {"attribute_names": list(filter(shown.shows, bank.attribute_names))}
        columns = [
            *_COLUMNS,
            *export.columns(connection, bank.model_copy(update=names), asked.include),
        ]
        yield writing.heading(columns, export.typed_by(IssuedScore))
        rows = chain.from_iterable(queries.in_parts(connection, feed.select(bank, asked, new)))
        for part in export.in_parts(rows, len(columns)):
            issuer.explain(part, asked.include)
            yield writing.Part(_by_column(part, shown), len(part))
    return str(new.last)


def _by_column(entries: Sequence[Row], shown: Disclosure) -> dict[str, Any]:
    stored = dict(zip(entries[0]._fields, zip(*entries, strict=True), strict=True))
    return {
        **{name: stored[name] for name in _COLUMNS},
        "note": list(map(shown.note, stored["note"])),
        "taken_at": list(map(at_offset, stored["taken_at"], stored["utc_offset"])),
        **dict(writing.fields([score or {} for score in stored["score"]])),
        **dict(
            writing.fields(
                [shown.attributes(found) or {} for found in stored["attributes"]], "attributes."
            )
        ),
    }


def find_candidates(
    services: Services, caller: Caller, bank_id: str, paging: Paging, state: str
) -> Page[Candidate]:
    """Search a bank's records, each with its issued score."""
    with services.reading(bank_id) as (connection, bank):
        return Finder(connection, bank, caller).search(paging, state)


def get_candidate(services: Services, caller: Caller, bank_id: str, record_id: str) -> Candidate:
    """Read one record's description, with its issued score."""
    with services.reading(bank_id) as (connection, bank):
        return Finder(connection, bank, caller).one(record_id)


def list_sittings(
    services: Services, caller: Caller, bank_id: str, examinee_id: str, paging: Paging
) -> Page[Candidate]:
    """List one examinee's records, each with its issued score."""
    with services.reading(bank_id) as (connection, bank):
        return Finder(connection, bank, caller).of_examinee(examinee_id, paging)
