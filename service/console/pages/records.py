"""One record: its score, history and responses, and what can be done to it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fastapi import Response

from ogive.service.console import forms, passes, words
from ogive.service.console.fields import Field, derived_fields
from ogive.service.console.forms import Form
from ogive.service.console.routing import ADMIN, BANK, REPORTER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.analyses.actions import get_pace
from ogive.service.domain.candidates import get_candidate, get_hold_reasons
from ogive.service.domain.personal_data.actions import delete_record
from ogive.service.domain.records.actions import get_record
from ogive.service.domain.reports.actions import create_report_link, withdraw_report_links
from ogive.service.domain.reports.schemas import DAY, NewReportLink
from ogive.service.domain.results import actions
from ogive.service.domain.results.candidates import Candidate
from ogive.service.domain.results.schemas import LevelChange, NewHold, Note, Release, Return
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.versions.actions import get_version_summary
from ogive.service.kit.errors import Conflict
from ogive.service.web import addresses

pages = Pages(BANK + "/records/{id}")

Outcome = tuple[Score | None, LevelChange | None]

NOTE = Field("note", "Reason", help="It is kept in the record's history.")
HOLD_REASON = Field(
    "reason",
    "Held for",
    help="A word such as proctor. With one, the record stays out of calibrations and reports, and "
    "releasing a beta exam does not release it.",
)
LIFETIMES = {str(days * DAY): words.count(days, "day") for days in (1, 7, 30, 90, 365)}
LIFETIME = Field("expires_in", "It works for", choices=LIFETIMES)


def _candidate(visit: Visit) -> Candidate:
    return get_candidate(*visit.asking, visit.step("id"))


def _back(visit: Visit, done: str = "") -> str:
    return visit.at("records", visit.step("id"), done=done)


def _ask(form: Form, candidate: Candidate, verb: str, lead: str, **more: Any) -> Response:
    """Show the page on which a change to the record is confirmed."""
    title, button = f"{verb} record {candidate.record_id}", f"{verb} the record"
    more |= {"affected": [candidate], "back": _back(form.visit)}
    return form.page(title=title, lead=lead, button=button, **more)


@pages("page", "", REPORTER)
def record(visit: Visit) -> Response:
    """Show a record's score and its history and, to staff, its responses."""
    candidate, which = _candidate(visit), (visit.bank.id, visit.step("id"))
    score: Any = candidate.score
    stored = get_record(visit.services, *which, None) if visit.caller.may("read") else None
    if score and not candidate.is_replaced:
        with suppress(Conflict):  # the items have changed, so the score cannot be taken apart
            score = actions.get_current_score(
                *visit.asking, visit.step("id"), ["domains", "items"]
            ).score
    return visit.page(
        "record.html",
        candidate=candidate,
        score=score,
        version=score and get_version_summary(visit.services, visit.bank.id, score["version"]),
        marked={each["item_id"]: each for each in (score or {}).get("items", ())},
        history=actions.list_record_scores(*visit.asking, visit.step("id"), ())[::-1],
        record=stored,
        pace=stored and get_pace(visit.services, *which),
        holds=_holds(visit) if stored else {},
    )


def _holds(visit: Visit) -> dict[str, str]:
    """Word each of the record's holds, with the address at which it alone is released."""
    (own,) = Field("record_ids", kind="ids").written([visit.step("id")])
    return {
        f"for the reason “{reason}”" if reason else "with no reason": visit.at(
            "change-records", action="release", hold_reason=reason, record_ids=own
        )
        for reason in get_hold_reasons(visit.services, visit.bank.id, visit.step("id"))
    }


@pages("form", "/void", ADMIN)
def void(visit: Visit) -> Response:
    """Ask for a reason and confirmation, and then void the record."""
    form, candidate = forms.simple_form(visit, *derived_fields(Note, NOTE)), _candidate(visit)
    if form.confirms(candidate):
        with form.checking():
            actions.void_record(*visit.asking, candidate.record_id, form.read(Note).note)
            return visit.redirect(_back(visit, "voided"))
    return _ask(
        form,
        candidate,
        "Void",
        "Its score is withdrawn, and it is left out of reports and calibrations. The record "
        "is kept, and you can reinstate it.",
        is_grave=True,
    )


