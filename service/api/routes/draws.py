"""Drawing a sitting its own form."""

from typing import Annotated

from fastapi import Depends, Path, Query, Response
from pydantic_core import to_json

from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import Injected, Platform, Router
from ogive.service.api.direct import direct
from ogive.service.api.parameters import BankId
from ogive.service.domain.delivery import actions
from ogive.service.domain.delivery.draws import Draw, DrawRequest
from ogive.service.domain.forms.schemas import VersionQuery
from ogive.service.kit.schema import Id

router = Router(tags=["forms"])

DRAWS = "/v1/banks/{bank}/forms/{form}/draws"

read_request = Json(DrawRequest)


@router.post(DRAWS, response_model=Draw)
async def draw_form(
    caller: Platform,
    services: Injected,
    bank_id: BankId,
    form_id: Annotated[Id, Path(alias="form", examples=["drawn"])],
    query: Annotated[VersionQuery, Query()],
    sent: Annotated[DrawRequest, Depends(read_request)],
) -> Response:
    """Draw all of a sitting's items from a drawn form's pool.

    The same request gives the same form, and the sitting's PUT is checked against it.
    """
    found = await actions.draw_form(services, caller, bank_id, form_id, sent, query.version)
    return Response(to_json(found), media_type="application/json")


direct_route = direct(DRAWS, draw_form, VersionQuery, read_request)
