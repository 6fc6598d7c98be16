"""Settling a new version's reporting, from what was asked and what it inherits."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from ogive.engine.errors import listed
from ogive.engine.points import written
from ogive.service.domain.banks.catalogue import FormItems
from ogive.service.domain.versions import accuracy, minimums, scales
from ogive.service.domain.versions.counted_forms import CountedForms
from ogive.service.domain.versions.placement import Placer
from ogive.service.domain.versions.reporting import (
    BELOW,
    NewCut,
    NewReporting,
    StoredCut,
    StoredReporting,
)
from ogive.service.domain.versions.schemas import Version
from ogive.service.domain.versions.shown_reporting import Restatement
from ogive.service.kit.errors import Invalid

_USUAL_LEVELS = ("pass", "merit", "distinction")


def settle(
    version: Version,
    asked: NewReporting | None,
    parent: Version | None,
    forms: Mapping[str, FormItems],
) -> StoredReporting | None:
    """Work out a version's method, scale and cuts, and refuse any that could mislead."""
    if asked is None and not (parent and parent.reporting):
        return None
    inherited = StoredReporting(method_is_settled=False)
    if parent and parent.reporting:
        inherited = StoredReporting.model_validate(parent.reporting, from_attributes=True)
    restated = Restatement(asked or NewReporting(), inherited, parent)
    asked = restated.asked
    stated: Sequence[NewCut | StoredCut] = inherited.cuts if asked.cuts is None else asked.cuts
    wanted = [_unless_kept(cut, at, inherited) for at, cut in enumerate(stated)]
    # A shrunken score would move a raw cut's standard on a form of another length.
    has_raw_cut = any(cut.is_raw for cut in asked.cuts or ())
    by_default = "tcc" if has_raw_cut and not inherited.method_is_settled else inherited.method
    reporting = StoredReporting(
        min_items=asked.min_items or inherited.min_items,
        method=asked.method or by_default,
        method_is_settled=bool(asked.method or wanted or inherited.method_is_settled),
        pins=asked.scale.pin if asked.scale else _pins_that_hold(inherited, wanted),
    )
    reporting.shrinks_adaptive = (
        inherited.shrinks_adaptive
        if reporting.method == inherited.method
        else reporting.method not in ("tcc", "wle")
    )
    _check_length(version, reporting, bool(wanted), bool(forms))
    if parent and wanted and reporting.min_items and asked.min_items is None:
        _check_nothing_retired(version, parent)

    # A pinned cut is placed on θ first, and the scale is then drawn through it.
    counted = CountedForms(version, forms, reporting.min_items)
    on_theta = Placer(counted, reporting, parent)
    pinned = [on_theta.place(c, at) for at, c in enumerate(wanted) if c.label in reporting.pins]
    if asked.scale:
        reporting.scale = scales.through(asked.scale, pinned)
    elif inherited.scale and pinned and (asked.cuts or any(cut.raw_rule for cut in pinned)):
        reporting.scale = scales.through_again(inherited.scale, reporting.pins, pinned)
    else:
        reporting.scale = inherited.scale
    placer = Placer(counted, reporting, parent, reporting.pins, not asked.scale)
    placed = [placer.place(cut, at) for at, cut in enumerate(wanted)]
    for cut, own in zip(
        placed, minimums.settle(stated, inherited.cuts, counted, parent), strict=True
    ):
        cut.minimums = own
    reporting.cuts = _in_order(placed, are_inherited=asked.cuts is None)
    restated.check(reporting)
    if reporting.cuts:
        accuracy.rate(reporting, counted)
    return reporting


def _unless_kept(
    cut: NewCut | StoredCut, position: int, inherited: StoredReporting
) -> NewCut | StoredCut:
    """Return the cut, or the inherited one that it asks to keep."""
    if isinstance(cut, StoredCut) or not cut.keep:
        return cut
    if (kept := next((each for each in inherited.cuts if each.label == cut.label), None)) is None:
        message = f"The version inherits no cut {cut.label!r} to keep. Give its score."
        raise Invalid.at(f"reporting.cuts[{position}].keep", "unknown_cut", message)
    return kept


