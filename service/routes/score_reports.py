from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ogive.service.errors import NotFound
from ogive.service.records import queries
from ogive.service.reports import score_report
from ogive.service.scores import ledger, sittings
from ogive.service.web.context import Service
from ogive.service.web.pages import page_reply
from ogive.service.web.parameters import BankId, RecordId
from ogive.service.web.permissions import Reporter

router = APIRouter(tags=["scores"])


@router.get("/v1/banks/{bank}/records/{id}/report", response_class=HTMLResponse)
def get_score_report(
    _: Reporter, service: Service, bank_id: BankId, record_id: RecordId
) -> HTMLResponse:
    """The record's current score, as one printable page for the candidate."""
    with service.reading(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        entry = next(reversed(ledger.history(connection, record.number)), None)
        if entry is None or entry.score is None:
            raise NotFound("The record has no score: none was issued, or it has been voided.")
        score = sittings.explained(
            connection, service.scorers, bank, record, entry.revision, entry.score, ["domains"]
        )
        version = service.scorers.get(connection, bank, score["version"]).version
    return page_reply(score_report.page(bank, version, entry, score))
