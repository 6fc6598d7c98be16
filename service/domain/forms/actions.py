"""Declaring forms, and what a version makes of one."""

import sqlalchemy as sa

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import items
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.forms import forms
from ogive.service.domain.forms.schemas import (
    ConversionQuery,
    ConversionTable,
    Form,
    NewForm,
    RatedForm,
)
from ogive.service.domain.records import queries
from ogive.service.domain.scoring import conversion
from ogive.service.domain.services import Services
from ogive.service.domain.versions import versions
from ogive.service.kit.database import Paging
from ogive.service.kit.errors import Conflict
from ogive.service.kit.schema import Page


def save_form(
    services: Services, caller: Caller, bank_id: str, form_id: str, new: NewForm
) -> tuple[Form, bool]:
    """Also says whether the form is new."""
    form = Form(id=form_id, **dict(new))
    with services.changing(bank_id) as (connection, bank):
        forms.check(new, items.catalogue(connection, bank))
        earlier = forms.get(connection, bank, form_id)
        if earlier and ({*earlier.items}, {*earlier.pretest}) != ({*new.items}, {*new.pretest}):
            _require_unused(connection, bank, form_id)
        if form != earlier:
            forms.save(connection, bank, form)
            audit.record(connection, caller.key_id, "form.saved", bank.id, **dict(form))
    return form, earlier is None


def delete_form(services: Services, caller: Caller, bank_id: str, form_id: str) -> None:
    with services.changing(bank_id) as (connection, bank):
        forms.find(connection, bank, form_id)
        _require_unused(connection, bank, form_id)
        forms.delete(connection, bank, form_id)
        audit.record(connection, caller.key_id, "form.deleted", bank.id, id=form_id)


def _require_unused(connection: sa.Connection, bank: Bank, form_id: str) -> None:
    if queries.names_form(connection, bank, form_id):
        raise Conflict(
            f"A stored record names the form {form_id!r}, so it is fixed. Declare a new form, or "
            "exclude a faulty item by a correction."
        )


def list_forms(services: Services, bank_id: str, paging: Paging) -> Page[Form]:
    with services.reading(bank_id) as (connection, bank):
        return forms.page(connection, bank, paging)


def get_form(services: Services, bank_id: str, form_id: str, number: int | None) -> RatedForm:
    with services.reading(bank_id) as (connection, bank):
        form = forms.find(connection, bank, form_id)
        if (number := number or bank.active_version) is None:
            return RatedForm(**dict(form))
        version = versions.get(connection, bank, number)
    return conversion.rated(form, version)


def get_conversion_table(
    services: Services, bank_id: str, form_id: str, query: ConversionQuery
) -> ConversionTable:
    with services.reading(bank_id) as (connection, bank):
        form = forms.find(connection, bank, form_id)
        version = versions.get(connection, bank, versions.chosen(bank, query.version))
    return conversion.table(form, version, query.method)
