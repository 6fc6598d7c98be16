"""HTML pages. A browser signs in with HTTP Basic, and a key as the password."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ogive.service.access.caller import Caller
from ogive.service.banks import banks
from ogive.service.calibrations.schemas import Calibration
from ogive.service.comparisons.schemas import Comparison
from ogive.service.database import Paging
from ogive.service.errors import Conflict, NotFound
from ogive.service.jobs.schemas import UNFINISHED, Job
from ogive.service.records import queries
from ogive.service.reports import calibration_report, overview, score_report
from ogive.service.reports.rendering import render
from ogive.service.routes.jobs import read_job
from ogive.service.schema import Id
from ogive.service.scores import ledger, sittings
from ogive.service.services import Services
from ogive.service.web.context import Service
from ogive.service.web.heavy import HEAVY
from ogive.service.web.pages import page_reply
from ogive.service.web.parameters import BankId, JobId, RecordId
from ogive.service.web.permissions import Reader, Reporter

router = APIRouter(tags=["pages"], default_response_class=HTMLResponse)

BANKS_PER_PAGE = 20


@router.get("/")
def show_index(
    caller: Reader, service: Service, bank_id: Id | None = None, after: Id | None = None
) -> HTMLResponse:
    """Banks with their versions and jobs. It reloads itself while a job runs."""
    if bank_id is not None:
        caller.require_bank(bank_id)
        with service.reading(bank_id) as (connection, bank):
            return page_reply(overview.page(connection, [bank], overview.MOST_ROWS, None))
    with service.database.read() as connection:
        listed = banks.page(connection, caller.banks, Paging(BANKS_PER_PAGE, after))
        return page_reply(overview.page(connection, listed.items, overview.FEW_ROWS, listed.next))


@router.get("/v1/calibrations/{id}/report")
async def show_calibration(caller: Reader, service: Service, job_id: JobId) -> HTMLResponse:
    """One self-contained file: what needs attention, the fit, and every item's curves."""
    return page_reply(await service.heavy.run(HEAVY, _calibration_page, caller, job_id))


def _calibration_page(services: Services, caller: Caller, job_id: str) -> str:
    job = read_job(services, caller, Calibration, job_id)
    if job.result is None:
        return _unfinished(job)
    with services.database.read() as connection:
        catalogue = services.scorers.catalogue(connection, banks.find(connection, job.bank_id))
    return calibration_report.page(job, job.result, catalogue)


@router.get("/v1/comparisons/{id}/report")
def show_comparison(caller: Reader, service: Service, job_id: JobId) -> HTMLResponse:
    job = read_job(service, caller, Comparison, job_id)
    return page_reply(
        render("comparison.html", job=job, result=job.result) if job.result else _unfinished(job)
    )


def _unfinished(job: Job) -> str:
    return render("unfinished.html", job=job, is_live=job.status in UNFINISHED)


@router.get("/v1/banks/{bank}/records/{id}/report", tags=["scores"])
def get_score_report(
    _: Reporter, service: Service, bank_id: BankId, record_id: RecordId
) -> HTMLResponse:
    """The record's current score, as one printable page for the candidate."""
    with service.reading(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        entry = next(reversed(ledger.history(connection, record.number)), None)
        if entry is None or entry.score is None:
            raise NotFound("The record has no score: none was issued, or it has been voided.")
        if entry.revision != record.revision:
            raise Conflict("The record was replaced after it was scored. Start a scoring run.")
        score = sittings.explained(
            connection, service.scorers, bank, record, entry.revision, entry.score, ["domains"]
        )
        version = service.scorers.get(connection, bank, score["version"]).version
    return page_reply(score_report.page(bank, version, entry, score))