@pages("form", "/hold", ADMIN)
def hold(visit: Visit) -> Response:
    """Ask for a reason and confirmation, and then hold the record."""
    form = forms.simple_form(visit, *derived_fields(NewHold, HOLD_REASON, NOTE))
    candidate = _candidate(visit)
    if form.confirms(candidate):
        with form.checking():
            actions.hold_record(*visit.asking, candidate.record_id, form.read(NewHold))
            return visit.redirect(_back(visit, "held"))
    return _ask(
        form,
        candidate,
        "Hold",
        "Its score is withdrawn from the feed, the downloads and the links to its report, "
        "until you release it.",
    )


@pages("form", "/release", ADMIN)
def release(visit: Visit) -> Response:
    """Show the score that a release would issue, and release the record if that is confirmed."""

    def act(how: Return, dry_run: bool) -> Outcome:
        receipt, change = actions.release_record(
            *visit.asking, visit.step("id"), Release(**dict(how)), dry_run
        )
        return receipt.score, change

    if not (holds := " and ".join(_holds(visit))):
        return _give_score(visit, act, "Score", "saved")
    about = f"The record is held {holds}, and no hold will be left. "
    return _give_score(visit, act, "Release", "released", about)


@pages("form", "/reinstate", ADMIN)
def reinstate(visit: Visit) -> Response:
    """Show any score that reinstating would issue, and reinstate the record if confirmed."""

    def act(how: Return, dry_run: bool) -> Outcome:
        return actions.reinstate_record(*visit.asking, visit.step("id"), how, dry_run)[1:]

    return _give_score(visit, act, "Reinstate", "reinstated")


def _give_score(
    visit: Visit, act: Callable[[Return, bool], Outcome], verb: str, done: str, about: str = ""
) -> Response:
    """Show what a dry run of `act` gives the record, and do it once that is confirmed."""
    form, candidate = forms.simple_form(visit, *derived_fields(Note, NOTE)), _candidate(visit)
    score, change = act(Return(), True)
    if form.confirms(candidate, score, about):
        with form.checking():
            act(
                form.read(Return, form.data() | {"keep_passes": passes.are_kept(visit) or None}),
                False,
            )
            return visit.redirect(_back(visit, done))
    lead = "This issues no score to the record."
    if score:
        lead = (
            f"This issues the score {words.score(score)}, by version {score['version']}. "
            f"Result: {words.level(score.get('level'))}."
        )
    return _ask(
        form,
        candidate,
        verb,
        about + lead,
        level_changes=[change] if change else [],
        lost=passes.lost(visit, [change]),
    )


@pages("form", "/erase", ADMIN)
def erase(visit: Visit) -> Response:
    """Delete the record and its scores, once the reader has typed its id."""
    candidate = _candidate(visit)
    form = forms.to_confirm_by_typing(visit, "the record's id", candidate.record_id)
    if form.confirms(candidate):
        with form.checking():
            forms.require_typed(form, candidate.record_id)
            delete_record(*visit.asking, candidate.record_id)
            return visit.redirect(visit.at("candidates", done="erased", n=1))
    return _ask(
        form,
        candidate,
        "Erase",
        "This removes the record, its responses and all its scores. Links to its report stop "
        "working. It cannot be undone.",
        is_grave=True,
    )


@pages("form", "/link", REPORTER)
def link(visit: Visit) -> Response:
    """Make a link to the record's score report, and show it."""
    form = forms.simple_form(visit, *derived_fields(NewReportLink, LIFETIME))
    candidate = _candidate(visit)
    if form.is_sent:
        with form.checking():
            token, expires_at = create_report_link(
                *visit.asking, candidate.record_id, form.read(NewReportLink)
            )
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
    """Ask for confirmation, and then withdraw every link to the record's report."""
    form, candidate = forms.simple_form(visit), _candidate(visit)
    if form.is_sent:
        withdraw_report_links(*visit.asking, candidate.record_id)
        return visit.redirect(_back(visit, "withdrawn"))
    return form.page(
        title="Withdraw the links to this report",
        lead="Every link that has been made to it stops working. You can make a new one.",
        affected=[candidate],
        button="Withdraw the links",
        back=_back(visit),
    )
