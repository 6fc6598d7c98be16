"""One record: its score, history and responses, and what can be done to it."""

from contextlib import suppress
from typing import Any, Literal

from fastapi import Response

from ogive.service.console import forms, words
from ogive.service.console.fields import Field
from ogive.service.console.routing import ADMIN, BANK, REPORTER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.overviews.actions import get_candidate
from ogive.service.domain.overviews.candidates import Candidate
from ogive.service.domain.previews.actions import preview_score
from ogive.service.domain.records.actions import get_record
from ogive.service.domain.reports.actions import create_report_link, withdraw_report_links
from ogive.service.domain.reports.schemas import DAY, NewReportLink
from ogive.service.domain.scores import actions
from ogive.service.domain.scores.schemas import Note
from ogive.service.domain.versions.actions import get_version_summary
from ogive.service.kit.errors import Conflict
from ogive.service.web import addresses

pages = Pages(BANK + "/records/{id}")

NOTE = Field("note", "Reason", help="It is kept in the record's history.")
LIFETIMES = {str(days * DAY): words.count(days, "day") for days in (1, 7, 30, 90, 365)}
LIFETIME = Field("expires_in", "It works for", "select", choices=LIFETIMES, default=7 * DAY)


def _candidate(visit: Visit) -> Candidate:
    return get_candidate(visit.services, visit.caller, visit.bank.id, visit.step("id"))


def _back(visit: Visit, done: str = "") -> str:
    return visit.at("records", visit.step("id"), done=done)


@pages("page", "", REPORTER)
def record(visit: Visit) -> Response:
    candidate, which = _candidate(visit), (visit.services, visit.bank.id, visit.step("id"))
    score: Any = candidate.score
    stored = get_record(*which, None) if visit.caller.may("read") else None
    if score and not candidate.is_replaced:
        with suppress(Conflict):  # the items have changed, so the score cannot be taken apart
            score = actions.get_current_score(*which, ["domains", "items"]).score
    return visit.page(
        "record.html",
        candidate=candidate,
        score=score,
        version=score and get_version_summary(visit.services, visit.bank.id, score["version"]),
        marked={each["item_id"]: each for each in (score or {}).get("items", ())},
        history=actions.list_record_scores(*which, ())[::-1],
        record=stored,
    )


@pages("form", "/void", ADMIN)
def void(visit: Visit) -> Response:
    form, candidate = forms.of_fields(visit, NOTE), _candidate(visit)
    if form.confirms(candidate):
        with form.checking():
            asking = visit.services, visit.caller, visit.bank.id, candidate.record_id
            actions.set_voided(*asking, True, form.read(Note).note)
            return visit.redirect(_back(visit, "voided"))
    return form.page(
        title=f"Void record {candidate.record_id}",
        lead="Its score is withdrawn, and it is left out of reports and calibrations. The record "
        "is kept, and you can reinstate it.",
        affected=[candidate],
        button="Void the record",
        is_grave=True,
        back=_back(visit),
    )


@pages("form", "/release", ADMIN)
def release(visit: Visit) -> Response:
    return _give_score(visit, "released", "Release")


@pages("form", "/reinstate", ADMIN)
def reinstate(visit: Visit) -> Response:
    return _give_score(visit, "reinstated", "Reinstate")


def _give_score(visit: Visit, kind: Literal["released", "reinstated"], verb: str) -> Response:
    form, candidate = forms.of_fields(visit, NOTE), _candidate(visit)
    score = preview_score(visit.services, visit.bank.id, candidate.record_id, kind).score
    if form.confirms(candidate, score):
        with form.checking():
            asking = visit.services, visit.caller, visit.bank.id, candidate.record_id
            if kind == "released":
                actions.release_record(*asking, form.read(Note).note)
            else:
                actions.set_voided(*asking, False, form.read(Note).note)
            return visit.redirect(_back(visit, kind))
    lead = "This issues no score to the record."
    if score:
        lead = (
            f"This issues the score {words.score(score)}, by version {score['version']}. "
            f"Result: {words.level(score.get('level'))}."
        )
    return form.page(
        title=f"{verb} record {candidate.record_id}",
        lead=lead,
        affected=[candidate],
        button=f"{verb} the record",
        back=_back(visit),
    )


@pages("form", "/erase", ADMIN)
def erase(visit: Visit) -> Response:
    candidate = _candidate(visit)
    form = forms.to_confirm_by_typing(visit, "the record's id", candidate.record_id)
    if form.confirms(candidate):
        with form.checking():
            forms.require_typed(form, candidate.record_id)
            actions.delete_record(visit.services, visit.caller, visit.bank.id, candidate.record_id)
            return visit.redirect(visit.at("candidates", done="erased", n=1))
    return form.page(
        title=f"Erase record {candidate.record_id}",
        lead="This removes the record, its responses and all its scores. Links to its report stop "
        "working. It cannot be undone.",
        affected=[candidate],
        button="Erase the record",
        is_grave=True,
        back=_back(visit),
    )


@pages("form", "/link", REPORTER)
def link(visit: Visit) -> Response:
    form, candidate = forms.of_fields(visit, LIFETIME), _candidate(visit)
    if form.is_sent:
        with form.checking():
            asking = visit.services, visit.caller, visit.bank.id, candidate.record_id
            token, expires_at = create_report_link(*asking, form.read(NewReportLink))
            return visit.page(
                "secret.html",
                title="The link to the report",
                label=f"Link for record {candidate.record_id}",
                secret=addresses.report_link(visit.request, token),
                advice=f"Send it to the candidate. It works until {words.moment(expires_at)}.",
                back=_back(visit),
            )
    return form.page(
        title="Make a link to the report",
        lead="Whoever has the link can open this one report with no key, until it expires. It "
        "always shows the score that is in force.",
        affected=[candidate],
        button="Make the link",
        back=_back(visit),
    )


@pages("form", "/withdraw-links", ADMIN)
def withdraw_links(visit: Visit) -> Response:
    form, candidate = forms.of_fields(visit), _candidate(visit)
    if form.is_sent:
        withdraw_report_links(visit.services, visit.caller, visit.bank.id, candidate.record_id)
        return visit.redirect(_back(visit, "withdrawn"))
    return form.page(
        title="Withdraw the links to this report",
        lead="Every link that has been made to it stops working. You can make a new one.",
        affected=[candidate],
        button="Withdraw the links",
        back=_back(visit),
    )
