"""A bank's front page: whether every result is what it should be, and what else needs attention."""

from typing import NamedTuple

from fastapi import Response

from ogive.service.console import charts, concerns
from ogive.service.console.routing import BANK, REPORTER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.overview import Overview, Upkeep, get_overview

pages = Pages(BANK)


class SetupTask(NamedTuple):
    label: str
    text: str
    address: str
    is_done: bool


@pages("page", "", REPORTER)
def overview(visit: Visit) -> Response:
    """Show a bank's scores and, to staff, what needs attention and the steps to a first score."""
    state = get_overview(*visit.asking)
    issued, upkeep = state.issued, state.upkeep
    scale_of = issued.scale_of if issued.scores else None
    return visit.page(
        "overview.html",
        state=state,
        plot=charts.distribution(issued.scores, scale_of) if scale_of else None,
        of_results=list(concerns.of_results(visit, state, upkeep)) if upkeep else [],
        doubts=list(concerns.doubts(visit, upkeep)) if upkeep else [],
        of_work=list(concerns.of_work(visit, upkeep)) if upkeep else [],
        steps=_steps(visit, state, upkeep) if upkeep and not issued.scored else [],
    )


def _steps(visit: Visit, state: Overview, upkeep: Upkeep) -> list[SetupTask]:
    """The way from an empty bank to its first scores."""
    bank, at, has_version = visit.bank, visit.at, bool(state.active or upkeep.draft)
    publish = at("jobs", upkeep.unpublished, "publish") if upkeep.unpublished else at("versions")
    return [
        SetupTask(
            "Upload items",
            "Their keys, domains and pretest status. Skip this if responses are all that you have.",
            at("upload", "items"),
            bool(bank.item_count),
        ),
        SetupTask(
            "Upload responses",
            "A spreadsheet or a text file. You see how it was read before it is stored.",
            at("upload", "records"),
            bool(bank.record_count),
        ),
        SetupTask(
            "Calibrate",
            "Fit a model to the responses, and review the items that it flags.",
            at("start", "calibration"),
            bool(upkeep.unpublished or has_version),
        ),
        SetupTask(
            "Set a cut and publish",
            "See how many would pass, and then make the version that scores.",
            publish,
            bool(state.active),
        ),
        SetupTask(
            "Issue scores", "Preview the run, and confirm it.", at("start", "scoring"), False
        ),
    ]
