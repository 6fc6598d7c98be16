"""A bank's front page: where the exam stands, and what needs attention."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fastapi import Response

from ogive.service.console import charts, words
from ogive.service.console.routing import BANK, REPORTER, Pages
from ogive.service.console.visits import Visit
from ogive.service.console.words import count
from ogive.service.domain.overview import Overview, Upkeep, get_overview

pages = Pages(BANK)


class Concern(NamedTuple):
    text: str
    label: str = ""  # of the link to the way on
    address: str = ""
    needs_admin: bool = False
    tone: str = "warn"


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
        concerns=[*_of_scores(visit, state, upkeep), *_of_work(visit, upkeep)] if upkeep else [],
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


def _of_scores(visit: Visit, state: Overview, upkeep: Upkeep) -> Iterator[Concern]:
    at, left = visit.at, upkeep.outstanding
    if left.outdated:
        text = (
            f"{count(left.outdated, 'score is', 'scores are')} outdated, by a correction, a "
            "withdrawn version or a replaced record."
        )
        yield Concern(text, "Preview a rescore", at("start", "scoring", rescore="on"), True, "bad")
    if left.pending:
        text = f"{count(left.pending, 'record is', 'records are')} waiting for marks."
        yield Concern(text, "See which", at("candidates", state="pending"))
    if state.active and (ready := left.unscored - left.pending):
        text = f"{count(ready, 'record is', 'records are')} waiting for a score."
        yield Concern(text, "Issue scores", at("start", "scoring"), True)
    if left.held:
        text = f"{count(left.held, 'record is', 'records are')} held, with no score issued."
        yield Concern(text, "See the held records", at("candidates", state="held"))
    if state.active and not words.cuts_of(state.active):
        text = "The active version has no cut, so nobody passes or fails."
        yield Concern(text, "Set a cut", at("versions", state.active.version, "cuts"), True)
    elif undecided := state.issued.levels[None]:
        text = f"{count(undecided, 'score has', 'scores have')} no result, as when incomplete."
        yield Concern(text, "See those records", at("candidates", state="no_result"))


def _of_work(visit: Visit, upkeep: Upkeep) -> Iterator[Concern]:
    at = visit.at
    yield from (Concern(each.message, tone="bad") for each in upkeep.warnings if not each.item_id)
    if flagged := [each for each in upkeep.warnings if each.item_id]:
        kinds = Counter(each.code.replace("_", " ") for each in flagged)
        text = (
            f"The calibration flagged {count(len({each.item_id for each in flagged}), 'item')}: "
            f"{', '.join(f'{kind} ({n:,})' for kind, n in kinds.items())}."
        )
        tone = "bad" if any(each.harm == "high" for each in flagged) else "warn"
        yield Concern(text, "Review the items", at("items", state="flagged"), tone=tone)
    if upkeep.unpublished:
        text = "A calibration has finished, and is not published."
        yield Concern(text, "Review it", at("jobs", upkeep.unpublished), tone="low")
    if upkeep.draft:
        text = f"Version {upkeep.draft} is a draft, and scores nothing until it is activated."
        yield Concern(text, "See the version", at("versions", upkeep.draft), tone="low")
    latest = {job.kind: job for job in reversed(upkeep.jobs)}
    for job in latest.values():
        if job.status == "failed":
            text = f"{words.job_title(job.kind, job.request)} failed."
            yield Concern(text, "See why", at("jobs", job.id), tone="bad")
    if failed := upkeep.failed_events:
        text = f"{count(failed, 'webhook event')} could not be delivered. The API can replay them."
        yield Concern(text, tone="bad")
