"""Exporting and erasing a person's data, and deleting records."""

from collections.abc import Sequence

import sqlalchemy as sa

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.personal_data import erasure, export
from ogive.service.domain.personal_data.schemas import Erased, PersonalData
from ogive.service.domain.records import queries
from ogive.service.domain.services import Services
from ogive.service.kit.database import after_commit
from ogive.service.kit.errors import Conflict, NotFound


def delete_record(services: Services, caller: Caller, bank_id: str, record_id: str) -> None:
    """Erase one record, with its revisions and scores."""
    with services.changing(bank_id) as (connection, bank):
        number = queries.find(connection, bank, record_id).number
        erasure.erase_record(connection, bank, number)
        audit.record(connection, caller.key_id, "record.deleted", bank.id, record_number=number)
        after_commit(connection, services.database.empty_log)


def export_examinee(
    services: Services, caller: Caller, bank_id: str, examinee_id: str
) -> PersonalData:
    """Gather all that a bank holds on an examinee."""
    with services.reading(bank_id) as (connection, bank):
        catalogue = services.scorers.catalogue(connection, bank)
        held = export.gather(connection, bank, catalogue, caller, examinee_id)
    if not held.records:
        raise NotFound("The bank holds nothing on this examinee.")
    return held


def erase_examinee(
    services: Services, caller: Caller, bank_id: str, examinee_id: str, *, dry_run: bool
) -> Erased:
    """Erase an examinee from one bank."""
    with services.changing(bank_id, dry_run=dry_run) as (connection, bank):
        return _erase(services, connection, caller, [bank], examinee_id, dry_run)


def erase_examinee_anywhere(
    services: Services, caller: Caller, examinee_id: str, *, all_banks: bool, dry_run: bool
) -> Erased:
    """Erase an examinee from the bank that has the id or, if that is asked for, from all."""
    with services.database.write(dry_run=dry_run) as connection:
        uuids = erasure.banks_of(connection, examinee_id)
        if len(uuids) > 1 and not all_banks:
            named = ", ".join(sorted(banks.get(connection, uuid).id for uuid in uuids))
            raise Conflict(
                f"This id is in several banks, and may be another person's in each: {named}. "
                "Erase it at /v1/banks/{bank}/examinees/{id}, or pass ?all_banks=true."
            )
        locked = [banks.get(connection, uuid, lock=True) for uuid in uuids]
        return _erase(services, connection, caller, locked, examinee_id, dry_run)


def _erase(
    services: Services,
    connection: sa.Connection,
    caller: Caller,
    locked: Sequence[Bank],
    examinee_id: str,
    dry_run: bool,
) -> Erased:
    total = Erased(dry_run=dry_run)
    for bank in locked:
        erased = erasure.erase_examinee(connection, bank, examinee_id)
        audit.record(connection, caller.key_id, "examinee.erased", bank.id, **erased.model_dump())
        total.records += erased.records
        total.scores += erased.scores
    after_commit(connection, services.database.empty_log)
    return total
