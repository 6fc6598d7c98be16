"""Previews of what issues a score, and the confirmation of a previewed run."""

from functools import partial
from typing import Literal

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.jobs.actions import get_job, start_job
from ogive.service.domain.previews import staleness
from ogive.service.domain.records import queries
from ogive.service.domain.scores.decisions import Decision, Occasion
from ogive.service.domain.scores.issuing import Issuer
from ogive.service.domain.scores.schemas import ScoringRun, ScoringRunRequest
from ogive.service.domain.services import Services
from ogive.service.domain.versions import versions
from ogive.service.kit.database import now
from ogive.service.kit.errors import Conflict


def preview_run(
    services: Services, caller: Caller, bank_id: str, request: ScoringRunRequest
) -> ScoringRun:
    """A dry run of the records that are stored now."""
    fixed = request.model_copy(update={"dry_run": True, "stored_before": now()})
    return start_job(services, caller, ScoringRun, bank_id, fixed, None)


def confirm_run(services: Services, caller: Caller, preview_id: str) -> ScoringRun:
    """The run that a dry run foretold. Asking twice gives the same job."""
    preview = get_job(services, caller, ScoringRun, preview_id)
    if not (preview.request.dry_run and preview.result):
        raise Conflict("Only a preview that has finished can be confirmed.")
    moment = min(preview.request.stored_before or preview.created_at, preview.created_at)
    request = preview.request.model_copy(update={"dry_run": False, "stored_before": moment})
    check = partial(staleness.refuse, request=request)
    key = f"confirms {preview.id}"
    return start_job(services, caller, ScoringRun, preview.bank_id, request, key, check)


def preview_score(
    services: Services, bank_id: str, record_id: str, kind: Literal["released", "reinstated"]
) -> Decision:
    """What releasing or reinstating the record would leave it with."""
    with services.reading(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        if kind == "released":
            number = versions.chosen(bank, bank.active_version or record.pinned_version)
            occasion = Occasion(kind, number, release=True)
        else:
            record, occasion = record._replace(voided=False), Occasion(kind, bank.active_version)
        issuer = Issuer(connection, services.scorers, bank)
        return issuer.decide([issuer.case(record)], occasion)[0]
