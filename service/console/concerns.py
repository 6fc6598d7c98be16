"""What a bank's overview says is wrong or undone, each with the page that puts it right."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ogive.service.console import words
from ogive.service.console.messages import plain
from ogive.service.console.visits import Visit
from ogive.service.console.words import count
from ogive.service.domain.overview import Overview, Upkeep

MOST_OF_A_KIND = 5  # reasons for holds, or forms

# Why a score has no result, and what usually mends that.
_NO_RESULT = {
    "no_form": "no form is named. Undo the upload, and send the file again with its form.",
    "incomplete": "too few items were given. If the file or its form was wrong, undo the upload. "
    "If a sitting was abandoned, void it.",
    "too_few_items_left": "most of the items were excluded. A correction can restore some.",
    "missing_domain": "too little counts in a domain that has a minimum.",
    "uncalibrated_items": "the version lacks some of the items.",
    "no_finite_estimate": "the scoring method gives no finite score.",
    "no_scored_items": "none of the responses counts.",
}


class Link(NamedTuple):
    label: str
    address: str


class Concern(NamedTuple):
    text: str
    shown_at: Link | None = None
    cure: Link | None = None  # only for an admin
    tone: str = "warn"


def of_results(visit: Visit, state: Overview, upkeep: Upkeep) -> Iterator[Concern]:
    """Word each way in which some candidates' results are not what they should be, worst first."""
    at, counts = visit.at, upkeep.unsettled.counts
    if counts.outdated:
        text = (
            f"{count(counts.outdated, 'score is', 'scores are')} outdated, by a correction, a "
            "withdrawn version or a replaced record."
        )
        cure = Link("Preview a rescore", at("start", "scoring", rescore="on"))
        yield Concern(text, _which(visit, "outdated"), cure, "bad")
    yield from _without_result(visit, state, upkeep)
    yield from _waiting(visit, state, upkeep)
    if unmarked := upkeep.unsettled.needing_marks:
        text = f"{_records(unmarked)} waiting for marks."
        yield Concern(text, _which(visit, "pending"), Link("Upload marks", at("upload", "marks")))
    yield from _held(visit, state, upkeep)


def _records(n: int) -> str:
    return count(n, "record is", "records are")


def _which(visit: Visit, state: str, **narrowed: object) -> Link:
    return Link("See which", visit.at("candidates", state=state, **narrowed))


def _without_result(visit: Visit, state: Overview, upkeep: Upkeep) -> Iterator[Concern]:
    at, left, active = visit.at, upkeep.unsettled, state.active
    uploads = Link("Go to the uploads", at("uploads"))
    cures = {"no_form": uploads, "incomplete": uploads}
    cures["too_few_items_left"] = Link("Go to the versions", at("versions"))
    for flag, n in left.without_level.most_common():
        why = _NO_RESULT.get(flag, "of what its record's page says.")
        text = f"{count(n, 'score has', 'scores have')} no result, because {why}"
        yield Concern(text, _which(visit, "no_result", flag=flag), cures.get(flag), "bad")
    if active and not words.cuts_of(active):
        text = "The active version has no cut, so nobody passes or fails."
        yield Concern(text, cure=Link("Set a cut", at("versions", active.version, "cuts")))
    elif not left.counts.outdated:
        for number, n in left.without_cut.items():
            text = f"{count(n, 'score is', 'scores are')} by version {number}, which has no cut."
            cure = Link("Give it a cut", at("versions", number, "cuts"))
            yield Concern(text, _which(visit, "no_result", version=number), cure)


def _waiting(visit: Visit, state: Overview, upkeep: Upkeep) -> Iterator[Concern]:
    at, left = visit.at, upkeep.unsettled
    to_version = _towards_a_version(visit, state, upkeep)
    for form_id, n in Counter(left.unlinked).most_common(MOST_OF_A_KIND):
        text = f"{_records(n)} on form {form_id}, whose items the active version lacks."
        yield Concern(text, _which(visit, "waiting", form_id=form_id), to_version)
    if (more := len(left.unlinked) - MOST_OF_A_KIND) > 0:
        yield Concern(f"So are those on {count(more, 'more form')}.", _which(visit, "waiting"))
    if not left.ready:
        return
    text, cure = f"{_records(left.waiting)} waiting for a score.", to_version
    if state.active:
        text += f" Of those, {left.ready:,} can have one now." * bool(left.unlinked)
        cure = Link("Issue scores", at("start", "scoring"))
    else:
        text += " No version is active yet."
    yield Concern(text, _which(visit, "waiting"), cure)
    if left.lacked_items:
        text = (
            f"The active version lacks {left.lacked_items:,} of the bank's items. A sitting that "
            "rests on them gets no score until they are linked."
        )
        yield Concern(text, cure=to_version, tone="low")


