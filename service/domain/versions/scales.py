"""A reporting scale from what was asked: its line is stated, or drawn through pinned cuts."""

from collections.abc import Mapping, Sequence

from pydantic import ValidationError

from ogive.engine.errors import listed
from ogive.service.domain.versions.reporting import NewScale, Points, Scale, Slope, StoredCut
from ogive.service.domain.versions.schemas import VersionSummary
from ogive.service.kit.errors import Invalid, invalid_json
from ogive.service.kit.schema import fits

_PATH = "reporting.scale.pin"


def through(asked: NewScale, pinned: Sequence[StoredCut]) -> Scale:
    """Make the scale that was asked for, drawn through any pinned cuts.

    `pinned` has the cuts that `asked.pin` names, as they lie on θ.
    """
    cuts = {cut.label: cut for cut in pinned}
    if unknown := [label for label in asked.pin if label not in cuts]:
        raise Invalid.at(
            _PATH,
            "unknown_cut",
            f"The version has no cut labelled {listed(unknown)}. Pin the scale to the label of "
            "one of its cuts.",
        )
    # A raw cut lies between two raw scores. So it goes where rounding turns to the pinned score,
    # half a step below, and then no rounding can move a candidate across it.
    half_step = 0.5 / 10**asked.decimals
    points = [
        (cut.theta, asked.pin[label] - half_step * (cut.raw_rule is not None))
        for label, cut in cuts.items()
    ]
    (theta, score), *others = points or [(0, asked.intercept or 0)]
    slope = asked.slope or 0
    for other_theta, other_score in others:
        slope = (other_score - score) / (other_theta - theta) if other_theta != theta else 0
    intercept = score - slope * theta
    if not (fits(Slope, slope) and fits(Points, intercept)):
        message = (
            f"These pins give a slope of {slope:g} and an intercept of {intercept:g}, which no "
            "scale can have. The higher cut needs the higher score."
        )
        raise Invalid.at(_PATH, "cut_off_the_scale", message)
    rounding = asked.model_dump(include={"min", "max", "decimals"})
    return Scale(slope=slope, intercept=intercept, **rounding)


def through_again(scale: Scale, pins: Mapping[str, float], pinned: Sequence[StoredCut]) -> Scale:
    """Draw an inherited scale through its pinned cuts again, as they may have moved on θ."""
    return through(pinned_again(scale, pins), pinned)


def pinned_again(scale: Scale | NewScale, pins: Mapping[str, float]) -> NewScale:
    """State a scale by its pins, with whatever of it they leave free."""
    try:
        return NewScale(pin=dict(pins), **scale.model_dump(include=_kept_by(pins)))
    except ValidationError as error:
        raise invalid_json(error, "reporting", "pins") from None


def report_alike(one: VersionSummary, other: VersionSummary) -> bool:
    """Whether two versions' reported scores can be set side by side.

    A pinned scale stays the same scale when a correction or a link redraws it through its pins.
    """
    lines = [each.reporting and each.reporting.scale for each in (one, other)]
    pins = [each.reporting.pins if each.reporting else {} for each in (one, other)]
    if lines[0] and lines[1] and pins[0] and pins[0] == pins[1]:
        kept = _kept_by(pins[0])
        is_alike = lines[0].model_dump(include=kept) == lines[1].model_dump(include=kept)
        return is_alike and one.scale == other.scale
    return (one.scale, lines[0]) == (other.scale, lines[1])


def _kept_by(pins: Mapping[str, float]) -> set[str]:
    return {"min", "max", "decimals", *["slope"] * (len(pins) == 1)}
