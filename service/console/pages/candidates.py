"""Finding candidates, downloading their scores, and erasing one."""

from fastapi import Response

from ogive.service.console import forms, result_sheet
from ogive.service.console.routing import ADMIN, BANK, READER, REPORTER, Pages
from ogive.service.console.visits import Visit
from ogive.service.console.words import count
from ogive.service.domain import workloads
from ogive.service.domain.candidates import find_candidates, list_sittings
from ogive.service.domain.personal_data.actions import erase_examinee
from ogive.service.domain.results.candidates import Narrowing
from ogive.service.domain.results.feed import FeedQuery
from ogive.service.kit.database import now
from ogive.service.kit.errors import NotFound
from ogive.service.web import exports
from ogive.service.web.downloads import spooled_reply

pages = Pages(BANK)

STATES = {
    "": "All records",
    "passed": "Reached a cut",
    "below": "Below the cut",
    "no_result": "Scored, with no result",
    "voided": "Voided",
}
UNSCORED = {"waiting": "Waiting for a score", "pending": "Waiting for marks", "held": "Held"}
UPKEEP = {"outdated": "Outdated", "kept": "Kept passes"}


@pages("page", "/candidates", REPORTER)
def candidates(visit: Visit) -> Response:
    """Search the bank's records by text and state. Only staff are offered the unscored states."""
    among = _narrowing(visit)
    listing = find_candidates(*visit.asking, visit.paging(), among)
    return visit.page("candidates.html", listing=listing, states=_states(visit), among=among)


def _states(visit: Visit) -> dict[str, str]:
    return STATES | UNSCORED | UPKEEP if visit.caller.may("read") else STATES


def _narrowing(visit: Visit) -> Narrowing:
    """Read the query's filters. One that belongs to a state is dropped when the state changes."""
    state = visit.asked("state") if visit.asked("state") in _states(visit) else ""
    reason = "" if visit.asked("no_reason") else visit.asked("hold_reason") or None
    return Narrowing(
        state,
        visit.asked("form_id"),
        visit.whole_number("version"),
        visit.asked("flag") if state == "no_result" else "",
        reason if state == "held" else None,
    )


@pages("page", "/results.csv", REPORTER)
async def download_results(visit: Visit) -> Response:
    """Download the results of those whom a search finds, or of all, as a sheet to hand on."""
    size = await workloads.EACH_RECORD.size(visit.services, visit.bank.id)
    asked = visit.caller, visit.bank.id, visit.paging(), _narrowing(visit)
    reply = await spooled_reply(visit.services, "text/csv", size, result_sheet.export, *asked)
    reply.headers["Content-Disposition"] = f'attachment; filename="results-{now():%Y-%m-%d}.csv"'
    return reply


@pages("page", "/scores.csv", REPORTER)
async def download_scores(visit: Visit) -> Response:
    """Download the feed of scores from its start, as CSV with every column that the API gives."""
    return await exports.scores(*visit.asking, FeedQuery())


@pages("page", "/records.csv", READER)
async def download_records(visit: Visit) -> Response:
    """Download the records that are not voided, as CSV."""
    return await exports.records(visit.services, visit.bank.id)


@pages("page", "/examinees/{id}", REPORTER)
def examinee(visit: Visit) -> Response:
    """List one candidate's sittings."""
    whose = visit.step("id")
    listing = list_sittings(*visit.asking, whose, visit.paging())
    if not listing.total:
        raise NotFound(f"The bank has no candidate {whose!r}.")
    return visit.page("examinee.html", examinee_id=whose, listing=listing)


@pages("page", "/examinees/{id}/data.json", READER)
async def download_examinee(visit: Visit) -> Response:
    """Download all that the bank holds on a candidate, as JSON."""
    reply = await exports.examinee(*visit.asking, visit.step("id"))
    reply.headers["Content-Disposition"] = 'attachment; filename="personal-data.json"'
    return reply


@pages("form", "/examinees/{id}/erase", ADMIN)
def erase(visit: Visit) -> Response:
    """Show what erasing a candidate would remove, and do it once their id has been typed."""
    whose = visit.step("id")
    asking = *visit.asking, whose
    form = forms.to_confirm_by_typing(visit, "the candidate's id", whose)
    listing = list_sittings(*asking, visit.paging())
    foreseen = erase_examinee(*asking, dry_run=True)
    if not (foreseen.records or foreseen.scores):
        raise NotFound(f"The bank has no candidate {whose!r}.")
    if form.confirms(foreseen, listing.items):
        with form.checking():
            forms.require_typed(form, whose)
            erased = erase_examinee(*asking, dry_run=False)
            return visit.redirect(visit.at("candidates", done="erased", n=erased.records))
    return form.page(
        title=f"Erase candidate {whose}",
        lead=f"This removes {count(foreseen.records, 'record')} and "
        f"{count(foreseen.scores, 'entry', 'entries')} in the history of scores from this bank. "
        "Links to the reports stop working. It cannot be undone.",
        affected=listing.items,
        button="Erase the candidate",
        is_grave=True,
        back=visit.at("examinees", whose),
    )
