"""The list of a bank's uploads, by which their records can be chosen or taken back."""

from functools import partial
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records.queries import Condition
from ogive.service.domain.records.schemas import RecordsStored, StoredUpload
from ogive.service.domain.records.tables import records, revisions, uploads
from ogive.service.kit.database import Row, now
from ogive.service.kit.errors import NotFound
from ogive.service.kit.paging import Page, Paging

# A revision that came in an upload which has been undone.
IS_UNDONE = sa.exists().where(
    uploads.c.number == revisions.c.upload, uploads.c.undone_at.is_not(None)
)


def begin(connection: sa.Connection, bank: Bank, key_id: str, form_id: str | None) -> int:
    """List an upload whose records are about to be stored, and return its number."""
    row = {"id": uuid4().hex, "bank": bank.uuid, "key_id": key_id, "form_id": form_id}
    listed = uploads.insert().values(row | {"created": 0, "replaced": 0, "stored_at": now()})
    number: int = connection.execute(listed.returning(uploads.c.number)).scalar_one()
    return number


def finish(connection: sa.Connection, number: int, stored: RecordsStored) -> str:
    """Note what an upload stored, and return its id."""
    counts = stored.model_dump(include={"created", "replaced"})
    update = uploads.update().where(uploads.c.number == number).values(counts)
    upload_id: str = connection.execute(update.returning(uploads.c.id)).scalar_one()
    return upload_id


def drop_repeat(connection: sa.Connection, number: int, sent: Condition) -> str | None:
    """Unlist an upload that changed nothing, and return the id of the one that it repeats."""
    connection.execute(uploads.delete().where(uploads.c.number == number))
    sources = records.outerjoin(uploads, uploads.c.number == records.c.upload)
    ids = connection.scalars(sa.select(uploads.c.id).select_from(sources).where(sent).distinct())
    return found[0] if len(found := ids.all()) == 1 else None


def find(connection: sa.Connection, bank: Bank, upload_id: str) -> Row:
    """Read an upload's row."""
    if (row := connection.execute(_select(bank).where(uploads.c.id == upload_id)).first()) is None:
        raise NotFound(f"The bank has no upload {upload_id!r}.")
    return row


def _select(bank: Bank) -> sa.Select[Any]:
    """Make the query for a bank's uploads."""
    return uploads.select().where(uploads.c.bank == bank.uuid)


def page(connection: sa.Connection, bank: Bank, paging: Paging) -> Page[StoredUpload]:
    """Read a page of the uploads that changed something."""
    described = partial(StoredUpload.model_validate, from_attributes=True)
    paging = paging.sorting(
        stored=uploads.c.number,
        form=uploads.c.form_id,
        created=uploads.c.created,
        replaced=uploads.c.replaced,
    )
    return paging.fetch(connection, _select(bank), uploads.c.number, described)


def stored_by(upload_id: str) -> Condition:
    """The records that an upload made or replaced, even if they have been replaced since."""
    number = sa.select(uploads.c.number).where(uploads.c.id == upload_id).scalar_subquery()
    earlier = sa.select(revisions.c.record).where(revisions.c.upload == number)
    return (records.c.upload == number) | records.c.number.in_(earlier)
