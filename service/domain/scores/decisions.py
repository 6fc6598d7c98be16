"""Whether a record is scored, kept or skipped, and why. Nothing here reads or writes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from ogive.service.domain.scores.schemas import Reason
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.versions.reporting import BELOW

Outcome = Literal[
    "issued",
    "kept",
    "unchanged",
    "pinned",
    "other_form",
    "voided",
    "held",
    "uncalibrated",
    "unscored",
]


class Past(NamedTuple):
    """What is known of a record. A score of no items is no score, and appears nowhere here."""

    voided: bool = False
    held: bool = False
    pin: int | None = None
    last: Score | None = None  # the latest that it was issued, even if that was since voided
    same_paper: bool = True  # `last` was for the responses, the form and the pin that it has now
    same_pin: bool = True
    is_current: bool = False  # `last` is in force, and for this revision
    first: Score | None = None  # of this revision


class Occasion(NamedTuple):
    kind: Literal["submitted", "scoring_run", "reinstated", "released"]
    version: int | None  # the active one, or the run's
    corrected: Collection[int] = ()  # that version, and those that it corrects
    levels: Sequence[str] = ()  # that version's, from the lowest
    rescore: bool = False
    recount: bool = False
    keep_passes: bool = False
    release: bool = False


class Decision(NamedTuple):
    outcome: Outcome
    score: Score | None = None  # that the record has afterwards
    reason: Reason | None = None  # for an entry in the ledger; None if there is to be none
    refused: Score | None = None  # that `keep_passes` set aside


class Needs(NamedTuple):
    """The record must be scored by this version before anything can be decided."""

    version: int


def decide(past: Past, occasion: Occasion, fresh: Mapping[int, Score]) -> Decision | Needs:
    """`fresh` holds, by version, the scores that earlier calls asked for."""
    if past.voided:
        return Decision("voided")
    if occasion.kind == "submitted" and past.first:
        return Decision("unchanged", past.first)  # a retry
    if past.held and not occasion.release:
        return Decision("held")
    # A pin holds, except against a rescore with a correction of the pinned version.
    follows = occasion.rescore and past.pin in (None, *occasion.corrected)
    if past.last and past.same_paper:
        return _with_a_score(past, past.last, occasion, follows, fresh)
    return _with_no_score(past, occasion, follows, fresh)


def _with_a_score(
    past: Past, standing: Score, occasion: Occasion, follows: bool, fresh: Mapping[int, Score]
) -> Decision | Needs:
    """Mending an attribute changes no score, but the ledger must tell of the new revision."""
    again = None if past.is_current else _reason(past, occasion)
    outcome: Outcome = "issued" if again else "unchanged"
    target = occasion.version
    if occasion.rescore and not follows:
        outcome = "pinned"
    elif follows and target and (standing["version"] != target or occasion.recount):
        if (score := fresh.get(target)) is None:
            return Needs(target)
        if _lacks_its_form(standing, score):
            outcome = "other_form"
        elif occasion.keep_passes and _is_lower(occasion.levels, standing, score):
            return Decision("kept", standing, again, refused=score)
        elif (target, score["unscored_items"]) != (standing["version"], standing["unscored_items"]):
            return Decision("issued", score, "rescored")
    return Decision(outcome, standing, again)


def _with_no_score(
    past: Past, occasion: Occasion, follows: bool, fresh: Mapping[int, Score]
) -> Decision | Needs:
    if occasion.kind == "reinstated" and not past.last:
        return Decision("unscored")  # it comes back as it was
    # A mended response is judged by the cut that the sitting had.
    own = past.last["version"] if past.last and past.same_pin else past.pin
    versions = [occasion.version if follows else own or occasion.version]
    if occasion.kind in ("scoring_run", "released"):
        versions.append(occasion.version)  # a pin is no use to a sitting that it cannot score
    for version in filter(None, versions):
        if (score := fresh.get(version)) is None:
            return Needs(version)
        if score["items_scored"] and "uncalibrated_items" not in score["flags"]:
            return Decision("issued", score, _reason(past, occasion))
    return Decision("uncalibrated" if fresh else "unscored")


def _reason(past: Past, occasion: Occasion) -> Reason:
    if occasion.kind == "reinstated":
        return "reinstated"
    return "replaced" if past.last else "released" if past.held else occasion.kind


def _lacks_its_form(before: Score, after: Score) -> bool:
    lacks = {"incomplete", "no_scored_items", "uncalibrated_items", "no_form"}
    gained = lacks.intersection(after["flags"]) - set(before["flags"])
    excluded = after.get("excluded_items", ())
    lost = set(after["unscored_items"]).difference(before["unscored_items"], excluded)
    return bool(gained and lost)


def _is_lower(levels: Sequence[str], before: Score, after: Score) -> bool:
    """A cut that the new version lacks cannot be ranked, so it counts as the higher."""
    ladder = [None, *levels]
    if before.get("level") in (None, BELOW):
        return False
    held, earned = before["level"], after.get("level")
    return held not in ladder or ladder.index(earned) < ladder.index(held)
