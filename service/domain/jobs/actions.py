"""What can be done with every kind of job: start, list, read, wait for, and cancel."""

from collections.abc import Callable

import sqlalchemy as sa
from pydantic import BaseModel

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.idempotency import Idempotent
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.jobs import J
from ogive.service.domain.jobs.schemas import UNFINISHED, Job, StoredJob
from ogive.service.domain.records import selection
from ogive.service.domain.records.selection import RecordSelection
from ogive.service.domain.services import Services, bank_query
from ogive.service.kit.errors import Conflict, NotFound


def start_job(
    services: Services,
    caller: Caller,
    shape: type[J],
    bank_id: str,
    request: BaseModel,
    key: str | None,
    check: Callable[[sa.Connection, Bank], None] = lambda *_: None,
) -> J:
    """Check a request and queue its job, once for each Idempotency-Key.

    `check` runs with the bank locked, and can refuse the job. It does not run for a replay.
    """
    with services.changing(bank_id) as (connection, bank):

        def submit() -> J:
            check(connection, bank)
            if isinstance(request, RecordSelection):
                selection.check(connection, bank, request)
            prepared = KINDS[shape.kind].prepare(connection, bank, request)
            job = services.queue.submit(connection, shape, bank, prepared)
            details = {"id": job.id} | prepared.model_dump(include={"dry_run"})
            audit.record(connection, caller.key_id, f"{shape.kind}.started", bank.id, **details)
            return job

        return Idempotent(shape.kind, key, request, shape).once(connection, bank, submit)


list_jobs = bank_query(jobs.page)


def get_job(services: Services, caller: Caller, shape: type[J], job_id: str) -> J:
    """Read a job with its result, if the caller may know of its bank."""
    with services.database.read() as connection:
        _visible(connection, caller, shape, job_id)
        return jobs.get(connection, shape, job_id)


async def wait_for_job(
    services: Services, caller: Caller, shape: type[J], job_id: str, seconds: float
) -> J:
    """Read a job as soon as it has ended, or after `seconds` if it has not."""

    def is_unfinished() -> bool:
        with services.database.read() as connection:
            return _visible(connection, caller, shape, job_id).status in UNFINISHED

    if seconds and await services.helpers.in_thread(is_unfinished):
        await services.job_watch.wait(job_id, seconds)
    return await services.helpers.run(0, get_job, caller, shape, job_id)


def cancel_job(services: Services, caller: Caller, shape: type[J], job_id: str) -> J:
    """Cancel a job, unless it has finished or has begun to issue scores. A repeat is harmless."""
    with services.database.write() as connection:
        bank = banks.get(connection, _visible(connection, caller, shape, job_id).bank, lock=True)
        if jobs.cancel(connection, job_id):
            audit.record(connection, caller.key_id, f"{shape.kind}.cancelled", bank.id, id=job_id)
            jobs.announce_end(connection, services.outbox, bank, job_id)
        job = jobs.get(connection, shape, job_id)
    if job.status == "running":
        raise Conflict("The run has begun to issue its scores, and will now issue them all.")
    if job.status != "cancelled":
        raise Conflict(f"The job cannot be cancelled, because it has already {job.status}.")
    return job


def get_job_summary(services: Services, bank_id: str, job_id: str) -> StoredJob:
    """Read one of a bank's jobs, of any kind, without its result."""
    with services.reading(bank_id) as (connection, bank):
        job = jobs.summary(connection, job_id)
    if job is None or job.bank != bank.uuid:
        raise NotFound(f"The bank has no job {job_id!r}.")
    return job


def _visible(connection: sa.Connection, caller: Caller, shape: type[Job], job_id: str) -> StoredJob:
    """Find a job of this kind. To a key that is limited to other banks, it does not exist."""
    if shape.kind in caller.hidden_kinds:
        caller.require("admin")
    job = jobs.summary(connection, job_id)
    if job is None or job.kind != shape.kind or not caller.knows(job.bank_id):
        raise jobs.missing(shape, job_id)
    return job
