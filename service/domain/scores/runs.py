"""The scoring run: scores are worked out on a snapshot, then issued all at once or not at all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.work import JobEnded, Work
from ogive.service.domain.records import queries
from ogive.service.domain.records.selection import conditions, require_matches
from ogive.service.domain.records.tables import records
from ogive.service.domain.scores import ledger
from ogive.service.domain.scores.schemas import (
    LevelChange,
    PassedOver,
    Reason,
    ScoringRunRequest,
    ScoringRunResult,
    Standing,
)
from ogive.service.domain.scores.sittings import Precedent, precedent
from ogive.service.domain.scores.tables import scores
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.scoring.scorer import Scorers
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.reporting import BELOW
from ogive.service.kit.database import in_chunks

_WITH_CURRENT_SCORE = records.outerjoin(
    scores, (scores.c.record_number == records.c.number) & scores.c.current
)
_ENTRY = scores.c.number.label("entry")
_STATE = records.c.number, records.c.revision, records.c.pinned_version, _ENTRY


class _Due(NamedTuple):
    row: Any
    standing: Score | None  # the score that these very responses have had


class Planned(NamedTuple):
    state: tuple[int, int, int | None, int | None]  # of the record, when the score was worked out
    entry: ledger.Entry | None  # None where the earlier score is kept
    level_change: LevelChange | None


def prepare(connection: sa.Connection, bank: Bank, request: ScoringRunRequest) -> ScoringRunRequest:
    """The version is fixed now, so that an activation cannot change a run that is waiting."""
    number = versions.settled_number(connection, bank, request.version)
    return request.model_copy(update={"version": number})


def run(work: Work, request: ScoringRunRequest) -> ScoringRunResult:
    passed_over = PassedOver()
    with work.database.read() as connection:
        plans = list(_plan(connection, work, request, passed_over))
    with work.database.write() as connection:
        bank = banks.get(connection, work.bank_uuid, lock=True)
        plans = list(_still_valid(connection, plans))
        entries = [plan.entry for plan in plans if plan.entry]
        changes = [plan.level_change for plan in plans if plan.level_change]
        kept = sum(change.kept for change in changes)
        result = ScoringRunResult(
            issued=len(entries), kept=kept, passed_over=passed_over, level_changes=changes
        )
        # Ended in this transaction, so that a cancel or a second run cannot issue anything.
        if not jobs.succeed(connection, work.job_id, result):
            raise JobEnded
        if not request.dry_run:
            ledger.append(connection, work.outbox, bank, entries)
    return result


def _plan(
    connection: sa.Connection, work: Work, request: ScoringRunRequest, passed_over: PassedOver
) -> Iterator[Planned]:
    bank, scorers = banks.get(connection, work.bank_uuid), Scorers()
    target = versions.chosen(bank, request.version)
    corrected = versions.lineage(connection, bank, target)
    require_matches(connection, bank, request)
    selected = queries.select(bank, *conditions(bank, request))
    query = (
        selected.where(~records.c.voided)
        .select_from(_WITH_CURRENT_SCORE)
        .add_columns(_ENTRY, scores.c.revision.label("scored_revision"), scores.c.score)
        .order_by(records.c.number)
    )
    if request.rescore:
        voided = selected.where(records.c.voided).with_only_columns(sa.func.count())
        passed_over.voided = connection.execute(voided).scalar_one()
    else:
        query = query.where(scores.c.score.is_(None) | (scores.c.revision != records.c.revision))
    done = 0
    for rows in queries.in_parts(connection, query):
        by_version = defaultdict(list)
        for row in rows:
            standing, earlier = _precedent(connection, row)
            # A pin holds, except against a rescore with a correction of the pinned version.
            follows = request.rescore and row.pinned_version in (None, *corrected)
            passed_over.pinned += request.rescore and not follows and standing is not None
            due = _Due(row, standing)
            if standing is None:
                by_version[target if follows else earlier or target].append(due)
            elif follows and standing["version"] != target:
                by_version[target].append(due)
            elif not _is_scored(row):
                yield _planned(due, standing, request, work.job_id, ())
        for version, dues in by_version.items():
            scorer = scorers.get(connection, bank, version)
            found = scorer.score_stored(queries.sheets_of([due.row for due in dues]))
            levels = scorer.reporting.levels
            for due, score in zip(dues, found, strict=True):
                if due.standing and _lacks_its_form(due.standing, score):
                    passed_over.other_form += 1
                    score = due.standing
                yield _planned(due, score, request, work.job_id, levels)
        done += len(rows)
        work.progress(0.8 * done / bank.record_count)


def _lacks_its_form(before: Score, after: Score) -> bool:
    lost = {"incomplete", "no_scored_items"}.intersection(after["flags"]) - set(before["flags"])
    return bool(lost) and after["items_scored"] < before["items_scored"]


def _is_scored(row: Any) -> bool:
    return row.score is not None and row.scored_revision == row.revision


def _precedent(connection: sa.Connection, row: Any) -> Precedent:
    """Only a record that was replaced since it was scored needs its history read."""
    if row.entry is None or _is_scored(row):
        return Precedent(row.score, row.pinned_version)
    return precedent(connection, row, ledger.history(connection, row.number))


def _planned(
    due: _Due, score: Score, request: ScoringRunRequest, run_id: str, levels: Sequence[str]
) -> Planned:
    row, standing = due
    change = None
    if row.score and row.score.get("level") != score.get("level"):
        change = LevelChange(
            record_number=row.number,
            record_id=row.id,
            examinee_id=row.examinee_id,
            before=Standing.model_validate(row.score),
            after=Standing.model_validate(score),
            kept=bool(request.keep_passes and standing and _is_lower(levels, standing, score)),
        )
        if standing and change.kept:
            score = standing
    entry = None
    if score is not standing or not _is_scored(row):
        rescored = standing and score is not standing
        reason: Reason = "rescored" if rescored else "replaced" if row.score else "scoring_run"
        entry = ledger.entry(row, score, reason, request.note, run_id)
    return Planned((row.number, row.revision, row.pinned_version, row.entry), entry, change)


def _is_lower(levels: Sequence[str], before: Score, after: Score) -> bool:
    """A cut that the new version lacks cannot be ranked, so it counts as the higher."""
    ladder = [None, *levels]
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
