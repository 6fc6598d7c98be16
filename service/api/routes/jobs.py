"""The routes that every kind of job has: start, list, wait for, and cancel."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel

from ogive.service.api.bodies import LISTS_OF_IDS, Json
from ogive.service.api.dependencies import Admin, Entrance, Injected, Router
from ogive.service.api.parameters import BankId, IdempotencyKey, JobId, Paged
from ogive.service.domain.access.caller import CONFIDENTIAL, Caller
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs import actions
from ogive.service.domain.jobs.schemas import Job, JobSummary, StoredJob
from ogive.service.kit.paging import Page

Wait = Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the job to end.")]


def _routes_of(shape: type[Job]) -> APIRouter:
    kind, plural = shape.kind, shape.plural()
    router = Router(prefix="/v1", tags=[plural])
    may_see = Depends(Entrance("admin" if kind in CONFIDENTIAL else "read"))

    @router.post(
        f"/banks/{{bank}}/{plural}",
        name=f"start_{kind}",
        description=shape.__doc__,
        status_code=202,
        response_model=shape,
    )
    def start(
        caller: Admin,
        services: Injected,
        bank_id: BankId,
        request: Annotated[BaseModel, Depends(Json(shape.request_shape(), LISTS_OF_IDS))],
        http: Request,
        response: Response,
        key: IdempotencyKey = None,
    ) -> Job:
        job = actions.start_job(services, caller, shape, bank_id, request, key)
        response.headers["Location"] = f"{http.scope['root_path']}/v1/{plural}/{job.id}"
        return job

    @router.get(
        f"/banks/{{bank}}/{plural}",
        name=f"list_{plural}".replace("-", "_"),
        response_model=Page[JobSummary],
    )
    def list_all(
        caller: Annotated[Caller, may_see], services: Injected, bank_id: BankId, paging: Paged
    ) -> Page[StoredJob]:
        """List the bank's jobs of this kind, oldest first and without their results."""
        return actions.list_jobs(services, bank_id, kind, paging, caller.hidden_kinds)

    @router.get(f"/{plural}/{{id}}", name=f"get_{kind}", response_model=shape)
    async def get(
        caller: Annotated[Caller, may_see], services: Injected, job_id: JobId, wait: Wait = 0
    ) -> Job:
        """Read a job, with its result once it has succeeded. Pass `wait` to wait for it."""
        return await actions.wait_for_job(services, caller, shape, job_id, wait)

    @router.post(f"/{plural}/{{id}}/cancel", name=f"cancel_{kind}", response_model=shape)
    def cancel(caller: Admin, services: Injected, job_id: JobId) -> Job:
        """Cancel a job that has not ended, unless it has begun to issue scores."""
        return actions.cancel_job(services, caller, shape, job_id)

    return router


router = Router()
for listed in KINDS.values():
    router.include_router(_routes_of(listed.shape))
