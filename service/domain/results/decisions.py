"""What becomes of a record's result, given the score that is due. Nothing here reads or writes.

A record that is held, voided or waiting for a mark is treated as its peers are, except that its
result is withheld. So it belongs to the same edition as they do, however long it waits.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from ogive.service.domain.results.schemas import Reason, Standing
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.versions.reporting import BELOW

Withheld = Literal["voided", "held", "pending"]
WITHHELD = get_args(Withheld)
Outcome = Literal["issued", "kept", "unchanged", "other_form", "uncalibrated", Withheld]


class Result(NamedTuple):
    """What the ledger holds for a record."""

    score: Score
    edition: int
    in_place_of: dict[str, Any] | None = None  # the due score's `Standing`, if this pass is kept


class Due(NamedTuple):
    """A record's score by the version in force of an edition."""

    score: Score
    edition: int
    levels: Sequence[str]  # that version's, from the lowest


class Past(NamedTuple):
    last: Result | None = None  # whether it was issued or withheld
    edition: int | None = None  # that it belongs to; None until it is given one or is scored
    is_shown: bool = False  # it has an issued score now
    same_paper: bool = True  # `last` was for the responses, the form and the pin that it has now
    same_revision: bool = True
    voided: bool = False
    holds: frozenset[str] = frozenset()  # their reasons
    pending: bool = False


class Intent(NamedTuple):
    """What has been asked for."""

    reason: Reason  # for a first score, or one that comes back
    version: int | None = None  # moves the records to this version's edition
    rescore: bool = False
    recount: bool = False
    keep_passes: bool | None = None  # by default, only those that have been kept before
    release: frozenset[str] = frozenset()  # the holds with these reasons


class Decision(NamedTuple):
    outcome: Outcome
    result: Result | None = None  # that the record has afterwards, issued or withheld
    reason: Reason | None = None  # for an entry in the ledger; None if there is to be none
    released: frozenset[str] = frozenset()
    due: Due | None = None

    @property
    def score(self) -> Score | None:
        """The score that the record shows afterwards."""
        return None if self.outcome in WITHHELD else self.result and self.result.score


def needs_due(past: Past, intent: Intent) -> bool:
    """Whether the record is to be given its due score. If not, it keeps what it has."""
    if past.last is None:
        return intent.reason not in ("reinstated", "restored")  # it comes back as it was
    comes_back = not (past.is_shown or _withheld(past, intent) or intent.reason == "restored")
    return intent.rescore or comes_back or not past.same_paper


def decide(past: Past, intent: Intent, due: Due | None) -> Decision:
    """Decide a record's result. `due` is None if it is not needed, or no version can give it."""
    result = past.last if past.same_paper else None
    if due and result and _is_kept(result, due, intent):
        result = Result(result.score, due.edition, Standing(**due.score).model_dump())
    elif due:
        result = Result(due.score, due.edition)
    # A hold with no reason is waiting for a score, so it is released only with one.
    if released := past.holds:
        released = frozenset(reason for reason in past.holds & intent.release if reason or result)
    is_new = result is not None and not (past.same_revision and _is_same(result, past.last))

    if withheld := _withheld(past, intent):
        reason: Reason | None = withheld if past.is_shown else "withheld" if is_new else None
        return Decision(withheld, result, reason, released, due)
    if result is None:
        return Decision("uncalibrated", None, None, released)
    if past.is_shown and not is_new:
        lacks_items = due is None and needs_due(past, intent)
        return Decision("other_form" if lacks_items else "unchanged", result, None, released, due)
    outcome: Outcome = "kept" if result.in_place_of else "issued"
    return Decision(outcome, result, _reason(past, intent, result), released, due)


def _withheld(past: Past, intent: Intent) -> Withheld | None:
    if past.voided:
        return "voided"
    return "held" if past.holds - intent.release else "pending" if past.pending else None


def _reason(past: Past, intent: Intent, result: Result) -> Reason:
    if not past.is_shown or intent.reason == "restored":
        return "released" if past.holds else intent.reason
    if not past.same_paper or _is_same(result, past.last):
        return "replaced"
    return "kept" if result.in_place_of else "rescored"


def _is_same(result: Result, other: Result | None) -> bool:
    return (
        other is not None
        and result.score["version"] == other.score["version"]
        and result.score["unscored_items"] == other.score["unscored_items"]
        and result[1:] == other[1:]
    )


def _is_kept(last: Result, due: Due, intent: Intent) -> bool:
    is_asked = last.in_place_of is not None if intent.keep_passes is None else intent.keep_passes
    return is_asked and is_lower(due.levels, last.score.get("level"), due.score.get("level"))


def is_lower(levels: Sequence[str], reached: str | None, due: str | None) -> bool:
    """Whether a due level, one of `levels` or none, would take away a cut that was reached.

    A cut that is not among `levels` cannot be ranked, so it counts as the higher.
    """
    ladder = [None, *levels]
    if reached in (None, BELOW):
        return False
    return reached not in ladder or ladder.index(due) < ladder.index(reached)
