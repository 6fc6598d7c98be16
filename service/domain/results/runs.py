"""The scoring run: all scores are worked out on a snapshot, and then issued a part at a time.

The bank takes sittings between the parts. After the first, the run can only go on to its end.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import sqlalchemy as sa

from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.work import JobEnded, Work
from ogive.service.domain.records import holds, queries
from ogive.service.domain.records.selection import matching, require_matches
from ogive.service.domain.records.tables import records, revisions
from ogive.service.domain.results import issuing, outstanding
from ogive.service.domain.results.decisions import Intent, Outcome
from ogive.service.domain.results.issuing import Change, Issuer, Plan
from ogive.service.domain.results.ledger import WITH_CURRENT_SCORE, Entry
from ogive.service.domain.results.schemas import (
    LevelChange,
    PassedOver,
    ScoringRunRequest,
    ScoringRunResult,
)
from ogive.service.domain.results.tables import scores
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.versions import editions, versions
from ogive.service.domain.versions.editions import Editions
from ogive.service.kit.bulk import is_among
from ogive.service.kit.database import Row
from ogive.service.kit.errors import Conflict

PART = 2000
REST = 0.5  # after a part, as a share of the time that it held the bank
PLANNING = 0.5  # of the work


class Step(NamedTuple):
    """What a run keeps of a plan until it is applied, without the responses or old scores."""

    change: Change
    outcome: Outcome
    level_change: LevelChange | None
    # The plan is valid for as long as these are still true.
    record: tuple[int, int | None, bool]  # its revision, its pin, and whether it is held
    holds: frozenset[str]
    in_force: tuple[int, int] | None  # the edition of its due score, and the version that gave it

    @classmethod
    def of(cls, plan: Plan) -> Self:
        record, due = plan.case.record, plan.decision.due
        return cls(
            plan.change,
            plan.decision.outcome,
            plan.level_change,
            (record.revision, record.pinned_version, record.held),
            plan.case.past.holds,
            due and (due.edition, due.score["version"]),
        )


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    by_version: Counter[int] = field(default_factory=Counter)
    levels: Counter[str] = field(default_factory=Counter)
    level_changes: list[LevelChange] = field(default_factory=list)
    released: int = 0

    def add(self, steps: Sequence[Step]) -> None:
        """Count these steps' outcomes and released holds, and keep their changes of level."""
        self.outcomes.update([step.outcome for step in steps])
        self.released += sum([len(step.change.released) for step in steps])
        issued = [step.change.entry for step in steps if step.outcome == "issued"]
        self.add_issued(list(filter(None, issued)))
        self.level_changes += [step.level_change for step in steps if step.level_change]

    def add_issued(self, entries: Sequence[Entry | Row]) -> None:
        """Count new scores by their version and their level."""
        self.by_version.update([entry.version for entry in entries if entry.version])
        self.levels.update([entry.level for entry in entries if entry.level])


def prepare(connection: sa.Connection, bank: Bank, request: ScoringRunRequest) -> ScoringRunRequest:
    """Refuse a run that has no version to score by, or whose dry run has been overtaken."""
    versions.settled_number(connection, bank, request.version)
    _require_as_previewed(editions.load(connection, bank), request)
    return request


def _require_as_previewed(known: Editions, request: ScoringRunRequest) -> None:
    if request.versions_in_force not in (None, known.versions_in_force):
        raise Conflict(
            "Another version has come into force since the preview, so it may no longer be right. "
            "Preview it again."
        )


def run(work: Work, request: ScoringRunRequest) -> ScoringRunResult:
    """Do a scoring run, or what is left of it."""
    with work.reading() as (connection, bank):
        issuer, tally = Issuer(connection, Scorers(), bank), Tally()
        if jobs.is_committed(connection, work.job_id):
            _count_what_was_issued(connection, work, tally)
        else:
            require_matches(connection, bank, request)
            _require_as_previewed(issuer.editions, request)
        steps = list(_plan(connection, work, issuer, request, tally))

    def issue(connection: sa.Connection, bank: Bank, part: Sequence[Step]) -> None:
        valid, done = _still_valid(connection, bank, part, work.job_id)
        tally.add(valid + done)
        tally.outcomes["changed_meanwhile"] += len(part) - len(valid) - len(done)
        if not request.dry_run:
            job = jobs.summary(connection, work.job_id)  # whose note an erasure may have changed
            note = job.request.get("note") if job else None
            changes = [step.change for step in valid]
            issuing.apply(connection, work.outbox, bank, changes, note, work.job_id)

    *starts, last = range(0, len(steps) or 1, PART)
    for start in starts:
        with work.database.write() as connection:
            bank, began = banks.get(connection, work.bank_uuid, lock=True), time.monotonic()
            go_on = jobs.advance if request.dry_run else jobs.commit_to
            if not go_on(connection, work.job_id, PLANNING + (1 - PLANNING) * start / len(steps)):
                raise JobEnded
            issue(connection, bank, steps[start : start + PART])
        time.sleep((time.monotonic() - began) * REST)
    with work.database.write() as connection:
        issue(connection, banks.get(connection, work.bank_uuid, lock=True), steps[last:])
        result = ScoringRunResult(
            selected=tally.outcomes.total(),
            issued=tally.outcomes.pop("issued", 0),
            kept=tally.outcomes.pop("kept", 0),
            passed_over=PassedOver(**tally.outcomes),
            level_changes=_not_erased(connection, tally.level_changes),
            released=tally.released,
            by_version=tally.by_version,
            levels=tally.levels,
            versions_in_force=issuer.editions.versions_in_force,
        )
        # Ended in this transaction, so that a cancel or a second run cannot issue anything.
        if not jobs.succeed(connection, work.job_id, result):
            raise JobEnded
    return result


