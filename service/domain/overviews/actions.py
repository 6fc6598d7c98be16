"""Reading for people. A caller who may not `read` is told no more than the ledger holds."""

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import Key
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.forms.schemas import Form
from ogive.service.domain.jobs.schemas import StoredJob
from ogive.service.domain.overviews import item_review, lists, standing
from ogive.service.domain.overviews.candidates import Candidate, Finder
from ogive.service.domain.overviews.item_review import ItemStory, ListedItem, Sources
from ogive.service.domain.overviews.listing import Browse, Listing
from ogive.service.domain.overviews.lists import Choices, Logged
from ogive.service.domain.overviews.standing import BankState
from ogive.service.domain.records import uploads
from ogive.service.domain.records.schemas import StoredUpload
from ogive.service.domain.records.tables import uploads as upload_rows
from ogive.service.domain.services import Services
from ogive.service.domain.versions.schemas import VersionSummary


def get_state(services: Services, caller: Caller, bank_id: str) -> BankState:
    with services.reading(bank_id) as (connection, bank):
        return standing.of(connection, bank, with_upkeep=caller.may("read"))


def get_choices(services: Services, bank_id: str) -> Choices:
    with services.reading(bank_id) as (connection, bank):
        return lists.choices(connection, bank)


def find_banks(services: Services, caller: Caller, browse: Browse) -> Listing[Bank]:
    with services.database.read() as connection:
        return lists.of_banks(connection, caller, browse)


def find_keys(services: Services, browse: Browse) -> Listing[Key]:
    with services.database.read() as connection:
        return lists.of_keys(connection, browse)


def find_changes(
    services: Services, caller: Caller, bank_id: str | None, browse: Browse
) -> Listing[Logged]:
    with services.database.read() as connection:
        return lists.of_changes(connection, caller, bank_id, browse)


def find_forms(services: Services, bank_id: str, browse: Browse) -> Listing[Form]:
    with services.reading(bank_id) as (connection, bank):
        return lists.of_forms(connection, bank, browse)


def find_versions(services: Services, bank_id: str, browse: Browse) -> Listing[VersionSummary]:
    with services.reading(bank_id) as (connection, bank):
        return lists.of_versions(connection, bank, browse)


def find_uploads(services: Services, bank_id: str, browse: Browse) -> Listing[StoredUpload]:
    """List a bank's uploads, newest first."""
    with services.reading(bank_id) as (connection, bank):
        newest_first = uploads.select(bank).order_by(upload_rows.c.number.desc())
        return browse.fetch(connection, newest_first, uploads.described)


def find_jobs(services: Services, bank_id: str, browse: Browse, kind: str) -> Listing[StoredJob]:
    with services.reading(bank_id) as (connection, bank):
        return lists.of_jobs(connection, bank, browse, kind)


def find_items(
    services: Services, bank_id: str, browse: Browse, state: str, calibration_id: str | None
) -> tuple[Listing[ListedItem], Sources]:
    with services.reading(bank_id) as (connection, bank):
        catalogue = services.scorers.catalogue(connection, bank)
        known = item_review.sources(connection, bank, calibration_id)
    bank_items = [catalogue.items[slot] for slot in catalogue.slots.values()]
    return item_review.listed(bank_items, known, browse, state), known


def get_item_story(
    services: Services, bank_id: str, item_id: str, calibration_id: str | None, browse: Browse
) -> ItemStory:
    """`browse` pages through the versions."""
    with services.reading(bank_id) as (connection, bank):
        catalogue = services.scorers.catalogue(connection, bank)
        return item_review.story(connection, bank, catalogue, item_id, calibration_id, browse)


def find_candidates(
    services: Services, caller: Caller, bank_id: str, browse: Browse, state: str
) -> Listing[Candidate]:
    with services.reading(bank_id) as (connection, bank):
        return Finder(connection, bank, caller).search(browse, state)


def get_candidate(services: Services, caller: Caller, bank_id: str, record_id: str) -> Candidate:
    with services.reading(bank_id) as (connection, bank):
        return Finder(connection, bank, caller).one(record_id)


def list_sittings(
    services: Services, caller: Caller, bank_id: str, examinee_id: str, browse: Browse
) -> Listing[Candidate]:
    with services.reading(bank_id) as (connection, bank):
        return Finder(connection, bank, caller).of_examinee(examinee_id, browse)
