"""Retiring the items that a security check took to be exposed."""

from fastapi import Response

from ogive.service.console import forms
from ogive.service.console.fields import Field
from ogive.service.console.routing import ADMIN, BANK, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.analyses.security.actions import retire_items
from ogive.service.domain.analyses.security.schemas import SecurityCheck
from ogive.service.domain.jobs.actions import get_job, get_job_summary

pages = Pages(BANK)


@pages("form", "/jobs/{id}/retire", ADMIN)
def retire(visit: Visit) -> Response:
    """List a check's exposed items, and retire those that are left in the list."""
    job_id = get_job_summary(visit.services, visit.bank.id, visit.step("id")).id
    exposed = get_job(visit.services, visit.caller, SecurityCheck, job_id).request.exposed_items
    field = Field("items", "Items", "ids", "Take out any that you want to keep.", required=True)
    form = forms.simple_form(visit, field, initial={"items": exposed})
    if form.is_sent:
        with form.checking():
            retired = retire_items(*visit.asking, form.data()["items"])
            return visit.redirect(visit.at("jobs", job_id, done="items", n=retired))
    return form.page(
        title="Retire the exposed items",
        lead="Adaptive, drawn and newly assembled forms will not use them, and links will not use "
        "them as anchors. No score changes, and they still count on any fixed form that lists "
        "them: replace that form, or exclude them by a correction.",
        button="Retire the items",
        back=visit.at("jobs", job_id),
    )