def _towards_a_version(visit: Visit, state: Overview, upkeep: Upkeep) -> Link:
    """Choose the next step to a version that can score new items."""
    if upkeep.unpublished:
        return Link("Review the calibration", visit.at("jobs", upkeep.unpublished))
    if upkeep.draft:
        return Link(f"Review version {upkeep.draft}", visit.at("versions", upkeep.draft))
    if state.active:
        return Link("Link a new form", visit.at("start", "link"))
    return Link("Start a calibration", visit.at("start", "calibration"))


def _held(visit: Visit, state: Overview, upkeep: Upkeep) -> Iterator[Concern]:
    """A hold with a reason is for someone to look into, so it leads only to its records."""
    held = upkeep.unsettled.held
    for reason, n in list(held.items())[:MOST_OF_A_KIND]:
        if reason:
            text = f"{_records(n)} held for “{reason}”."
            yield Concern(text, _which(visit, "held", hold_reason=reason))
        else:
            release = Link("Preview a release", visit.at("start", "scoring", release="on"))
            cure = release if state.active else _towards_a_version(visit, state, upkeep)
            text = f"{_records(n)} held with no reason, as for a beta exam."
            yield Concern(text, _which(visit, "held", no_reason="on"), cure)
    if (more := len(held) - MOST_OF_A_KIND) > 0:
        yield Concern(f"Others are held for {count(more, 'more reason')}.", _which(visit, "held"))


def doubts(visit: Visit, upkeep: Upkeep) -> Iterator[Concern]:
    """Word the findings that could make even an up-to-date result wrong, such as a miskey."""
    grave = [each for each in upkeep.warnings if each.harm == "high"]
    yield from (Concern(plain(each.message), tone="bad") for each in grave if not each.item_id)
    if item_ids := list(dict.fromkeys(each.item_id for each in grave if each.item_id)):
        text = f"The calibration doubts {count(len(item_ids), 'item')}: {words.value(item_ids)}."
        yield Concern(text, Link("See why", visit.at("items", state="doubted")), tone="bad")


def of_work(visit: Visit, upkeep: Upkeep) -> Iterator[Concern]:
    """Word what else needs attention: flagged items, unfinished work and failures."""
    at = visit.at
    general = (each for each in upkeep.warnings if not each.item_id and each.harm != "high")
    yield from (Concern(plain(each.message)) for each in general)
    if flagged := {(each.item_id, each.code) for each in upkeep.warnings if each.item_id}:
        kinds = Counter(sorted(code.replace("_", " ") for _, code in flagged))
        text = (
            f"The calibration flagged {count(len({item_id for item_id, _ in flagged}), 'item')}: "
            f"{', '.join(f'{kind} ({n:,})' for kind, n in kinds.items())}."
        )
        yield Concern(text, Link("Review the items", at("items", state="flagged")))
    if upkeep.unpublished:
        text = "A calibration has finished, and is not published."
        yield Concern(text, Link("Review it", at("jobs", upkeep.unpublished)), tone="low")
    if upkeep.draft:
        text = f"Version {upkeep.draft} is a draft, and scores nothing until it is activated."
        yield Concern(text, Link("See the version", at("versions", upkeep.draft)), tone="low")
    latest = {job.kind: job for job in reversed(upkeep.jobs)}
    for job in latest.values():
        if job.status == "failed":
            text = f"{words.job_title(job.kind, job.request)} failed."
            yield Concern(text, Link("See why", at("jobs", job.id)), tone="bad")
    if failed := upkeep.failed_events:
        text = f"{count(failed, 'webhook event')} could not be delivered. The API can replay them."
        yield Concern(text, tone="bad")
