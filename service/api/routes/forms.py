from typing import Annotated

from fastapi import Depends, Query, Response
from pydantic_core import to_json

from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import Admin, Entrance, Injected, Platform, Reader, Router
from ogive.service.api.direct import direct
from ogive.service.api.parameters import OR_FILE, AdaptiveFormId, AsFile, BankId, FormId, Paged
from ogive.service.domain import workloads
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.delivery import actions as delivery
from ogive.service.domain.delivery.next_items import NextItem, NextItemRequest
from ogive.service.domain.forms import actions
from ogive.service.domain.forms.schemas import (
    ConversionQuery,
    ConversionTable,
    Form,
    NewForm,
    RatedForm,
    VersionQuery,
)
from ogive.service.kit.files import writing
from ogive.service.kit.paging import Page
from ogive.service.web.downloads import small_table_reply

router = Router(prefix="/v1/banks/{bank}/forms", tags=["forms"])

NEXT_ITEM = "/{form}/next-item"

read_sitting = Json(NextItemRequest)


@router.put("/{form}", responses={201: {"model": Form, "description": "The form is new."}})
def save_form(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    form_id: FormId,
    new: Annotated[NewForm, Depends(Json(NewForm))],
    response: Response,
) -> Form:
    """Declare a form. Once a stored record names it, only its pretest items can change."""
    form, is_new = actions.save_form(services, caller, bank_id, form_id, new)
    response.status_code = 201 if is_new else 200
    return form


@router.get("")
def list_forms(_: Reader, services: Injected, bank_id: BankId, paging: Paged) -> Page[Form]:
    """List the bank's forms."""
    return actions.list_forms(services, bank_id, paging)


@router.get("/{form}", response_model=RatedForm)
async def get_form(
    caller: Annotated[Caller, Depends(Entrance("read", "score", "submit"))],
    services: Injected,
    bank_id: BankId,
    form_id: FormId,
    query: Annotated[VersionQuery, Query()],
) -> RatedForm | Response:
    """Read a form with its raw cuts, reliability, and the accuracy and consistency of decisions.

    A key that may only score or submit gets the form as it was declared, and no figures.
    """
    if not caller.may("read"):
        form = await services.helpers.run(0, actions.get_declared_form, bank_id, form_id)
        return Response(form.model_dump_json(), media_type="application/json")
    size = await workloads.FORM_FIGURES.size(services, bank_id)
    return await services.helpers.run(size, actions.get_form, bank_id, form_id, query.version)


@router.get("/{form}/conversion-table", response_model=ConversionTable, responses=OR_FILE)
async def get_conversion_table(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    form_id: FormId,
    query: Annotated[ConversionQuery, Query()],
    as_file: AsFile,
) -> ConversionTable | Response:
    """List the score that each raw score on the form converts to."""
    size = await workloads.FORM_FIGURES.size(services, bank_id)
    table = await services.helpers.run(size, actions.get_conversion_table, bank_id, form_id, query)
    if as_file:
        rows = writing.from_rows([table.model_dump()["items"]])
        return small_table_reply("conversion-table", as_file, rows)
    return table


@router.delete("/{form}", status_code=204, response_class=Response)
def delete_form(caller: Admin, services: Injected, bank_id: BankId, form_id: FormId) -> None:
    """Delete a form. This is refused once a stored record names it."""
    actions.delete_form(services, caller, bank_id, form_id)


@router.post(NEXT_ITEM, response_model=NextItem)
async def next_item(
    caller: Platform,
    services: Injected,
    bank_id: BankId,
    form_id: AdaptiveFormId,
    query: Annotated[VersionQuery, Query()],
    sent: Annotated[NextItemRequest, Depends(read_sitting)],
) -> Response:
    """The item to give next on an adaptive form, or else why the sitting is over.

    Send all the responses so far. The same request always gives the same reply.
    """
    found = await delivery.next_item(services, caller, bank_id, form_id, sent, query.version)
    return Response(to_json(found), media_type="application/json")


direct_route = direct(router.prefix + NEXT_ITEM, next_item, VersionQuery, read_sitting)
