"""The reports that the API documents: each is one self-contained file.

A browser opens them with the console's session, or with HTTP Basic and a key as the password.
"""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.responses import HTMLResponse

from ogive.service.console import (
    calibration_report,
    score_report,
    security_findings,
    technical_report,
)
from ogive.service.console.rendering import page_reply, render
from ogive.service.domain.access.caller import CONFIDENTIAL, Caller
from ogive.service.domain.analyses.comparisons.schemas import Comparison
from ogive.service.domain.analyses.dif_runs import DifRun
from ogive.service.domain.analyses.security.schemas import SecurityCheck
from ogive.service.domain.analyses.technical_reports.schemas import TechnicalReport
from ogive.service.domain.banks.actions import get_catalogue
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.jobs.actions import get_job
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.reports.actions import get_past_report, get_report
from ogive.service.domain.services import Services
from ogive.service.kit.helpers import HEAVY
from ogive.service.kit.schema import Id
from ogive.service.web.addresses import path_to
from ogive.service.web.admission import services_of
from ogive.service.web.refusals import wants_html

SignIn = Callable[[Request], Awaitable[Caller]]
Injected = Annotated[Services, Depends(services_of)]
Download = Annotated[bool, Query(description="Have a browser save the report as a file.")]
EntryNumber = Annotated[int | None, Query(ge=1, description="Of an entry in the record's history.")]

# The jobs that have a report: how much work it is, and what it holds.
REPORTS: dict[type[Job], tuple[int, str]] = {
    Calibration: (HEAVY, "What needs attention, the fit, and every item's curves."),
    Comparison: (0, "The models side by side, and which is recommended."),
    DifRun: (0, "The items to review, with those of class C and B first."),
    SecurityCheck: (0, "The pairs, clusters, groups and sittings that were found."),
    TechnicalReport: (HEAVY, "The whole report, ready to print."),
}


def routes(may_read: SignIn, may_report: SignIn, is_admin: SignIn) -> APIRouter:
    """Make the routes of the reports.

    The application hands in the API's dependencies, which document each route's scopes.
    """
    router = APIRouter(tags=["pages"], default_response_class=HTMLResponse)

    def add(shape: type[Job], size: int, description: str) -> None:
        @router.get(
            f"/v1/{shape.plural()}/{{id}}/report",
            name=f"show_{shape.kind}",
            description=description,
        )
        async def show(
            caller: Annotated[
                Caller, Depends(is_admin if shape.kind in CONFIDENTIAL else may_read)
            ],
            services: Injected,
            job_id: Annotated[str, Path(alias="id")],
            request: Request,
            download: Download = False,
        ) -> HTMLResponse:
            root = _root(request, download)
            html = await services.helpers.run(size, _of_job, caller, shape, job_id, root)
            return _reply(html, download and f"{shape.kind}-{job_id[:8]}")

    for shape, report in REPORTS.items():
        add(shape, *report)

    @router.get("/v1/security-checks/{id}/findings/{number}")
    async def show_security_finding(
        caller: Annotated[Caller, Depends(is_admin)],
        services: Injected,
        job_id: Annotated[str, Path(alias="id")],
        number: Annotated[int, Path(ge=1, examples=[1])],
        request: Request,
        record_id: Annotated[Id | None, Query(description="Identify only this sitting.")] = None,
        download: Download = False,
    ) -> HTMLResponse:
        """The evidence for one finding, for a reader with no statistics."""
        asked = caller, job_id, number, record_id, _root(request, download)
        html = await services.helpers.run(0, security_findings.evidence_page, *asked)
        return _reply(html, download and f"finding-{number}-{job_id[:8]}")

    @router.get("/v1/banks/{bank}/records/{id}/report", tags=["scores"])
    async def get_score_report(
        _: Annotated[Caller, Depends(may_report)],
        services: Injected,
        bank_id: Annotated[str, Path(alias="bank", examples=["demo"])],
        record_id: Annotated[Id, Path(alias="id", examples=["sim-001"])],
        download: Download = False,
        number: EntryNumber = None,
    ) -> HTMLResponse:
        """Show the record's current score, as one printable page for the candidate.

        With `number`, show that entry of its history. If it is superseded, the page says so.
        """
        if number:
            report = await services.helpers.run(0, get_past_report, bank_id, record_id, number)
        else:
            report = await services.helpers.run(0, get_report, bank_id, record_id)
        name = "superseded-score-report" if report.superseded_by else "score-report"
        return _reply(score_report.page(report), download and name)

    return router


def _root(request: Request, download: bool) -> str | None:
    """Where the console is, for a report that a browser shows. One that is saved has no links."""
    return path_to(request) if wants_html(request) and not download else None


def _reply(html: str, file_name: str | bool) -> HTMLResponse:
    saving = {"Content-Disposition": f'attachment; filename="{file_name}.html"'}
    return page_reply(html, headers=saving if file_name else None)


def _of_job(
    services: Services, caller: Caller, shape: type[Job], job_id: str, root: str | None
) -> str:
    job: Any = get_job(services, caller, shape, job_id)
    if job.result is None:
        return render("reports/unfinished.html", job=job, root=root)
    if shape is Calibration:
        return calibration_report.page(job, job.result, get_catalogue(services, job.bank_id), root)
    if shape is SecurityCheck:
        return security_findings.report(job, job.result, root)
    if shape is TechnicalReport:
        return technical_report.page(job, job.result, root)
    return render(f"reports/{shape.kind}.html", job=job, result=job.result, root=root)
