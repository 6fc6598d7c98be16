"""The scoring run: scores are worked out on a snapshot, then issued all at once or not at all."""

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
from ogive.service.domain.records.tables import records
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
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.kit.database import in_chunks
from ogive.service.kit.errors import Faults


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
        named = queries.select(bank, records.c.id.in_(ids)).with_only_columns(records.c.id)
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
        plans = list(_plan(connection, work, request, outcomes))
    with work.database.write() as connection:
        bank = banks.get(connection, work.bank_uuid, lock=True)
        valid = list(_still_valid(connection, plans))
        outcomes.update(plan.outcome for plan in valid)
        outcomes["changed_meanwhile"] = len(plans) - len(valid)
        result = ScoringRunResult(
            selected=outcomes.total(),
            issued=outcomes.pop("issued", 0),
            kept=outcomes.pop("kept", 0),
            passed_over=PassedOver(**outcomes),
            level_changes=[plan.level_change for plan in valid if plan.level_change],
        )
        # Ended in this transaction, so that a cancel or a second run cannot issue anything.
        if not jobs.succeed(connection, work.job_id, result):
            raise JobEnded
        if not request.dry_run:
            ledger.append(connection, work.outbox, bank, [p.entry for p in valid if p.entry])
            issuing.release(connection, [p.state.number for p in valid if p.entry and p.state.held])
    return result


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
        selected = selected.where(records.c.id.in_(request.record_ids))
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
        work.progress(0.8 * done / bank.record_count)


def _planned(case: Case, decision: Decision, note: str | None, run_id: str) -> Planned:
    record, earned, change = case.record, decision.refused or decision.score, None
    if case.shown and earned and case.shown.get("level") != earned.get("level"):
        change = LevelChange(
            record_number=record.number,
            record_id=record.id,
            examinee_id=record.examinee_id,
            before=Standing.model_validate(case.shown),
            after=Standing.model_validate(earned),
            kept=decision.outcome == "kept",
        )
    entry = None
    if decision.reason:
        entry = ledger.entry(record, decision.score, decision.reason, note, run_id)
    state = State(record.number, record.revision, record.pinned_version, record.held, case.entry)
    return Planned(state, decision.outcome, entry, change)


def _still_valid(connection: sa.Connection, plans: Sequence[Planned]) -> Iterator[Planned]:
    """Leave out records that were scored, replaced, held, voided or erased since the snapshot."""
    columns = *records.c[State._fields[:-1]], scores.c.number
    for chunk in in_chunks(plans):
        planned = records.c.number.in_([plan.state.number for plan in chunk])
        query = sa.select(*columns).select_from(WITH_CURRENT_SCORE).where(planned)
        states = set(map(tuple, connection.execute(query)))
        yield from (plan for plan in chunk if plan.state in states)