def _count_what_was_issued(connection: sa.Connection, work: Work, tally: Tally) -> None:
    """Read from the ledger what an earlier start of this job did."""
    earlier = scores.alias()
    issued = sa.select(earlier.c.score).where(
        earlier.c.record_number == scores.c.record_number,
        earlier.c.number < scores.c.number,
        _issues(earlier),
    )
    before = issued.order_by(earlier.c.number.desc()).limit(1).scalar_subquery()
    ours = scores.c.bank == work.bank_uuid, scores.c.scoring_run_id == work.job_id, _issues(scores)
    whose = scores.c["record_number", "record_id", "examinee_id"]
    query = sa.select(*whose, before, *scores.c["score", "in_place_of"]).where(*ours)
    query = query.add_columns(*scores.c["reason", "version", "level"])
    for rows in queries.in_parts(connection, query.order_by(scores.c.number)):
        tally.outcomes.update("kept" if row.in_place_of else "issued" for row in rows)
        tally.released += sum(row.reason == "released" for row in rows)
        tally.add_issued([row for row in rows if not row.in_place_of])
        tally.level_changes += filter(None, (LevelChange.between(*row[:-3]) for row in rows))


def _issues(entries: sa.FromClause) -> sa.ColumnElement[bool]:
    return entries.c.version.is_not(None) & (entries.c.reason != "withheld")


def _plan(
    connection: sa.Connection, work: Work, issuer: Issuer, request: ScoringRunRequest, tally: Tally
) -> Iterator[Step]:
    """Yield a step for each plan that has something to write. The rest are only counted."""
    bank = banks.get(connection, work.bank_uuid)
    frees = request.release or (request.record_ids is not None and not request.hold_reason)
    intent = Intent(
        "scoring_run",
        request.version,
        request.rescore,
        request.recount,
        request.keep_passes,
        frozenset([request.hold_reason or holds.NO_REASON] if frees else []),
    )
    selected = queries.select(bank, *matching(bank, request))
    if request.stored_before:
        selected = selected.where(records.c.stored_at < request.stored_before)
    if jobs.is_committed(connection, work.job_id):
        ours = scores.alias()
        issued = ours.c.record_number == records.c.number, ours.c.scoring_run_id == work.job_id
        selected = selected.where(~sa.exists().where(*issued, _issues(ours)))
    is_settled = _is_settled(issuer.editions, intent)  # and so need not be read
    settled = selected.select_from(WITH_CURRENT_SCORE).where(is_settled)
    count = settled.with_only_columns(sa.func.count())
    done = tally.outcomes["unchanged"] = connection.execute(count).scalar_one()
    for cases in issuer.cases(selected.where(is_settled.is_not(True))):
        for plan in issuer.plan(cases, intent):
            if plan.decision.reason or plan.decision.released:
                yield Step.of(plan)
            else:
                tally.outcomes[plan.decision.outcome] += 1
        done += len(cases)
        work.progress(PLANNING * done / bank.record_count)


def _is_settled(known: Editions, intent: Intent) -> sa.ColumnElement[bool]:
    """The records that `decide` is sure to leave unchanged."""
    if not intent.rescore:
        return outstanding.IS_FOR_THIS_RECORD
    if intent.recount or intent.version:
        return sa.false()
    is_due = outstanding.IS_FOR_THIS_RECORD & outstanding.is_by_due_version(known)
    return is_due & scores.c.kept_against.is_(None) if intent.keep_passes is False else is_due


def _not_erased(connection: sa.Connection, changes: Sequence[LevelChange]) -> list[LevelChange]:
    """Drop the level changes of people who were erased during the run.

    An erasure between two parts could not reach a result that was not yet stored.
    """
    numbers = [change.record_number for change in changes]
    latest, past = (
        sa.select(number, number.table.c.examinee_id).where(is_among(number, numbers))
        for number in (records.c.number, revisions.c.record)
    )
    held = set(map(tuple, connection.execute(latest.union_all(past))))
    return [change for change in changes if (change.record_number, change.examinee_id) in held]


def _still_valid(
    connection: sa.Connection, bank: Bank, steps: Sequence[Step], job_id: str
) -> tuple[list[Step], list[Step]]:
    """Return the steps that nothing has overtaken, and those that this job has already applied.

    The second can happen when two workers have the job at once.
    """
    planned = is_among(records.c.number, [step.change.record_number for step in steps])
    columns = *records.c["number", "revision", "pinned_version", "held"], scores.c.number
    query = sa.select(*columns, scores.c.scoring_run_id).select_from(WITH_CURRENT_SCORE)
    now = {number: rest for number, *rest in connection.execute(query.where(planned)).all()}
    reasons = holds.reasons(connection, [number for number, row in now.items() if row[2]])
    known = editions.load(connection, bank)
    in_force = {None, *((number, known.in_force(number)) for number in known.members)}
    valid, done = [], []
    for step in steps:
        if (number := step.change.record_number) not in now:
            continue
        revision, pin, held, entry, run_id = now[number]
        if run_id == job_id:
            done.append(step)
        elif (
            (revision, pin, held) == step.record
            and entry == step.change.supersedes
            and (not held or reasons[number] == step.holds)
            and step.in_force in in_force
        ):
            valid.append(step)
    return valid, done
