"""Versions: the list, what each one reports, and activating one."""

from typing import Any

from fastapi import Response

from ogive.service.console import correction_fields, forms
from ogive.service.console.fields import Field, derived_fields
from ogive.service.console.routing import ADMIN, BANK, READER, Pages
from ogive.service.console.visits import Visit
from ogive.service.console.words import count
from ogive.service.domain.analyses.actions import get_advice
from ogive.service.domain.files.parameters import curve_files
from ogive.service.domain.overview import get_choices
from ogive.service.domain.versions import actions, corrections
from ogive.service.domain.versions.changes import changes
from ogive.service.domain.versions.editions import Editions
from ogive.service.domain.versions.schemas import Activation, OtherEdition, Version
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


def _beside(visit: Visit, number: int | None, version: Version) -> dict[str, Any]:
    """Gather what sets a version apart from another, with what each one's cuts take."""
    asking = visit.services, visit.bank.id
    other = actions.get_version(*asking, number) if number else None
    return {
        "version": version,
        "other": other,
        "changes": list(changes(other, version)) if other else [],
        "needed": actions.get_raw_needed(*asking, version),
        "needed_before": actions.get_raw_needed(*asking, other) if other else [],
    }


@pages("page", "", READER)
def listed(visit: Visit) -> Response:
    """List the bank's versions."""
    listing = actions.list_versions(visit.services, visit.bank.id, visit.paging())
    return visit.page("versions.html", listing=listing)


@pages("page", "/{version}", READER)
def one(visit: Visit) -> Response:
    """Show a version, with what it changed, what that leaves to do, and the way to undo it."""
    version, known, asking = _version(visit), _editions(visit), (visit.services, visit.bank.id)
    number, is_in_force = version.version, version.status == "in_force"
    beside, job_id = _beside(visit, version.parent, version), None
    if version.status in ("draft", "in_force"):
        job_id = actions.get_origin(*asking, number).source.calibration_id
    shares = actions.count_scores_by_version(*asking).shares(known, number) if is_in_force else None
    return visit.page(
        "version.html",
        **beside,
        is_of_earlier_edition=version.edition in known.chain[1:],
        form_ids=get_choices(*asking).fixed_forms,
        shares=shares,
        undoing=_undoing(visit, known, version) if is_in_force else None,
        advice=get_advice(*asking, job_id) if job_id else None,
        uncorrected=_uncorrected(visit, beside["other"], version) if is_in_force else [],
    )


def _undoing(visit: Visit, known: Editions, version: Version) -> str | None:
    """Give the address at which a version is undone, unless that would undo later editions too."""
    if (earlier := known.before(version.version)) is None:
        return None
    if version.active:
        return visit.at("versions", earlier, "activate")
    is_own = known.members[earlier].edition == version.edition
    return visit.at("versions", earlier, "put-in-force") if is_own else None


def _uncorrected(
    visit: Visit, parent: Version | None, version: Version
) -> list[tuple[OtherEdition, str]]:
    """List the editions that a correction did not reach, each with its form filled in."""
    if not (parent and version.source.from_version and version.edition == parent.edition):
        return []
    made = corrections.between(parent, version)
    return [
        (
            other,
            visit.at(
                *("versions", other.version, "correct"),
                **correction_fields.as_query(made, other.item_ids),
            ),
        )
        for other in actions.get_other_editions(visit.services, visit.bank.id, version, made)
    ]


@pages("page", "/{version}/curves.csv", READER)
def download_curves(visit: Visit) -> Response:
    """Download a version's item parameters as CSV."""
    curves = actions.get_curves(visit.services, visit.bank.id, visit.version_number())
    return small_csv_reply("curves", curve_files.to_csv(curves))


@pages("form", "/{version}/activate", ADMIN)
def activate(visit: Visit) -> Response:
    """Show how a version differs from the active one, and activate it if that is confirmed."""
    services, bank, version = visit.services, visit.bank, _version(visit)
    number, active = version.version, bank.active_version
    goes_back = version.status in ("corrected", "in_force") and not version.active
    scale = actions.get_version_summary(services, bank.id, active or number).scale
    is_asked = scale != version.scale and not goes_back
    form = forms.simple_form(visit, *derived_fields(Activation, NEW_SCALE) * is_asked)
    if form.confirms(number, active):
        with form.checking():
            asked = {"version": number, "new_scale": goes_back} | form.data()
            actions.activate_version(services, visit.caller, bank.id, form.read(Activation, asked))
            return visit.redirect(visit.at(done="activated", n=number))
    title = f"{'Go back to' if goes_back else 'Activate'} version {number}"
    lead = f"Version {number} will score new sittings. No issued score changes until you rescore."
    return form.page(
        "activate.html",
        title=title,
        lead=f"{_going_back(visit, number)} {lead}" if goes_back else lead,
        button=title,
        back=visit.at("versions", number),
        **_beside(visit, active, version),
    )


def _going_back(visit: Visit, number: int) -> str:
    """Say which versions going back withdraws, and how many scores it leaves outdated."""
    now = _editions(visit)
    then = now.gone_back_to(number)
    lost = [str(n) for n in sorted(now.members) if now.status(n) != then.status(n) == "withdrawn"]
    shares = actions.count_scores_by_version(visit.services, visit.bank.id).shares(then, number)
    return (
        f"This withdraws version{'s' * (len(lost) > 1)} {', '.join(lost)}, and leaves "
        f"{count(shares.outdated, 'issued score')} outdated."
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
        "activate.html",
        title=f"Put version {number} in force",
        lead=f"It takes the place of version {displaced} for that edition's sittings, whose scores "
        "become outdated until you rescore. New sittings are not affected.",
        button=f"Put version {number} in force",
        back=visit.at("versions", number),
        **_beside(visit, displaced, version),
    )
