"""The scoring run: scores are worked out on a snapshot, then issued all at once or not at all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.service.banks import banks
from ogive.service.banks.schemas import Bank
from ogive.service.database import in_chunks
from ogive.service.jobs import jobs
from ogive.service.jobs.work import JobEnded, Work
from ogive.service.records import queries
from ogive.service.records.tables import records
from ogive.service.scores import ledger
from ogive.service.scores.schemas import (
    LevelChange,
    Reason,
    Score,
    ScoringRunRequest,
    ScoringRunResult,
    Standing,
)
from ogive.service.scores.scorer import Scorers, VersionScorer
from ogive.service.scores.tables import scores
from ogive.service.versions import versions
from ogive.service.versions.reporting import BELOW

_WITH_CURRENT_SCORE = records.outerjoin(
    scores, (scores.c.record_number == records.c.number) & scores.c.current
)
_STATE = records.c.number, records.c.revision, scores.c.number.label("entry")


class Planned(NamedTuple):
    state: tuple[int, int, int | None]  # of the record, when the score was worked out
    entry: ledger.Entry | None  # None where the earlier score is kept
    level_change: LevelChange | None


def prepare(connection: sa.Connection, bank: Bank, request: ScoringRunRequest) -> ScoringRunRequest:
    """The version is fixed now, so that an activation cannot change a run that is waiting."""
    number = versions.summary(connection, bank, versions.chosen(bank, request.version)).version
    return request.model_copy(update={"version": number})


def run(work: Work, request: ScoringRunRequest) -> ScoringRunResult:
    with work.database.read() as connection:
        plans = list(_plan(connection, work, request))
    with work.database.write() as connection:
        bank = banks.get(connection, work.bank_uuid, lock=True)
        plans = list(_still_valid(connection, plans))
        entries = [plan.entry for plan in plans if plan.entry]
        result = ScoringRunResult(
            issued=len(entries),
            kept=len(plans) - len(entries),
            level_changes=[plan.level_change for plan in plans if plan.level_change],
        )
        # Ended in this transaction, so that a cancel or a second run cannot issue anything.
        if not jobs.succeed(connection, work.job_id, result):
            raise JobEnded
        if not request.dry_run:
            ledger.append(connection, work.outbox, bank, entries)
    return result


def _plan(connection: sa.Connection, work: Work, request: ScoringRunRequest) -> Iterator[Planned]:
    bank, scorers = banks.get(connection, work.bank_uuid), Scorers()
    target = versions.chosen(bank, request.version)
    corrected = versions.lineage(connection, bank, target)
    query = (
        queries.select(bank, ~records.c.voided)
        .select_from(_WITH_CURRENT_SCORE)
        .add_columns(_STATE[2], scores.c.revision.label("scored_revision"), scores.c.score)
        .order_by(records.c.number)
    )
    if not request.rescore:
        query = query.where(scores.c.score.is_(None) | (scores.c.revision != records.c.revision))
    done = 0
    for rows in queries.in_parts(connection, query):
        by_version = defaultdict(list)
        for row in rows:
            # A pin holds, except against a rescore with a correction of the pinned version.
            follows = row.pinned_version is None or (
                request.rescore and row.pinned_version in corrected
            )
            if not _is_scored(row) or (follows and row.score["version"] != target):
                by_version[target if follows else row.pinned_version].append(row)
        for version, due in by_version.items():
            yield from _score(scorers.get(connection, bank, version), due, request, work.job_id)
        done += len(rows)
        work.progress(0.8 * done / bank.record_count)


def _is_scored(row: Any) -> bool:
    return row.score is not None and row.scored_revision == row.revision


def _score(
    scorer: VersionScorer, rows: Sequence[Any], request: ScoringRunRequest, run_id: str
) -> Iterator[Planned]:
    for row, score in zip(rows, scorer.score_stored(queries.sheets_of(rows)), strict=True):
        before: Score | None = row.score
        reason: Reason = "rescored" if _is_scored(row) else "replaced" if before else "scoring_run"
        change = None
        if before and before.get("level") != score.get("level"):
            kept = request.keep_passes and reason == "rescored" and _is_lower(scorer, before, score)
            change = LevelChange(
                record_number=row.number,
                record_id=row.id,
                examinee_id=row.examinee_id,
                before=Standing.model_validate(before),
                after=Standing.model_validate(score),
                kept=kept,
            )
        entry = (
            None
            if change and change.kept
            else ledger.entry(row, score, reason, request.note, run_id)
        )
        yield Planned((row.number, row.revision, row.entry), entry, change)


def _is_lower(scorer: VersionScorer, before: Score, after: Score) -> bool:
    """A cut that the new version lacks cannot be ranked, so it counts as the higher."""
    ladder = [None, *scorer.reporting.levels]
    if before.get("level") in (None, BELOW):
        return False
    held, earned = before["level"], after.get("level")
    return held not in ladder or ladder.index(earned) < ladder.index(held)


def _still_valid(connection: sa.Connection, plans: Sequence[Planned]) -> Iterator[Planned]:
    """Leave out the records that were scored, replaced, voided or erased since the snapshot."""
    for chunk in in_chunks(plans):
        planned = records.c.number.in_([plan.state[0] for plan in chunk])
        query = sa.select(*_STATE).select_from(_WITH_CURRENT_SCORE).where(planned)
        states = set(map(tuple, connection.execute(query)))
        yield from (plan for plan in chunk if plan.state in states)