def _pins_that_hold(
    inherited: StoredReporting, cuts: Sequence[NewCut | StoredCut]
) -> dict[str, float]:
    """Keep the inherited pins, unless a pinned cut is dropped or is now given as a scale score."""
    free = {cut.label for cut in cuts if isinstance(cut, StoredCut) or cut.scale_score is None}
    return inherited.pins if free.issuperset(inherited.pins) else {}


def _in_order(cuts: list[StoredCut], are_inherited: bool) -> list[StoredCut]:
    """Return the cuts from the lowest up, and refuse any that is not where its level belongs.

    The list's own order says which level is the higher, so a mistyped score cannot swap two.
    """
    if len({BELOW, *(cut.label for cut in cuts)}) <= len(cuts):
        message = (
            f"Each cut needs a label of its own. The label {BELOW!r} is reserved for scores that "
            "reach no cut."
        )
        raise Invalid.at("reporting.cuts", "duplicate_label", message)
    if len({cut.theta for cut in cuts}) < len(cuts):
        message = "Two cuts fall on the same score. Move one, or give the scale more decimals."
        raise Invalid.at("reporting.cuts", "duplicate_cut", message)
    meant = cuts if are_inherited else _as_meant(cuts)
    for lower, higher in pairwise(meant):
        if higher.theta < lower.theta:
            cure = (
                "This version would swap them, so state the cuts again."
                if are_inherited
                else "Check both scores, and list the cuts from the lowest to the highest."
            )
            message = f"The cut {_shown(higher)} falls below {_shown(lower)}. {cure}"
            raise Invalid.at(f"reporting.cuts[{cuts.index(higher)}]", "cuts_out_of_order", message)
    return meant


def _as_meant(cuts: list[StoredCut]) -> list[StoredCut]:
    """Put stated cuts in the order of their levels. That is the listed one, with two exceptions.

    The usual names have an order of their own. And no one slip makes three cuts fall all the way.
    """
    if all(cut.label.casefold() in _USUAL_LEVELS for cut in cuts):
        return sorted(cuts, key=lambda cut: _USUAL_LEVELS.index(cut.label.casefold()))
    falls = len(cuts) > 2 and all(one.theta > other.theta for one, other in pairwise(cuts))
    return cuts[::-1] if falls else cuts


def _shown(cut: StoredCut) -> str:
    score = f"θ = {cut.theta:.3f}" if cut.scale_score is None else f"{cut.scale_score:g}"
    raw_score = f"a raw score of {written(cut.raw_score)}, or " if cut.raw_score else ""
    return f"{cut.label!r} ({raw_score}{score})"


def _check_length(
    version: Version, reporting: StoredReporting, has_cuts: bool, has_forms: bool
) -> None:
    if has_cuts and reporting.min_items is None and not has_forms:
        message = (
            "A version with cuts must be able to tell a complete record, or a few right answers "
            "alone could pass. Declare the bank's forms, or give the test's length as min_items."
        )
        raise Invalid.at("reporting.min_items", "missing", message)
    available = len(version.counted_items()) + len(version.excluded_items)
    if (reporting.min_items or 0) > available:
        message = (
            f"The version counts only {available} items, so no record could reach a min_items of "
            f"{reporting.min_items}. Lower min_items."
        )
        raise Invalid.at("reporting.min_items", "too_few_items", message)
    if has_cuts and reporting.method == "ml":
        message = (
            "The method ml gives a perfect record no score, so it could not pass. Use wle instead."
        )
        raise Invalid.at("reporting.method", "method_without_level", message)


def _check_nothing_retired(version: Version, parent: Version) -> None:
    withdrawn = {item.id for item in version.items if item.status != "scored"}
    if lost := sorted(withdrawn.intersection(parent.counted_items())):
        message = (
            f"These items no longer count: {listed(lost)}. A record that has one of them and "
            "names no form could fall short of the inherited min_items. State min_items again, "
            "or first exclude the items by a correction."
        )
        raise Invalid.at("reporting.min_items", "missing", message)
