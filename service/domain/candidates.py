"""Looking candidates up, as a person does: by a search, and with each one's issued score."""

from collections.abc import Iterator

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.records import holds, queries, uploads
from ogive.service.domain.records.tables import records
from ogive.service.domain.results.candidates import Candidate, Finder, Narrowing
from ogive.service.domain.services import Services
from ogive.service.kit.paging import Page, Paging


def find_candidates(
    services: Services, caller: Caller, bank_id: str, paging: Paging, among: Narrowing
) -> Page[Candidate]:
    """Read a page of a search of a bank's records."""
    with services.reading(bank_id) as (connection, bank):
        return Finder(connection, bank, caller).search(paging, among)


def find_all_candidates(
    services: Services, caller: Caller, bank_id: str, paging: Paging, among: Narrowing
) -> Iterator[list[Candidate]]:
    """Yield all that a search finds, a part at a time, from one snapshot."""
    with services.reading(bank_id) as (connection, bank):
        yield from Finder(connection, bank, caller).every(paging, among)


def get_candidate(services: Services, caller: Caller, bank_id: str, record_id: str) -> Candidate:
    """Read one record's description."""
    with services.reading(bank_id) as (connection, bank):
        return Finder(connection, bank, caller).one(record_id)


def list_sittings(
    services: Services, caller: Caller, bank_id: str, examinee_id: str, paging: Paging
) -> Page[Candidate]:
    """List one examinee's records."""
    with services.reading(bank_id) as (connection, bank):
        return Finder(connection, bank, caller).of_examinee(examinee_id, paging)


def list_first_uploaded(
    services: Services, caller: Caller, bank_id: str, upload_id: str, most: int
) -> list[Candidate]:
    """List the first records that an upload made or replaced, by which to recognise it."""
    with services.reading(bank_id) as (connection, bank):
        own = queries.select(bank, uploads.stored_by(upload_id)).with_only_columns(records.c.id)
        ids = connection.scalars(own.order_by(records.c.number).limit(most)).all()
        return list(map(Finder(connection, bank, caller).one, ids))


def get_hold_reasons(services: Services, bank_id: str, record_id: str) -> list[str]:
    """List why a record is held, in order. A hold with no reason is an empty text."""
    with services.reading(bank_id) as (connection, bank):
        number = queries.find(connection, bank, record_id).number
        return sorted(holds.reasons(connection, [number]).get(number, ()))
