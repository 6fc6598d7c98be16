"""The sittings that have begun on a form that chooses their items.

A sitting's first request fixes all that its items depend on: the version, the form's pool and
tuning, and what the candidate has seen before. So nothing that happens later changes the item that
it is waiting on, or how it is checked. A start never changes, and names no record or candidate.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery.tables import starts, terms
from ogive.service.domain.records import packing
from ogive.service.domain.records.tables import records
from ogive.service.kit.bulk import in_chunks, is_among
from ogive.service.kit.database import now

LONGEST_SITTING = timedelta(days=1)


class Terms(NamedTuple):
    """What a form chooses from at one moment. Many sittings share it, so it is stored once."""

    digest: str
    content: dict[str, Any]


class Start(NamedTuple):
    """How a sitting began. A drawn one has its items, and so needs no terms or earlier items."""

    version: int
    terms: str = ""  # their digest
    earlier: Sequence[str] = ()  # the items of the candidate's earlier sittings
    drawn: dict[str, int | None] | None = None  # in order, with their scheduled counts


_FIND = (
    sa.select(*starts.c["sitting", "form_id", *Start._fields])
    .where(is_among(starts.c.sitting, sa.bindparam("sittings")))
    .order_by(starts.c.begun_at, starts.c.version)
)
_EARLIER = sa.select(*records.c["examinee_id", "id", "responses"]).where(
    is_among(records.c.examinee_id, sa.bindparam("examinees")),
    records.c.bank == sa.bindparam("bank"),
)
_INSERT_IF_NEW = {
    table: {
        "postgresql": postgresql.insert(table).on_conflict_do_nothing(),
        "sqlite": sqlite.insert(table).on_conflict_do_nothing(),
    }
    for table in (starts, terms)
}


def as_terms(content: dict[str, Any]) -> Terms:
    """Name some JSON by its digest."""
    return Terms(_digest(json.dumps(content)), content)


def earlier_items(
    connection: sa.Connection,
    bank: Bank,
    catalogue: Catalogue,
    examinee_ids: Mapping[str, str | None],
) -> dict[str, list[str]]:
    """List the items that each sitting's candidate reached in their others, voided ones included.

    Both the candidates and the lists are by the sitting's record id.
    """
    reached = defaultdict[str | None, dict[str, list[int]]](dict)
    if named := [*filter(None, examinee_ids.values())]:
        rows = connection.execute(_EARLIER, {"examinees": named, "bank": bank.uuid})
        for examinee_id, record_id, responses in rows:
            sheets = packing.unpack([responses], [None])
            own = sheets.slot[sheets.outcome != Outcome.NOT_REACHED]
            # An item that is newer than the catalogue is on none of its forms.
            reached[examinee_id][record_id] = own[own < len(catalogue.items)].tolist()
    found = {}
    for record_id, examinee_id in examinee_ids.items():
        others = (slots for other, slots in reached[examinee_id].items() if other != record_id)
        found[record_id] = [catalogue.items[slot].id for slot in sorted(set().union(*others))]
    return found


def keep_terms(connection: sa.Connection, bank: Bank, form_id: str, given: Terms) -> None:
    """Store the terms that some starts will name, unless they are stored."""
    form = {"bank": bank.uuid, "form_id": form_id}
    if connection.scalar(sa.select(terms.c.digest).filter_by(**form, digest=given.digest)) is None:
        connection.execute(_INSERT_IF_NEW[terms][connection.dialect.name], form | given._asdict())


def begin(
    connection: sa.Connection, bank: Bank, form_id: str, new: Mapping[str, Start]
) -> dict[str, Start]:
    """Store sittings' starts by record id, and return the stored ones.

    A sitting that has a start under the same version keeps it. It needs no lock on the bank.
    """
    common = {"bank": bank.uuid, "form_id": form_id, "begun_at": now()}
    # In one order, so that two replicas cannot wait for each other.
    rows = [
        common | new[name]._asdict() | {"sitting": _sitting(bank, name)} for name in sorted(new)
    ]
    connection.execute(_INSERT_IF_NEW[starts][connection.dialect.name], rows)
    stored = find(connection, bank, form_id, [*new])
    return {
        record_id: start
        for record_id in new
        for start in stored[record_id]
        if start.version == new[record_id].version
    }


def find(
    connection: sa.Connection, bank: Bank, form_id: str, record_ids: Sequence[str]
) -> dict[str, list[Start]]:
    """Read the starts of those sittings that have any, oldest first. Each version gives one."""
    found = defaultdict(list)
    for chunk in in_chunks(record_ids):
        ids = {_sitting(bank, record_id): record_id for record_id in chunk}
        for sitting, its_form, *fields in connection.execute(_FIND, {"sittings": [*ids]}):
            if its_form == form_id:
                found[ids[sitting]].append(Start(*fields))
    return dict(found)


def under(its_starts: Iterable[Start], version: int | None) -> Start | None:
    """Pick a sitting's start under a version, or its first if none is named."""
    return next((start for start in its_starts if version in (None, start.version)), None)


def read_terms(connection: sa.Connection, bank: Bank, form_id: str, digest: str) -> Terms:
    """Read the terms that a start names."""
    query = sa.select(terms.c.content).filter_by(bank=bank.uuid, form_id=form_id, digest=digest)
    return Terms(digest, connection.execute(query).scalar_one())


def any_recent(connection: sa.Connection, bank: Bank, form_id: str) -> bool:
    """Whether a sitting began on the form so lately that it may still be under way."""
    query = sa.select(starts.c.version).filter_by(bank=bank.uuid, form_id=form_id)
    recent = query.where(starts.c.begun_at > now() - LONGEST_SITTING)
    return connection.scalar(recent.limit(1)) is not None


def delete(connection: sa.Connection, bank: Bank, form_id: str) -> None:
    """Delete all the starts of a form, which no stored record may name."""
    for table in (starts, terms):
        connection.execute(table.delete().filter_by(bank=bank.uuid, form_id=form_id))


def forget(connection: sa.Connection, bank: Bank, record_ids: Sequence[str]) -> None:
    """Delete the starts of records that are being erased."""
    for chunk in in_chunks(record_ids):
        theirs = is_among(starts.c.sitting, [_sitting(bank, record_id) for record_id in chunk])
        connection.execute(starts.delete().where(theirs))


def masked(bank: Bank, digest: str) -> str:
    """Turn the digest of a record's id into the key of its starts in this bank, or the key back.

    An archive needs the way back, as nothing knows the id of a sitting that is still under way.
    """
    return f"{int(digest, 16) ^ int(bank.uuid, 16):032x}"


def _sitting(bank: Bank, record_id: str) -> str:
    return masked(bank, _digest(record_id))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]
