"""The list of banks, and making, setting up and deleting one."""

from dataclasses import replace

from fastapi import Response

from ogive.service.console import forms
from ogive.service.console.fields import Field, derived_fields, one_of
from ogive.service.console.forms import Form
from ogive.service.console.routing import ADMIN, BANK, REPORTER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.banks import actions
from ogive.service.domain.banks.schemas import BankChange, NewBank
from ogive.service.domain.reports.actions import get_branding, set_branding
from ogive.service.domain.reports.schemas import MAX_LOGO_BYTES, Branding, as_data_url
from ogive.service.kit.errors import Invalid

pages = Pages()

TITLE = Field("title", "Name", help="The exam's full name. It heads each candidate's report.")
ID = Field("id", "Id", help="Short, such as nursing. It cannot be changed later.")
NAME = Field(
    "name_attribute",
    "Candidate's name",
    help="The attribute of a record that holds it. An upload can keep any column as one.",
)
SHOWN = Field(
    "reported_attributes",
    "Attributes that a report key sees",
    "checks",
    "In downloads of scores and on a record's page. Staff see them all.",
)
NOTE = Field("note", "Note", "prose", "At the foot of each report, such as how to appeal.")


@pages("page", "/", REPORTER)
def banks(visit: Visit) -> Response:
    """List the banks that the reader may use. This is the console's first page."""
    listing = actions.list_banks(visit.services, visit.caller, visit.paging())
    return visit.page("banks.html", listing=listing)


@pages("form", "/new-bank", ADMIN)
def new_bank(visit: Visit) -> Response:
    """Ask for an id and a name, and make an empty bank."""
    form = forms.simple_form(visit, *derived_fields(NewBank, ID, TITLE))
    if form.is_sent:
        with form.checking():
            new = form.read(NewBank)
            visit.caller.require_bank(new.id)
            actions.create_bank(visit.services, visit.caller, new)
            return visit.redirect(visit.url("banks", new.id, done="bank"))
    return form.page(
        title="New bank",
        lead="A bank holds one exam's items, its candidates' responses and their scores.",
        button="Make the bank",
        back=visit.url(),
    )


@pages("file", f"{BANK}/settings", ADMIN)
def settings(visit: Visit) -> Response:
    """Edit a bank's name, the attributes that report keys see, and its reports' branding."""
    services, caller, bank = visit.services, visit.caller, visit.bank
    branding = get_branding(services, bank.id)
    names = dict.fromkeys(filter(None, [*bank.attribute_names, branding.name_attribute]))
    name = replace(NAME, choices=one_of(names, "Show no name"))
    shown = replace(SHOWN, choices=one_of([*bank.attribute_names, *bank.reported_attributes]))
    form = forms.simple_form(
        visit,
        *derived_fields(BankChange, TITLE),
        *derived_fields(Branding, name),
        *derived_fields(BankChange, shown),
        *derived_fields(Branding, NOTE),
        Field("logo", "Logo", "file", "A PNG or a JPEG, of up to 256 KiB.", is_own=True),
        *[Field("no_logo", "Remove the logo", "check", is_own=True)] * bool(branding.logo),
        initial=dict(bank) | dict(branding),
    )
    if form.is_sent:
        with form.checking():
            data = form.data()
            own: dict[str, object] = {"title": None, "reported_attributes": []}
            change = form.read(BankChange, {name: data.pop(name, own[name]) for name in own})
            new = form.read(Branding, data | {"logo": _logo(form, branding.logo)})
            set_branding(services, caller, bank.id, new)
            if any(value != getattr(bank, name) for name, value in change):
                actions.update_bank(services, caller, bank.id, change)
            return visit.redirect(visit.at("settings", done="saved"))
    return form.page("settings.html", logo=branding.logo)


def _logo(form: Form, earlier: str | None) -> str | None:
    if not (upload := form.visit.posted and form.visit.posted.upload):
        return None if form.text("no_logo") else earlier
    try:
        with upload.path.open("rb") as file:
            return as_data_url(file.read(MAX_LOGO_BYTES + 1))
    except ValueError as error:
        raise Invalid.at("logo", "invalid_logo", str(error)) from None


@pages("form", f"{BANK}/delete", ADMIN)
def delete_bank(visit: Visit) -> Response:
    """Delete a bank, once the reader has typed its id."""
    bank = visit.bank
    form = forms.to_confirm_by_typing(visit, "the bank's id", bank.id)
    if form.is_sent:
        with form.checking():
            forms.require_typed(form, bank.id)
            actions.delete_bank(visit.services, visit.caller, bank.id, bank.id)
            return visit.redirect(visit.url(done="deleted"))
    return form.page(
        title="Delete this bank",
        lead=f"This deletes all that it holds: items ({bank.item_count:,}), records "
        f"({bank.record_count:,}), versions and issued scores. It cannot be undone.",
        button="Delete the bank",
        is_grave=True,
        back=visit.at("settings"),
    )
