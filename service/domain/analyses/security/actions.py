"""What an administrator does with a security check, once its job has ended."""

from collections.abc import Sequence

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.analyses.security import evidence
from ogive.service.domain.analyses.security.evidence import Evidence
from ogive.service.domain.analyses.security.schemas import SecurityCheck
from ogive.service.domain.banks.actions import save_items
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.files.items.item_files import SentItems
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.actions import get_job
from ogive.service.domain.services import Services
from ogive.service.kit.errors import Conflict


def get_evidence(
    services: Services, caller: Caller, job_id: str, number: int
) -> tuple[SecurityCheck, Evidence]:
    """Read a check, and gather the evidence for its finding with this number."""
    bank_id = get_job(services, caller, SecurityCheck, job_id).bank_id
    with services.reading(bank_id) as (connection, bank):
        job = jobs.get(connection, SecurityCheck, job_id, bank=bank)  # in the records' snapshot
        if job.result is None:
            raise Conflict(f"The check has no findings to show, because it is {job.status}.")
        catalogue = services.scorers.catalogue(connection, bank)
        return job, evidence.gather(connection, bank, catalogue, job.result, number)


def retire_items(services: Services, caller: Caller, bank_id: str, item_ids: Sequence[str]) -> int:
    """Retire items that the bank has, and count those that were not retired already."""
    with services.changing(bank_id) as (connection, bank):
        named = services.scorers.catalogue(connection, bank).require(item_ids, "items[{}]")
        retired = [Item(id=item.id, status="retired") for item in named]
        return save_items(connection, caller, bank, SentItems(retired)).updated
