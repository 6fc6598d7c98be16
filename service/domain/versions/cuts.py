"""Settling a new version's reporting, from what was asked and what it inherits."""

from dataclasses import replace
from itertools import pairwise
from math import inf

from ogive.engine import EngineError, Parameters
from ogive.engine.errors import listed
from ogive.engine.scoring.classification import classification, random_forms
from ogive.engine.scoring.reporting import THETA_DECIMALS, theta_at_raw_score
from ogive.service.domain.versions.reporting import (
    BELOW,
    FARTHEST_CUT,
    Cut,
    NewCut,
    NewReporting,
    Reporting,
)
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Invalid


def settle(
    version: Version, asked: NewReporting | None, parent: Version | None
) -> Reporting | None:
    inherited = parent.reporting if parent else None
    if asked is None and inherited is None:
        return None
    asked, inherited = asked or NewReporting(), inherited or Reporting()
    reporting = Reporting(
        scale=asked.scale or inherited.scale,
        min_items=asked.min_items or inherited.min_items,
        method=asked.method or inherited.method,
    )
    # An inherited cut keeps its place on θ, whatever becomes of the items or the scale's numbers.
    cuts = asked.cuts
    if cuts is None:
        cuts = [NewCut(label=cut.label, theta=cut.theta) for cut in inherited.cuts]
    counted = version.parameters().only(version.counted_items())
    _check_length(reporting, bool(cuts), len(counted.items) + len(version.excluded_items))
    if parent and cuts and asked.min_items is None:
        _check_nothing_retired(version, parent)
    placed = [
        _place(cut, f"reporting.cuts[{at}]", reporting, counted) for at, cut in enumerate(cuts)
    ]
    reporting.cuts = sorted(placed, key=lambda cut: cut.theta)
    if len(set(reporting.levels)) < len(reporting.levels):
        message = f"Each cut needs a label of its own, and {BELOW!r} is taken."
        raise Invalid.at("reporting.cuts", "duplicate_label", message)
    if any(lower.theta == upper.theta for lower, upper in pairwise(reporting.cuts)):
        raise Invalid.at("reporting.cuts", "duplicate_cut", "Two cuts fall on the same score.")
    if reporting.cuts and reporting.min_items:
        share = len(counted.items) / (len(counted.items) + len(version.excluded_items))
        length = max(1, round(reporting.min_items * share))
        rates = classification(
            counted, reporting.for_engine(), random_forms(counted, length), reporting.method
        )
        for cut, accuracy, consistency in zip(reporting.cuts, *rates, strict=True):
            cut.accuracy, cut.consistency = round(float(accuracy), 3), round(float(consistency), 3)
    return reporting


def _check_length(reporting: Reporting, has_cuts: bool, available: int) -> None:
    if has_cuts and reporting.min_items is None:
        message = (
            "Cuts need min_items, or a few right answers alone could pass. Use the form's length."
        )
        raise Invalid.at("reporting.min_items", "missing", message)
    if (reporting.min_items or 0) > available:
        message = (
            f"The version counts {available} items, so no record could have {reporting.min_items}."
        )
        raise Invalid.at("reporting.min_items", "too_few_items", message)
    if has_cuts and reporting.method == "ml":
        message = "With ml a perfect record has no score, and could not pass. Use wle."
        raise Invalid.at("reporting.method", "method_without_level", message)


def _check_nothing_retired(version: Version, parent: Version) -> None:
    withdrawn = {item.id for item in version.items if item.status != "scored"}
    if lost := sorted(withdrawn.intersection(parent.counted_items())):
        message = (
            "These items no longer count, so a whole form that has one could be incomplete and "
            f"get no level: {listed(lost)}. State min_items, or first exclude them by a correction."
        )
        raise Invalid.at("reporting.min_items", "missing", message)


def _place(cut: NewCut, path: str, reporting: Reporting, counted: Parameters) -> Cut:
    scale = reporting.for_engine().scale
    if cut.scale_score is not None:
        if reporting.scale is None or round(cut.scale_score, scale.decimals) != cut.scale_score:
            message = "A cut's scale_score needs a scale, and must be a score that it can give."
            raise Invalid.at(f"{path}.scale_score", "cut_off_the_scale", message)
        theta = scale.theta(cut.scale_score)
    else:
        theta = _from_raw_score(cut, path, reporting, counted) if cut.theta is None else cut.theta
    score = replace(scale, min=-inf, max=inf).score(theta)
    if not scale.min < score <= scale.max:
        message = (
            f"The cut {cut.label!r} falls at {score:g}. It must lie above the scale's min, and "
            "not above its max."
        )
        raise Invalid.at(path, "cut_off_the_scale", message)
    theta = round(scale.theta(score), THETA_DECIMALS + 4)
    if abs(theta) > FARTHEST_CUT:
        message = (
            f"The cut {cut.label!r} stands for θ = {theta:g}, which is beyond ±{FARTHEST_CUT}. "
            "Check it against the scale's slope and intercept."
        )
        raise Invalid.at(path, "cut_off_the_scale", message)
    return Cut(
        label=cut.label,
        scale_score=score if reporting.scale else None,
        theta=theta,
        accuracy=0,
        consistency=0,
    )


def _from_raw_score(cut: NewCut, path: str, reporting: Reporting, counted: Parameters) -> float:
    assert cut.raw_score is not None
    form = counted if cut.items is None else counted.only(cut.items)
    if cut.items is None and len(counted.items) > (reporting.min_items or 0):
        message = (
            f"The version counts {len(counted.items)} items and a record needs only "
            f"{reporting.min_items}, so list the items that raw_score is out of."
        )
        raise Invalid.at(f"{path}.items", "ambiguous_raw_score", message)
    if strangers := set(cut.items or ()) - {item.id for item in form.items}:
        message = f"The version does not count {min(strangers)!r}."
        raise Invalid.at(f"{path}.items", "unknown_item", message)
    try:
        return theta_at_raw_score(form, cut.raw_score)
    except EngineError as error:
        raise Invalid.at(f"{path}.raw_score", "cut_off_the_scale", str(error)) from None
