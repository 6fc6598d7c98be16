"""Versions: the list, what each one reports, and activating one."""

from fastapi import Response

from ogive.service.console import forms
from ogive.service.console.fields import Field, derived_fields
from ogive.service.console.routing import ADMIN, BANK, READER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.files.parameters import curve_files
from ogive.service.domain.overview import get_choices
from ogive.service.domain.versions import actions
from ogive.service.domain.versions.changes import Change, changes
from ogive.service.domain.versions.editions import Editions
from ogive.service.domain.versions.schemas import Activation, Version
from ogive.service.web.downloads import small_csv_reply

pages = Pages(BANK + "/versions")

NEW_SCALE = Field(
    "new_scale",
    "Start a new scale",
    help="This version is not linked to the active one, so their scores and cuts do not compare.",
)


def _version(visit: Visit) -> Version:
    return actions.get_version(visit.services, visit.bank.id, visit.version_number())


def _editions(visit: Visit) -> Editions:
    return actions.get_editions(visit.services, visit.bank.id)


def _changes_from(visit: Visit, number: int | None, version: Version) -> list[Change]:
    if number is None:
        return []
    return list(changes(actions.get_version(visit.services, visit.bank.id, number), version))


@pages("page", "", READER)
def listed(visit: Visit) -> Response:
    """List the bank's versions."""
    listing = actions.list_versions(visit.services, visit.bank.id, visit.paging())
    return visit.page("versions.html", listing=listing)


@pages("page", "/{version}", READER)
def one(visit: Visit) -> Response:
    """Show a version, with what it changed from its parent."""
    version = _version(visit)
    return visit.page(
        "version.html",
        version=version,
        is_of_earlier_edition=version.edition in _editions(visit).chain[1:],
        changes=_changes_from(visit, version.parent, version),
        form_ids=get_choices(visit.services, visit.bank.id).fixed_forms,
    )


@pages("page", "/{version}/curves.csv", READER)
def download_curves(visit: Visit) -> Response:
    """Download a version's item parameters as CSV."""
    return small_csv_reply("curves", curve_files.to_csv(_version(visit)))


@pages("form", "/{version}/activate", ADMIN)
def activate(visit: Visit) -> Response:
    """Show how a version differs from the active one, and activate it if that is confirmed."""
    services, bank, version = visit.services, visit.bank, _version(visit)
    number, active = version.version, bank.active_version
    scale = actions.get_version_summary(services, bank.id, active or number).scale
    form = forms.simple_form(
        visit, *derived_fields(Activation, NEW_SCALE) * (scale != version.scale)
    )
    if form.confirms(number, active):
        with form.checking():
            activation = form.read(Activation, form.data() | {"version": number})
            actions.activate_version(services, visit.caller, bank.id, activation)
            return visit.redirect(visit.at(done="activated", n=number))
    lead = "It will score every new sitting. No issued score changes until you rescore."
    if version.status in ("corrected", "in_force") and not version.active:
        lead += " Going back withdraws the later versions, and their scores become outdated."
    return form.page(
        title=f"Activate version {number}",
        lead=lead,
        changes=_changes_from(visit, active, version),
        button=f"Activate version {number}",
        back=visit.at("versions", number),
    )


@pages("form", "/{version}/put-in-force", ADMIN)
def put_in_force(visit: Visit) -> Response:
    """Show how a version differs from its edition's, and put it in force if that is confirmed."""
    version, form = _version(visit), forms.simple_form(visit)
    number, displaced = version.version, _editions(visit).current.get(version.edition or 0)
    if form.confirms(number, displaced):
        with form.checking():
            actions.put_version_in_force(*visit.asking, Activation(version=number))
            return visit.redirect(visit.at(done="in_force", n=number))
    return form.page(
        title=f"Put version {number} in force",
        lead=f"It takes the place of version {displaced} for that edition's sittings, whose scores "
        "become outdated until you rescore. New sittings are not affected.",
        changes=_changes_from(visit, displaced, version),
        button=f"Put version {number} in force",
        back=visit.at("versions", number),
    )
