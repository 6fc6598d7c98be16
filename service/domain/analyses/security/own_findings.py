"""One person's part in security checks: their copy of it, and its removal when they are erased."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from ogive.service.domain.analyses import groupings
from ogive.service.domain.analyses.security.schemas import (
    Likeness,
    OwnFinding,
    SecurityCheck,
    SecurityCheckRequest,
    SecurityCheckResult,
)
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.tables import jobs as job_rows
from ogive.service.domain.records import queries
from ogive.service.domain.records.tables import records, revisions

_FEWEST_IN_CLUSTER = 3


def of_examinee(
    connection: sa.Connection, bank: Bank, examinee_id: str, record_ids: Collection[str]
) -> Iterator[OwnFinding]:
    """Yield what each check found of an examinee's sittings. `record_ids` are theirs at present."""
    for job in jobs.every(connection, SecurityCheck, bank):
        if (result := job.result) is None:
            continue
        named = {each.record_id for each in result.sittings if each.examinee_id == examinee_id}
        groups = {i: g.label for g in result.groups for i in g.record_ids if i in record_ids}
        for record_id in sorted({*named, *groups}):
            own = {record_id} & named  # it may have been another's when it was checked
            clusters = (len(c.record_ids) for c in result.clusters if own & {*c.record_ids})
            yield OwnFinding(
                security_check_id=job.id,
                checked_at=job.finished_at,
                record_id=record_id,
                pairs=[Likeness(**dict(p)) for p in result.pairs if own & {*p.record_ids}],
                cluster_size=next(clusters, None),
                group=groups.get(record_id),
                leak=next((each for each in result.advantages if each.record_id in own), None),
            )


def forget(connection: sa.Connection, bank: Bank) -> None:
    """Take out of a locked bank's checks whatever has just been erased."""
    for job in jobs.every(connection, SecurityCheck, bank):
        kept = job.result and without_erased(connection, bank, job.request, job.result)
        if kept and kept != job.result:
            update = job_rows.update().where(job_rows.c.id == job.id)
            connection.execute(update, {"result": kept.model_dump(mode="json")})


def without_erased(
    connection: sa.Connection,
    bank: Bank,
    request: SecurityCheckRequest,
    result: SecurityCheckResult,
) -> SecurityCheckResult:
    """Keep only the findings whose sittings and groups the bank still has.

    A pair goes with either of its sittings, since half of the evidence is no evidence.
    """
    in_groups = [record_id for group in result.groups for record_id in group.record_ids]
    ids = [*in_groups, *(each.record_id for each in result.sittings)]
    latest = sa.select(records.c.id, records.c.revision, records.c.examinee_id)
    earlier = sa.select(records.c.id, revisions.c.revision, revisions.c.examinee_id).join(revisions)
    stored = {
        tuple(row)
        for query in (latest, earlier)
        for row in connection.execute(query.where(queries.named(bank.uuid, ids)))
    }
    present = {record_id for record_id, *_ in stored}
    stand = {
        s.record_id for s in result.sittings if (s.record_id, s.revision, s.examinee_id) in stored
    }

    pairs = [pair for pair in result.pairs if stand.issuperset(pair.record_ids)]
    paired = {record_id for pair in pairs for record_id in pair.record_ids}
    clusters = [
        each.model_copy(update={"record_ids": [i for i in each.record_ids if i in paired]})
        for each in result.clusters
    ]
    labels = _labels(connection, bank, request.by) if request.by else set()
    advantages = [each for each in result.advantages if each.record_id in stand]
    named = paired | {each.record_id for each in advantages}
    kept = {
        "pairs": pairs,
        "clusters": [each for each in clusters if len(each.record_ids) >= _FEWEST_IN_CLUSTER],
        "groups": [
            each.model_copy(update={"record_ids": [i for i in each.record_ids if i in present]})
            for each in result.groups
            if each.label in labels
        ],
        "leak": result.leak and result.leak.model_copy(update={"candidates": advantages}),
        "sittings": [each for each in result.sittings if each.record_id in named],
    }
    return result.model_copy(update=kept)


def _labels(connection: sa.Connection, bank: Bank, by: str) -> set[str | None]:
    grouping = groupings.named(connection, bank, by)
    values = sa.select(grouping.column).where(records.c.bank == bank.uuid).distinct()
    return set(grouping.labels(connection.scalars(values).all()))
