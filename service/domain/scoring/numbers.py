"""The engine's numbers as those of a reply."""

from math import isnan
from typing import Any

from ogive.engine.arrays import Floats
from ogive.engine.points import exact
from ogive.engine.scoring.reporting import Scale

_THETA = Scale()


def listed(values: Floats, decimals: int) -> list[Any]:
    """Round an array into a list, with None for NaN and no negative zero."""
    return [None if isnan(value) else value for value in (values.round(decimals) + 0.0).tolist()]


def estimate(
    theta: float, se: float, items: int, right: float, scale: Scale | None
) -> dict[str, Any]:
    """Build the fields that report an estimate, rounded and, if there is a scale, scaled."""
    shown = None if isnan(theta) else _THETA.score(theta)
    fields = {
        "theta": shown,
        "se": None if shown is None else _THETA.score(se),
        "items_scored": items,
        "raw_score": exact(right),
    }
    if scale is not None:
        # From θ as it is shown, so that anyone can redo the sum.
        fields["scale_score"] = None if shown is None else scale.score(shown)
        fields["scale_se"] = None if shown is None else round(scale.slope * se, scale.decimals + 1)
    return fields
