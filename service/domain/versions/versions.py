"""Storing and reading versions."""

from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from ogive.service.domain.banks.catalogue import FormItems
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.versions import cuts, editions
from ogive.service.domain.versions.drafts import Draft
from ogive.service.domain.versions.editions import Editions
from ogive.service.domain.versions.reporting import NewReporting, StoredReporting
from ogive.service.domain.versions.schemas import Version, VersionSummary
from ogive.service.domain.versions.tables import versions
from ogive.service.kit.database import Row, now
from ogive.service.kit.errors import Conflict, Invalid, NotFound
from ogive.service.kit.paging import Page, Paging

_SUMMARY = [column for column in versions.c if column.name in VersionSummary.model_fields]
_WHOLE = [column for column in versions.c if column.name in Version.model_fields]


class NoActiveVersion(Conflict):
    code = "no-active-version"


def assemble(
    draft: Draft, reporting: NewReporting | None, forms: Mapping[str, FormItems]
) -> Version:
    """Make a version from a draft, and settle its reporting.

    `add` then numbers it, and any new scale or edition.
    """
    version = Version(
        version=0,
        active=False,
        scale=draft.parent.scale if draft.parent else 0,
        model=draft.model,
        population=draft.population,
        source=draft.source,
        created_at=now(),
        items=draft.items,
        curves=draft.curves,
        excluded_items=sorted(draft.excluded),
        credited_items=sorted(draft.credited),
        reporting=None,
        parent=draft.parent.version if draft.parent else None,
        edition=draft.edition,
    )
    if not version.counted_items():
        raise Invalid(
            "The version would count no item, because each is pretest, retired or excluded. At "
            "least one item must have the status scored."
        )
    version.reporting = cuts.settle(version, reporting, draft.parent, forms)
    return version


def add(connection: sa.Connection, bank: Bank, version: Version) -> None:
    """Number a version, and store it in a locked bank."""
    latest = sa.select(sa.func.max(versions.c.version)).where(versions.c.bank == bank.uuid)
    version.version = number = (connection.scalar(latest) or 0) + 1
    version.scale, version.edition = version.scale or number, version.edition or number
    reporting = version.reporting and version.reporting.model_dump()  # with what replies leave out
    stored = version.model_dump(exclude={"active", "status"})
    if design := version.source.design:
        stored["source"]["design"] = design.model_dump()
    connection.execute(versions.insert(), stored | {"bank": bank.uuid, "reporting": reporting})


def chosen(bank: Bank, number: int | None) -> int:
    """The version that the caller named, or else the active one."""
    number = number or bank.active_version
    if number is None:
        raise NoActiveVersion("The bank has no active version. Publish or import one first.")
    return number


def settled_number(connection: sa.Connection, bank: Bank, number: int | None) -> int:
    """Give the number of the named version, or of the active one, and check that it exists.

    A job stores it, so that a later activation changes nothing.
    """
    return summary(connection, bank, chosen(bank, number)).version


def get(connection: sa.Connection, bank: Bank, number: int) -> Version:
    """Read a version with its items and curves, or raise `NotFound`."""
    return Version(**_one(connection, bank, number, _WHOLE))


def summary(connection: sa.Connection, bank: Bank, number: int) -> VersionSummary:
    """Read a version without its items and curves, or raise `NotFound`."""
    return VersionSummary(**_one(connection, bank, number, _SUMMARY))


def every(connection: sa.Connection, bank: Bank) -> Iterator[Version]:
    """Read all of a bank's versions whole, one at a time."""
    numbers = connection.scalars(sa.select(versions.c.version).where(versions.c.bank == bank.uuid))
    return (get(connection, bank, number) for number in numbers.all())


def lineage(connection: sa.Connection, bank: Bank, number: int) -> list[int]:
    """A version, the one that it corrects, the one that that corrects, and so on."""
    line = [number]
    while parent := summary(connection, bank, line[-1]).source.from_version:
        line.append(parent)
    return line


def as_corrected(connection: sa.Connection, bank: Bank, number: int) -> Version:
    """Read a version with the corrections that have come into force since."""
    summary(connection, bank, number)
    return get(connection, bank, editions.load(connection, bank).as_corrected(number))


def origin(connection: sa.Connection, bank: Bank, number: int) -> VersionSummary:
    """The calibration or import that a version corrects, or else the version itself."""
    return summary(connection, bank, lineage(connection, bank, number)[-1])


def page(connection: sa.Connection, bank: Bank, paging: Paging) -> Page[VersionSummary]:
    """Read a page of a bank's versions, without their items and curves."""
    query = sa.select(*_SUMMARY).where(versions.c.bank == bank.uuid)
    known = editions.load(connection, bank)
    return paging.sorting(version=versions.c.version, model=versions.c.model).fetch(
        connection,
        query,
        versions.c.version,
        lambda row: VersionSummary(**_fields(row, bank, known)),
    )


def latest(connection: sa.Connection, bank: Bank, count: int) -> list[VersionSummary]:
    """Read the summaries of up to `count` versions, the newest first."""
    query = sa.select(*_SUMMARY).where(versions.c.bank == bank.uuid)
    rows = connection.execute(query.order_by(versions.c.version.desc()).limit(count)).all()
    known = editions.load(connection, bank)
    return [VersionSummary(**_fields(row, bank, known)) for row in rows]


def _one(connection: sa.Connection, bank: Bank, number: int, columns: list[Any]) -> dict[str, Any]:
    query = sa.select(*columns).where(versions.c.bank == bank.uuid, versions.c.version == number)
    row = connection.execute(query).first()
    if row is None:
        raise NotFound(f"The bank has no version {number}.")
    return _fields(row, bank, editions.load(connection, bank))


def _fields(row: Row, bank: Bank, known: Editions) -> dict[str, Any]:
    return {
        **row._mapping,
        "active": row.version == bank.active_version,
        "status": known.status(row.version),
        "reporting": row.reporting and StoredReporting(**row.reporting),
    }
