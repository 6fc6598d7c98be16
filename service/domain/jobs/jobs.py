"""Reading and changing a job's row, which alone holds its state."""

from collections.abc import Collection, Iterator
from typing import Any, TypeVar
from uuid import uuid4

import sqlalchemy as sa
from pydantic import BaseModel

from ogive.service.domain.access.caller import CONFIDENTIAL
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import banks
from ogive.service.domain.jobs.schemas import (
    UNFINISHED,
    Job,
    JobError,
    Status,
    StoredJob,
)
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.database import now
from ogive.service.kit.errors import NotFound
from ogive.service.kit.paging import Page, Paging

J = TypeVar("J", bound=Job)

# Results are large, and are read only when one job is asked for.
_SUMMARIES = sa.select(
    *(column for column in jobs.c if column is not jobs.c.result), banks.c.id.label("bank_id")
).join(banks)


def create(connection: sa.Connection, shape: type[J], bank: Bank, request: BaseModel) -> J:
    """Store a new job with the status `queued`."""
    row = {"id": uuid4().hex, "bank": bank.uuid, "kind": shape.kind, "created_at": now()}
    queued = {"status": "queued", "progress": 0.0, "request": request.model_dump(mode="json")}
    connection.execute(jobs.insert(), row | queued)
    return get(connection, shape, str(row["id"]))


def summary(connection: sa.Connection, job_id: str) -> StoredJob | None:
    """Read a job of any kind without its result, or return None if there is none."""
    row = connection.execute(_SUMMARIES.where(jobs.c.id == job_id)).first()
    return None if row is None else StoredJob(**row._mapping)


def missing(shape: type[Job], job_id: str) -> NotFound:
    """Make the 404 for a job of this kind."""
    return NotFound(f"There is no {shape.kind.replace('_', ' ')} {job_id!r}.")


def get(connection: sa.Connection, shape: type[J], job_id: str, *, bank: Bank | None = None) -> J:
    """Read a job of this kind with its result. If `bank` is given, the job must belong to it."""
    query = _SUMMARIES.add_columns(jobs.c.result).where(jobs.c.id == job_id)
    row = connection.execute(query).first()
    if row is None or row.kind != shape.kind or (bank is not None and row.bank != bank.uuid):
        raise missing(shape, job_id)
    return shape.model_validate(row, from_attributes=True)


def page(
    connection: sa.Connection,
    bank: Bank,
    kind: str,
    paging: Paging,
    hidden: Collection[str] = CONFIDENTIAL,
) -> Page[StoredJob]:
    """Read a page of a bank's jobs of one kind or, if that is empty, of all but the `hidden`."""
    query = _SUMMARIES.where(jobs.c.bank == bank.uuid, jobs.c.kind == kind if kind else sa.true())
    query = query.where(jobs.c.kind.not_in(hidden))
    in_words = sa.func.replace(jobs.c.kind, "_", " ")
    paging = paging.searching(in_words, *jobs.c["id", "status", "request"])
    paging = paging.sorting(kind=jobs.c.kind, state=jobs.c.status, asked=jobs.c.number)
    return paging.fetch(connection, query, jobs.c.number, lambda row: StoredJob(**row._mapping))


def every(connection: sa.Connection, shape: type[J], bank: Bank) -> Iterator[J]:
    """Read all of a bank's jobs of one kind with their results, one at a time."""
    query = sa.select(jobs.c.id).where(jobs.c.bank == bank.uuid, jobs.c.kind == shape.kind)
    return (get(connection, shape, job_id) for job_id in connection.scalars(query).all())


def unfinished_ids(connection: sa.Connection, bank: Bank | None = None) -> list[str]:
    """List the queued and running jobs of one bank or of all, oldest first."""
    query = sa.select(jobs.c.id).where(jobs.c.status.in_(UNFINISHED)).order_by(jobs.c.number)
    return list(connection.scalars(query.where(jobs.c.bank == bank.uuid) if bank else query))


def unfinished_before(connection: sa.Connection, job: StoredJob) -> list[str]:
    """List the bank's earlier jobs of this kind that have not ended, oldest first."""
    number = sa.select(jobs.c.number).where(jobs.c.id == job.id).scalar_subquery()
    alike = jobs.c.bank == job.bank, jobs.c.kind == job.kind, jobs.c.status.in_(UNFINISHED)
    query = sa.select(jobs.c.id).where(*alike, jobs.c.number < number).order_by(jobs.c.number)
    return list(connection.scalars(query))


def set_starts(connection: sa.Connection, job_id: str, starts: int) -> None:
    """Store how often a job has been started, by which its crashes are counted."""
    _change(connection, job_id, starts=starts)


def commit_to(connection: sa.Connection, job_id: str, progress: float) -> bool:
    """Note progress and bar any later cancel. Return False if the job has ended already.

    Call it in the transaction that makes part of the job's work visible.
    """
    return _change(connection, job_id, committed=True, progress=progress)


def is_committed(connection: sa.Connection, job_id: str) -> bool:
    """Tell whether a job has made some of its work visible, and so cannot be cancelled."""
    return bool(connection.scalar(sa.select(jobs.c.committed).where(jobs.c.id == job_id)))


def advance(connection: sa.Connection, job_id: str, progress: float) -> bool:
    """Note progress. False means that the job has ended, perhaps by a cancel: stop working."""
    started = sa.func.coalesce(jobs.c.started_at, sa.literal(now(), jobs.c.started_at.type))
    return _change(connection, job_id, status="running", progress=progress, started_at=started)


def succeed(connection: sa.Connection, job_id: str, result: BaseModel) -> bool:
    """End a job with its result. Return False if it had ended already."""
    return _end(
        connection, job_id, "succeeded", progress=1.0, result=result.model_dump(mode="json")
    )


def fail(connection: sa.Connection, job_id: str, error: JobError) -> bool:
    """End a job with an error. Return False if it had ended already."""
    return _end(connection, job_id, "failed", error=error.model_dump())


def cancel(connection: sa.Connection, job_id: str) -> bool:
    """Cancel a job. Return False if it had ended already, or is committed."""
    return not is_committed(connection, job_id) and _end(connection, job_id, "cancelled")


def _end(connection: sa.Connection, job_id: str, status: Status, **values: Any) -> bool:
    return _change(connection, job_id, status=status, finished_at=now(), **values)


def _change(connection: sa.Connection, job_id: str, **values: Any) -> bool:
    """Update a job unless it has ended, and tell whether it was updated.

    A job may run twice, or be cancelled as it ends, and the first ending must stand.
    """
    update = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))
    return connection.execute(update.values(values)).rowcount == 1


def announce_end(connection: sa.Connection, outbox: Outbox, bank: Bank, job_id: str) -> None:
    """Tell the bank's webhooks that a job has ended, if its kind has an event."""
    job = summary(connection, job_id)
    if job and job.kind == "calibration":
        ending = {"calibration_id": job.id, "status": job.status, "error": job.error}
        outbox.announce(connection, bank, "calibration.finished", **ending)
