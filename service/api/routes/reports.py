"""The look of a bank's score reports, and the links that open one with no key."""

from typing import Annotated

from fastapi import Depends, Request, Response

from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import Admin, Injected, Reader, Reporter, Router
from ogive.service.api.parameters import BankId, RecordId
from ogive.service.domain.reports import actions
from ogive.service.domain.reports.schemas import Branding, NewReportLink, ReportLink
from ogive.service.web import addresses

router = Router(prefix="/v1/banks/{bank}", tags=["scores"])

LINKS = "/records/{id}/report-links"


@router.post(LINKS, status_code=201)
def create_report_link(
    caller: Reporter,
    services: Injected,
    bank_id: BankId,
    record_id: RecordId,
    new: Annotated[NewReportLink, Depends(Json(NewReportLink))],
    request: Request,
) -> ReportLink:
    """Make a signed link to the record's score report. It stops working if the record is erased."""
    token, expires_at = actions.create_report_link(services, caller, bank_id, record_id, new)
    return ReportLink(url=addresses.report_link(request, token), expires_at=expires_at)


@router.delete(LINKS, status_code=204, response_class=Response)
def withdraw_report_links(
    caller: Admin, services: Injected, bank_id: BankId, record_id: RecordId
) -> None:
    """Withdraw every link that has been made to the record's report."""
    actions.withdraw_report_links(services, caller, bank_id, record_id)


@router.get("/branding")
def get_branding(_: Reader, services: Injected, bank_id: BankId) -> Branding:
    """Read the settings for the logo, the note and the candidate's name on score reports."""
    return actions.get_branding(services, bank_id)


@router.put("/branding")
def set_branding(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    new: Annotated[Branding, Depends(Json(Branding))],
) -> Branding:
    """Set the logo, the note and the candidate's name on score reports.

    What you leave out is removed.
    """
    return actions.set_branding(services, caller, bank_id, new)
