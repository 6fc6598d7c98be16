"""Declaring forms, and what a version makes of one."""

import sqlalchemy as sa

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import items
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import adaptive, starts, trials, tunings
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
from ogive.service.domain.versions import link_errors, versions
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict
from ogive.service.kit.paging import Page, Paging


def save_form(
    services: Services, caller: Caller, bank_id: str, form_id: str, new: NewForm
) -> tuple[Form, bool]:
    """Declare or change a form, and say whether it is new.

    Once it is in use, only its pretest items can change.
    """
    form = forms.declared(form_id, new)
    with services.changing(bank_id) as (connection, bank):
        bank_items = items.catalogue(connection, bank)
        earlier = forms.get(connection, bank, form_id)
        if (form := forms.with_exposure(form, earlier, bank_items)) == earlier:
            return form, False
        forms.check(form, bank_items)
        if earlier and forms.substance(earlier) != forms.substance(form):
            _require_unused(connection, bank, form_id)
            _end_sittings(connection, bank, form_id)
        elif (
            earlier
            and {*earlier.pretest} != {*form.pretest}
            and _is_in_use(connection, bank, form_id)
        ):
            forms.remember_pretest(connection, bank, earlier)
        forms.save(connection, bank, form)
        audit.record(connection, caller.key_id, "form.saved", bank.id, **form.model_dump())
    return form, earlier is None


def _is_in_use(connection: sa.Connection, bank: Bank, form_id: str) -> bool:
    which = connection, bank, form_id
    return queries.names_form(*which) or starts.any_recent(*which)


def delete_form(services: Services, caller: Caller, bank_id: str, form_id: str) -> None:
    """Delete a form that no stored record names."""
    with services.changing(bank_id) as (connection, bank):
        forms.find(connection, bank, form_id)
        _require_unused(connection, bank, form_id)
        forms.delete(connection, bank, form_id)
        tunings.delete(connection, bank, form_id)
        starts.delete(connection, bank, form_id)
        audit.record(connection, caller.key_id, "form.deleted", bank.id, id=form_id)


def _end_sittings(connection: sa.Connection, bank: Bank, form_id: str) -> None:
    """Forget the sittings that were abandoned, and refuse to spoil any that may be under way."""
    if starts.any_recent(connection, bank, form_id):
        raise Conflict(
            f"The form {form_id!r} cannot change, because a sitting began on it in the last day. "
            "If that was only a trial, delete the form and declare it again."
        )
    starts.delete(connection, bank, form_id)


def _require_unused(connection: sa.Connection, bank: Bank, form_id: str) -> None:
    if queries.names_form(connection, bank, form_id):
        raise Conflict(
            f"The form {form_id!r} cannot change, but for its pretest items, because a stored "
            "record names it. Declare a new form, or exclude a faulty item by a correction."
        )


def list_forms(services: Services, bank_id: str, paging: Paging) -> Page[Form]:
    """Read a page of a bank's forms."""
    with services.reading(bank_id) as (connection, bank):
        return forms.page(connection, bank, paging)


def get_declared_form(services: Services, bank_id: str, form_id: str) -> Form:
    """Read a form as it was declared, without the figures that a version gives it."""
    with services.reading(bank_id) as (connection, bank):
        return forms.find(connection, bank, form_id)


def get_form(services: Services, bank_id: str, form_id: str, number: int | None) -> RatedForm:
    """Read a form with its figures under a version, by default the active one."""
    return _rated(services, bank_id, form_id, number)[0]


def get_form_and_table(
    services: Services, bank_id: str, form_id: str, number: int | None
) -> tuple[RatedForm, ConversionTable | None]:
    """Read a form with its figures, and its conversion table if the version can give one."""
    found, version = _rated(services, bank_id, form_id, number)
    if version is None or found.max_score is None or found.rules:
        return found, None
    return found, conversion.table(found, version, None)


def _rated(
    services: Services, bank_id: str, form_id: str, number: int | None
) -> tuple[RatedForm, Version | None]:
    """Rate a form, and also return the version with only its items, which saves much work."""
    with services.reading(bank_id) as (connection, bank):
        form = forms.find(connection, bank, form_id)
        if (number := number or bank.active_version) is None:
            return RatedForm(**dict(form)), None
        version = versions.get(connection, bank, number)
        bank_items = services.scorers.catalogue(connection, bank)
        chain = link_errors.chain(connection, bank, version)
    obstacles, named = adaptive.obstacles(version, bank_items, form_id), set(form.items)
    version.items = [item for item in version.items if item.id in named]
    version.curves = [curve for curve in version.curves if curve.item_id in named]
    found = conversion.rated(form, version)
    found.obstacles = obstacles
    if form.drawn:
        trials.add_to(found, version, bank_items)
    chain.add_errors(found.cuts, form.items)
    return found, version


def get_conversion_table(
    services: Services, bank_id: str, form_id: str | None, query: ConversionQuery
) -> ConversionTable:
    """Convert each raw score on a form to a score, under the named or the active version.

    With no form, the raw scores are those of the version's own test.
    """
    with services.reading(bank_id) as (connection, bank):
        form = None if form_id is None else forms.find(connection, bank, form_id)
        version = versions.get(connection, bank, versions.chosen(bank, query.version))
    return conversion.table(form or conversion.own_test(version), version, query.method)


def get_own_test_and_table(
    services: Services, bank_id: str, number: int | None
) -> tuple[RatedForm, ConversionTable]:
    """Read the figures and the conversion table of a version's test, which needs no form."""
    with services.reading(bank_id) as (connection, bank):
        version = versions.get(connection, bank, versions.chosen(bank, number))
    test = conversion.own_test(version)
    return conversion.rated(test, version), conversion.table(test, version, None)
