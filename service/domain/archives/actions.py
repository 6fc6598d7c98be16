"""Archiving a bank, and making one from an archive."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic_core import to_json

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.archives import reading, restoring, writing
from ogive.service.domain.archives.schemas import RestoredBank
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import NewBank
from ogive.service.domain.services import Services
from ogive.service.kit.errors import Conflict, NotFound
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import parse_json


def archive_bank(
    services: Services, caller: Caller, bank_id: str, with_records: bool
) -> Iterator[bytes]:
    """Yield the bytes of a bank's archive, and log who took it."""
    with services.reading(bank_id) as (connection, bank):
        yield from writing.write(connection, bank, with_records)
    with services.database.write() as connection:
        bank = banks.get(connection, bank.uuid)  # or the entry could pass to a successor
        audit.record(connection, caller.key_id, "bank.archived", bank.id, records=with_records)


def require_free_id(services: Services, bank_id: str) -> None:
    """Refuse an id that is taken, so that an archive need not be sent in vain."""
    with suppress(NotFound):
        services.get_bank(bank_id)
        raise Conflict(f"The bank {bank_id!r} exists, and an archive only makes a new bank.")


def restore_bank(
    services: Services, caller: Caller, bank_id: str | None, upload: Upload
) -> RestoredBank:
    """Make a bank from an archive, whole or not at all. By default it has the original's id."""
    with reading.opened(upload) as archive:
        original = restoring.bank_line(archive)["id"]
        bank_id = parse_json(NewBank, to_json({"id": bank_id or original})).id
        caller.require_bank(bank_id)
        with services.database.write() as connection:
            bank = restoring.Restorer(connection, archive, bank_id).run()
            source = {"original": original, "archived_at": bank.archived_at.isoformat()}
            audit.record(connection, caller.key_id, "bank.restored", bank.id, **source)
    return bank
