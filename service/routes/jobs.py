"""The routes that every kind of job has: start, list, wait for, and cancel."""

import asyncio
import time
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from ogive.service import audit
from ogive.service.access.caller import Caller
from ogive.service.banks import banks, idempotency
from ogive.service.errors import Conflict
from ogive.service.job_kinds import KINDS, Kind
from ogive.service.jobs import jobs
from ogive.service.jobs.endings import announce_end
from ogive.service.jobs.schemas import UNFINISHED, Job, JobSummary
from ogive.service.schema import Page
from ogive.service.services import Services
from ogive.service.web.bodies import Json
from ogive.service.web.context import Service
from ogive.service.web.parameters import BankId, IdempotencyKey, JobId, Paged
from ogive.service.web.permissions import Admin, Reader

Wait = Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the job to end.")]


def _routes_of(job_kind: Kind) -> APIRouter:
    shape, prepare, kind = job_kind.shape, job_kind.prepare, job_kind.shape.kind
    plural = f"{kind.replace('_', '-')}s"
    router = APIRouter(tags=[plural])
    request_shape: Any = shape.model_fields["request"].annotation

    @router.post(
        f"/banks/{{bank}}/{plural}",
        name=f"start_{kind}",
        description=shape.__doc__,
        status_code=202,
        response_model=shape,
    )
    def start(
        caller: Admin,
        service: Service,
        bank_id: BankId,
        request: Annotated[BaseModel, Depends(Json(request_shape))],
        response: Response,
        key: IdempotencyKey = None,
    ) -> Job:
        with service.changing(bank_id) as (connection, bank):

            def submit() -> Job:
                job = service.queue.submit(
                    connection, shape, bank, prepare(connection, bank, request)
                )
                audit.record(connection, caller.key_id, f"{kind}.started", bank.id, id=job.id)
                return job

            job = idempotency.once(connection, bank, key, request, shape, submit)
        response.headers["Location"] = f"/v1/{plural}/{job.id}"
        return job

    @router.get(f"/banks/{{bank}}/{plural}", name=f"list_{kind}s")
    def list_all(_: Reader, service: Service, bank_id: BankId, paging: Paged) -> Page[JobSummary]:
        """Oldest first, and without their results."""
        with service.reading(bank_id) as (connection, bank):
            return jobs.page(connection, shape, bank, paging)

    @router.get(f"/{plural}/{{id}}", name=f"get_{kind}", response_model=shape)
    async def get(caller: Reader, service: Service, job_id: JobId, wait: Wait = 0) -> Job:
        started = time.monotonic()
        while (waited := time.monotonic() - started) < wait:
            if await run_in_threadpool(_has_ended, service, caller, shape, job_id):
                break
            await asyncio.sleep(min(0.02 + waited / 50, 0.5))
        return await run_in_threadpool(read_job, service, caller, shape, job_id)

    @router.post(f"/{plural}/{{id}}/cancel", name=f"cancel_{kind}", response_model=shape)
    def cancel(caller: Admin, service: Service, job_id: JobId) -> Job:
        with service.database.write() as connection:
            row = _visible(connection, caller, shape, job_id)
            bank = banks.get(connection, row.bank, lock=True)
            if jobs.cancel(connection, job_id):
                audit.record(connection, caller.key_id, f"{kind}.cancelled", bank.id, id=job_id)
                announce_end(connection, service.outbox, bank, job_id)
            job = jobs.get(connection, shape, job_id)
        if job.status != "cancelled":
            raise Conflict(f"The job has {job.status} already.")
        return job

    return router


def _visible(connection: sa.Connection, caller: Caller, shape: type[Job], job_id: str) -> Any:
    """To a key that is limited to other banks, the job does not exist."""
    row = jobs.summary(connection, job_id)
    if row is None or row.kind != shape.kind or not caller.knows(row.bank_id):
        raise jobs.missing(shape, job_id)
    return row


def _has_ended(service: Services, caller: Caller, shape: type[Job], job_id: str) -> bool:
    with service.database.read() as connection:
        return _visible(connection, caller, shape, job_id).status not in UNFINISHED


def read_job(service: Services, caller: Caller, shape: type[jobs.J], job_id: str) -> jobs.J:
    with service.database.read() as connection:
        _visible(connection, caller, shape, job_id)
        return jobs.get(connection, shape, job_id)


router = APIRouter(prefix="/v1")
for listed in KINDS.values():
    router.include_router(_routes_of(listed))
