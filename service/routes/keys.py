from typing import Annotated

from fastapi import APIRouter, Depends, Path, Response

from ogive.service.access import keys
from ogive.service.access.schemas import CreatedKey, Key, NewKey
from ogive.service.leases import outlast_leases
from ogive.service.schema import Page
from ogive.service.web.bodies import Json
from ogive.service.web.context import Service
from ogive.service.web.parameters import Paged
from ogive.service.web.permissions import Admin, Reader

router = APIRouter(prefix="/v1/keys", tags=["keys"])


@router.post("", status_code=201)
def create_key(
    caller: Admin, service: Service, new: Annotated[NewKey, Depends(Json(NewKey))]
) -> CreatedKey:
    caller.require_all_banks()
    with service.database.write() as connection:
        return keys.create(connection, caller.key_id, new)


@router.get("")
def list_keys(caller: Reader, service: Service, paging: Paged) -> Page[Key]:
    caller.require_all_banks()
    with service.database.read() as connection:
        return keys.page(connection, paging)


@router.delete("/{id}", status_code=204, response_class=Response)
def revoke_key(caller: Admin, service: Service, key_id: Annotated[str, Path(alias="id")]) -> None:
    """When this returns, no replica accepts the key."""
    caller.require_all_banks()
    with service.database.write() as connection:
        keys.revoke(connection, caller.key_id, key_id)
    outlast_leases()
