from typing import Annotated

from fastapi import Depends, Query, Response

from ogive.service.api.bodies import WHOLE_BANK, Json
from ogive.service.api.dependencies import Admin, Injected, Reader, Router
from ogive.service.api.parameters import BankId, IdempotencyKey, Paged, VersionInPath
from ogive.service.domain.versions import actions
from ogive.service.domain.versions.schemas import (
    Activation,
    CreatedVersion,
    NewVersion,
    TriedVersion,
    Version,
    VersionSummary,
)
from ogive.service.kit.paging import Page

router = Router(prefix="/v1/banks/{bank}", tags=["versions"])


@router.post(
    "/versions",
    status_code=201,
    response_model=None,
    responses={
        201: {"model": CreatedVersion},
        200: {"model": TriedVersion, "description": "A dry run."},
    },
)
async def create_version(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    new: Annotated[NewVersion, Depends(Json(NewVersion, WHOLE_BANK))],
    key: IdempotencyKey = None,
    dry_run: Annotated[
        bool, Query(description="Store nothing, and add the `impact` on the stored records.")
    ] = False,
) -> Response:
    """Publish a calibration, import parameters, or correct a version. A version never changes."""
    if dry_run:
        found: Version = (await actions.try_version(services, caller, bank_id, new)).version
    else:
        found = await actions.create_version(services, caller, bank_id, new, key)
    return Response(found.model_dump_json(), 200 if dry_run else 201, media_type="application/json")


@router.get("/versions")
def list_versions(
    _: Reader, services: Injected, bank_id: BankId, paging: Paged
) -> Page[VersionSummary]:
    """List the bank's versions, without their items and curves."""
    return actions.list_versions(services, bank_id, paging)


@router.get("/versions/{version}")
def get_version(_: Reader, services: Injected, bank_id: BankId, number: VersionInPath) -> Version:
    """Read a version, with its items and curves."""
    return actions.get_version(services, bank_id, number)


@router.put("/active-version")
def activate_version(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    activation: Annotated[Activation, Depends(Json(Activation))],
) -> VersionSummary:
    """Choose the version for new sittings. Going back to an earlier one withdraws the later ones.

    When this returns, every replica scores with the version.
    """
    return actions.activate_version(services, caller, bank_id, activation)


@router.put("/version-in-force")
def put_version_in_force(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    activation: Annotated[Activation, Depends(Json(Activation))],
) -> VersionSummary:
    """Choose the version for its own edition's sittings, as `activate` does when one is made.

    If that is an earlier edition, the active version stays as it is.
    """
    return actions.put_version_in_force(services, caller, bank_id, activation)
