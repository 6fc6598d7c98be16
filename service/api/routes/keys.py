from typing import Annotated

from fastapi import APIRouter, Depends, Path, Response

from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import Admin, Injected, Reader
from ogive.service.api.parameters import Paged
from ogive.service.api.routing import Route
from ogive.service.domain.access import actions
from ogive.service.domain.access.schemas import CreatedKey, Key, NewKey
from ogive.service.kit.schema import Page

router = APIRouter(prefix="/v1/keys", tags=["keys"], route_class=Route)


@router.post("", status_code=201)
def create_key(
    caller: Admin, services: Injected, new: Annotated[NewKey, Depends(Json(NewKey))]
) -> CreatedKey:
    caller.require_all_banks()
    return actions.create_key(services, caller, new)


@router.get("")
def list_keys(caller: Reader, services: Injected, paging: Paged) -> Page[Key]:
    caller.require_all_banks()
    return actions.list_keys(services, paging)


@router.delete("/{id}", status_code=204, response_class=Response)
def revoke_key(caller: Admin, services: Injected, key_id: Annotated[str, Path(alias="id")]) -> None:
    """When this returns, no replica accepts the key."""
    caller.require_all_banks()
    actions.revoke_key(services, caller, key_id)
