"""HTML pages. A browser signs in with HTTP Basic, and a key as the password."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from fastapi.responses import HTMLResponse

from ogive.service.console import calibration_report, overview, score_report, technical_report
from ogive.service.console.rendering import render
from ogive.service.console.replies import page_reply
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.analyses.comparisons.schemas import Comparison
from ogive.service.domain.analyses.dif_runs import DifRun
from ogive.service.domain.analyses.technical_reports.schemas import TechnicalReport
from ogive.service.domain.banks.actions import get_bank, get_catalogue, list_banks
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.jobs.actions import get_job
from ogive.service.domain.jobs.schemas import UNFINISHED, Job
from ogive.service.domain.scores.actions import get_reported_score
from ogive.service.domain.services import Services
from ogive.service.kit.database import Paging
from ogive.service.kit.helpers import HEAVY
from ogive.service.kit.schema import Id

BANKS_PER_PAGE = 20

JobId = Annotated[str, Path(alias="id")]
SignIn = Callable[[Request], Awaitable[Caller]]


def routes(
    may_read: SignIn, may_report: SignIn, services_of: Callable[[Request], Awaitable[Services]]
) -> APIRouter:
    """The application hands in how callers are admitted."""
    router = APIRouter(tags=["pages"], default_response_class=HTMLResponse)
    reader, reporter, shared = Depends(may_read), Depends(may_report), Depends(services_of)

    @router.get("/")
    def show_index(
        caller: Annotated[Caller, reader],
        services: Annotated[Services, shared],
        bank_id: Id | None = None,
        after: Id | None = None,
    ) -> HTMLResponse:
        """Banks with their versions and jobs. It reloads itself while a job runs."""
        if bank_id is not None:
            caller.require_bank(bank_id)
            bank = get_bank(services, bank_id)
            return page_reply(overview.page(services, [bank], overview.MOST_ROWS, None))
        listed = list_banks(services, caller, Paging(BANKS_PER_PAGE, after))
        return page_reply(overview.page(services, listed.items, overview.FEW_ROWS, listed.next))

    @router.get("/v1/calibrations/{id}/report")
    async def show_calibration(
        caller: Annotated[Caller, reader], services: Annotated[Services, shared], job_id: JobId
    ) -> HTMLResponse:
        """One self-contained file: what needs attention, the fit, and every item's curves."""
        return page_reply(await services.helpers.run(HEAVY, _calibration_page, caller, job_id))

    @router.get("/v1/comparisons/{id}/report")
    def show_comparison(
        caller: Annotated[Caller, reader], services: Annotated[Services, shared], job_id: JobId
    ) -> HTMLResponse:
        job = get_job(services, caller, Comparison, job_id)
        return page_reply(
            render("comparison.html", job=job, result=job.result)
            if job.result
            else _unfinished(job)
        )

    @router.get("/v1/dif-runs/{id}/report")
    def show_dif_run(
        caller: Annotated[Caller, reader], services: Annotated[Services, shared], job_id: JobId
    ) -> HTMLResponse:
        """The items to review, with those of class C and B first."""
        job = get_job(services, caller, DifRun, job_id)
        return page_reply(
            render("dif_run.html", job=job, result=job.result) if job.result else _unfinished(job)
        )

    @router.get("/v1/technical-reports/{id}/report")
    async def show_technical_report(
        caller: Annotated[Caller, reader], services: Annotated[Services, shared], job_id: JobId
    ) -> HTMLResponse:
        """One self-contained, printable file."""
        return page_reply(await services.helpers.run(HEAVY, _technical_page, caller, job_id))

    @router.get("/v1/banks/{bank}/records/{id}/report", tags=["scores"])
    def get_score_report(
        _: Annotated[Caller, reporter],
        services: Annotated[Services, shared],
        bank_id: Annotated[str, Path(alias="bank", examples=["it-cert"])],
        record_id: Annotated[Id, Path(alias="id", examples=["r-1001"])],
    ) -> HTMLResponse:
        """The record's current score, as one printable page for the candidate."""
        return page_reply(score_report.page(*get_reported_score(services, bank_id, record_id)))

    return router


def _calibration_page(services: Services, caller: Caller, job_id: str) -> str:
    job = get_job(services, caller, Calibration, job_id)
    if job.result is None:
        return _unfinished(job)
    return calibration_report.page(job, job.result, get_catalogue(services, job.bank_id))


def _technical_page(services: Services, caller: Caller, job_id: str) -> str:
    job = get_job(services, caller, TechnicalReport, job_id)
    return technical_report.page(job, job.result) if job.result else _unfinished(job)


def _unfinished(job: Job) -> str:
    return render("unfinished.html", job=job, is_live=job.status in UNFINISHED)
