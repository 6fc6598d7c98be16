from collections.abc import Callable
from functools import partial
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends
from starlette.concurrency import run_in_threadpool

from ogive.service.access.caller import Caller
from ogive.service.banks import banks, idempotency, items
from ogive.service.banks.schemas import Bank
from ogive.service.calibrations import publishing, refits
from ogive.service.errors import Invalid
from ogive.service.leases import outlast_leases
from ogive.service.schema import Page
from ogive.service.services import Services
from ogive.service.versions import corrections, drafts, versions
from ogive.service.versions.reporting import NewReporting
from ogive.service.versions.schemas import (
    Activation,
    Curve,
    NewVersion,
    Publication,
    Source,
    Version,
    VersionSummary,
)
from ogive.service.web.bodies import Json
from ogive.service.web.context import Context, Service
from ogive.service.web.parameters import BankId, IdempotencyKey, Paged, VersionInPath
from ogive.service.web.permissions import Admin, Reader

router = APIRouter(prefix="/v1/banks/{bank}", tags=["versions"])

WORK_PER_RECORD = 200  # of a refit: as much as parsing this many bytes


@router.post("/versions", status_code=201)
async def create_version(
    caller: Admin,
    service: Service,
    bank_id: BankId,
    new: Annotated[NewVersion, Depends(Json(NewVersion))],
    key: IdempotencyKey = None,
) -> Version:
    """Publish a calibration, import parameters, or correct a version. A version never changes."""
    refitted = []
    if new.answer_keys:
        size = WORK_PER_RECORD * (await service.leased_banks.get(bank_id)).record_count
        refitted = await service.heavy.run(size, _refit, bank_id, key, new)
    draft = partial(_draft, new, refitted)
    return await run_in_threadpool(
        publish, service, caller, bank_id, key, new, draft, new.reporting
    )


def _refit(services: Services, bank_id: str, key: str | None, new: NewVersion) -> list[Curve]:
    with services.database.read() as connection:
        if idempotency.replay(connection, banks.find(connection, bank_id), key, new, Version):
            return []
    return refits.curves(services.database, bank_id, new)


def publish(
    service: Context,
    caller: Caller,
    bank_id: str,
    key: str | None,
    request: Publication,
    draft: Callable[[sa.Connection, Bank], drafts.Draft],
    reporting: NewReporting | None = None,
) -> Version:
    # Cuts take a simulation to rate, so the version is made before the bank is locked.
    with service.reading(bank_id) as (connection, bank):
        if earlier := idempotency.replay(connection, bank, key, request, Version):
            return earlier
        foreseen = draft(connection, bank)
    assembled = versions.assemble(foreseen, reporting)
    with service.changing(bank_id) as (connection, bank):

        def create() -> Version:
            actual = draft(connection, bank)
            version = assembled if actual == foreseen else versions.assemble(actual, reporting)
            versions.add(connection, caller.key_id, bank, version)
            version.active = version.version == 1 if request.activate is None else request.activate
            if version.active:
                versions.activate(
                    connection,
                    service.outbox,
                    caller.key_id,
                    bank,
                    version.version,
                    request.new_scale,
                )
            return version

        version = idempotency.once(connection, bank, key, request, Version, create)
    if version.active:
        outlast_leases()
    return version


def _draft(
    new: NewVersion, refitted: list[Curve], connection: sa.Connection, bank: Bank
) -> drafts.Draft:
    if new.calibration_id is not None:
        return publishing.draft(connection, bank, new.calibration_id)
    if new.from_version is not None:
        return corrections.draft(versions.get(connection, bank, new.from_version), new, refitted)
    if not (new.model and new.population and new.curves):
        missing = next(name for name in ("model", "population", "curves") if not getattr(new, name))
        message = (
            "Send calibration_id or from_version, or else import with model, population and curves."
        )
        raise Invalid.at(missing, "missing", message)
    parent = versions.get(connection, bank, new.same_scale_as) if new.same_scale_as else None
    catalogue = items.catalogue(connection, bank)
    return drafts.from_curves(
        Source(kind="import"), new.model, new.population, new.curves, catalogue, parent
    )


@router.get("/versions")
def list_versions(
    _: Reader, service: Service, bank_id: BankId, paging: Paged
) -> Page[VersionSummary]:
    with service.reading(bank_id) as (connection, bank):
        return versions.page(connection, bank, paging)


@router.get("/versions/{version}")
def get_version(_: Reader, service: Service, bank_id: BankId, number: VersionInPath) -> Version:
    with service.reading(bank_id) as (connection, bank):
        return versions.get(connection, bank, number)


@router.put("/active-version")
def activate_version(
    caller: Admin,
    service: Service,
    bank_id: BankId,
    activation: Annotated[Activation, Depends(Json(Activation))],
) -> VersionSummary:
    """Also the way back. When this returns, every replica scores with the version."""
    number = activation.version
    with service.changing(bank_id) as (connection, bank):
        versions.activate(
            connection, service.outbox, caller.key_id, bank, number, activation.new_scale
        )
        version = versions.summary(connection, bank, number)
    outlast_leases()
    return version
