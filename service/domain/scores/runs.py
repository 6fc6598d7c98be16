"""The scoring run: all scores are worked out on a snapshot, and then issued a part at a time.

The bank takes sittings between the parts. After the first, the run can only go on to its end.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.work import JobEnded, Work
from ogive.service.domain.records import queries
from ogive.service.domain.records.selection import conditions, require_matches
from ogive.service.domain.records.tables import records, revisions
from ogive.service.domain.scores import issuing, ledger
from ogive.service.domain.scores.decisions import Decision, Occasion, Outcome
from ogive.service.domain.scores.issuing import IS_SCORED, WITH_CURRENT_SCORE, Case, Issuer
from ogive.service.domain.scores.schemas import (
    LevelChange,
    PassedOver,
    ScoringRunRequest,
    ScoringRunResult,
    Standing,
)
from ogive.service.domain.scores.tables import scores
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.kit.bulk import is_among
from ogive.service.kit.errors import Faults

PART = 2000
REST = 0.5  # after a part, as a share of the time that it held the bank
PLANNING = 0.5  # of the work


class State(NamedTuple):
    """Of a record, when its score was worked out."""

    number: int
    revision: int
    pinned_version: int | None
    held: bool
    entry: int | None


class Planned(NamedTuple):
    state: State
    outcome: Outcome
    entry: ledger.Entry | None
    level_change: LevelChange | None


def prepare(connection: sa.Connection, bank: Bank, request: ScoringRunRequest) -> ScoringRunRequest:
    """The version is fixed now, so that an activation cannot change a run that is waiting."""
    number = versions.settled_number(connection, bank, request.version)
    if ids := request.record_ids:
        named = sa.select(records.c.id).where(queries.named(bank.uuid, ids))
        stored, faults = set(connection.scalars(named)), Faults()
        faults.add_each(
            "unknown_record",
            [at for at, record_id in enumerate(ids) if record_id not in stored],
            lambda at: (f"The bank has no record {ids[at]!r}.", {"path": f"record_ids[{at}]"}),
        )
        faults.raise_any()
    return request.model_copy(update={"version": number})


def run(work: Work, request: ScoringRunRequest) -> ScoringRunResult:
    outcomes = Counter[str]()
    with work.database.read() as connection:
        changes = _issued_before_a_crash(connection, work, outcomes)
        plans = list(_plan(connection, work, request, outcomes))

    def issue(connection: sa.Connection, bank: Bank, part: Sequence[Planned]) -> None:
        valid = _still_valid(connection, part)
        outcomes.update(plan.outcome for plan in valid)
        outcomes["changed_meanwhile"] += len(part) - len(valid)
        changes.extend(plan.level_change for plan in valid if plan.level_change)
        if not request.dry_run:
            ledger.append(connection, work.outbox, bank, [p.entry for p in valid if p.entry])
            issuing.release(connection, [p.state.number for p in valid if p.entry and p.state.held])

    *starts, last = range(0, len(plans) or 1, PART)
    for start in starts:
        with work.database.write() as connection:
            bank, began = banks.get(connection, work.bank_uuid, lock=True), time.monotonic()
            go_on = jobs.advance if request.dry_run else jobs.commit_to
            if not go_on(connection, work.job_id, PLANNING + (1 - PLANNING) * start / len(plans)):
                raise JobEnded
            issue(connection, bank, plans[start : start + PART])
        time.sleep((time.monotonic() - began) * REST)
    with work.database.write() as connection:
        issue(connection, banks.get(connection, work.bank_uuid, lock=True), plans[last:])
        result = ScoringRunResult(
            selected=outcomes.total(),
            issued=outcomes.pop("issued", 0),
            kept=outcomes.pop("kept", 0),
            passed_over=PassedOver(**outcomes),
            level_changes=_not_erased(connection, changes),
        )
        # Ended in this transaction, so that a cancel or a second run cannot issue anything.
        if not jobs.succeed(connection, work.job_id, result):
            raise JobEnded
    return result


def _issued_before_a_crash(
    connection: sa.Connection, work: Work, outcomes: Counter[str]
) -> list[LevelChange]:
    """The ledger has what an earlier start of this job did."""
    if not jobs.is_committed(connection, work.job_id):
        return []
    earlier = scores.alias()
    shown = sa.select(earlier.c.score).where(
        earlier.c.record_number == scores.c.record_number, earlier.c.number < scores.c.number
    )
    before = shown.order_by(earlier.c.number.desc()).limit(1).scalar_subquery()
    ours = scores.c.bank == work.bank_uuid, scores.c.scoring_run_id == work.job_id
    query = sa.select(
        *scores.c["record_number", "record_id", "examinee_id"], before, scores.c.score
    )
    changes = []
    for rows in queries.in_parts(connection, query.where(*ours).order_by(scores.c.number)):
        outcomes["issued"] += len(rows)
        changes += [_level_change(*row) for row in rows]
    return list(filter(None, changes))


def _plan(
    connection: sa.Connection, work: Work, request: ScoringRunRequest, outcomes: Counter[str]
) -> Iterator[Planned]:
    """The records that have something to write or to report. The rest are only counted."""
    bank = banks.get(connection, work.bank_uuid)
    target = versions.summary(connection, bank, versions.chosen(bank, request.version))
    occasion = Occasion(
        "scoring_run",
        target.version,
        versions.lineage(connection, bank, target.version),
        (target.reporting or Reporting()).levels,
        request.rescore,
        request.recount,
        request.keep_passes,
        release=request.release or request.record_ids is not None,
    )
    require_matches(connection, bank, request)
    selected = queries.select(bank, *conditions(bank, request))
    if request.record_ids is not None:
        selected = selected.where(is_among(records.c.id, request.record_ids))
    if request.stored_before:
        selected = selected.where(records.c.stored_at < request.stored_before)
    if jobs.is_committed(connection, work.job_id):
        ours = scores.alias()
        issued = ours.c.record_number == records.c.number, ours.c.scoring_run_id == work.job_id
        selected = selected.where(~sa.exists().where(*issued))
    if not request.rescore:  # `decide` would leave these unchanged, so they need not be read
        scored = selected.select_from(WITH_CURRENT_SCORE).where(IS_SCORED)
        outcomes["unchanged"] = connection.execute(
            scored.with_only_columns(sa.func.count())
        ).scalar_one()
        selected = selected.where(IS_SCORED.is_not(True))
    issuer, done = Issuer(connection, Scorers(), bank), 0
    for cases in issuer.cases(selected):
        for case, decision in zip(cases, issuer.decide(cases, occasion), strict=True):
            if decision.reason or decision.refused:
                yield _planned(case, decision, request.note, work.job_id)
            else:
                outcomes[decision.outcome] += 1
        done += len(cases)
        work.progress(PLANNING * done / bank.record_count)


def _planned(case: Case, decision: Decision, note: str | None, run_id: str) -> Planned:
    record, earned = case.record, decision.refused or decision.score
    whose = record.number, record.id, record.examinee_id
    change = _level_change(*whose, case.shown, earned, kept=decision.outcome == "kept")
    entry = None
    if decision.reason:
        entry = ledger.entry(record, decision.score, decision.reason, note, run_id)
    state = State(record.number, record.revision, record.pinned_version, record.held, case.entry)
    return Planned(state, decision.outcome, entry, change)


def _level_change(
    number: int,
    record_id: str,
    examinee_id: str | None,
    before: Score | None,
    after: Score | None,
    *,
    kept: bool = False,
) -> LevelChange | None:
    if not (before and after and before.get("level") != after.get("level")):
        return None
    return LevelChange(
        record_number=number,
        record_id=record_id,
        examinee_id=examinee_id,
        before=Standing.model_validate(before),
        after=Standing.model_validate(after),
        kept=kept,
    )


def _not_erased(connection: sa.Connection, changes: Sequence[LevelChange]) -> list[LevelChange]:
    """An erasure between two parts could not reach a result that was not yet stored."""
    numbers = [change.record_number for change in changes]
    latest, past = (
        sa.select(number, number.table.c.examinee_id).where(is_among(number, numbers))
        for number in (records.c.number, revisions.c.record)
    )
    held = set(map(tuple, connection.execute(latest.union_all(past))))
    return [change for change in changes if (change.record_number, change.examinee_id) in held]


def _still_valid(connection: sa.Connection, plans: Sequence[Planned]) -> list[Planned]:
    """Leave out records that were scored, replaced, held, voided or erased since the snapshot."""
    columns = *records.c[State._fields[:-1]], scores.c.number
    planned = is_among(records.c.number, [plan.state.number for plan in plans])
    query = sa.select(*columns).select_from(WITH_CURRENT_SCORE).where(planned)
    states = set(map(tuple, connection.execute(query).all()))
    return [plan for plan in plans if plan.state in states]
