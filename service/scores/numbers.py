"""The engine's arrays as the numbers of a reply."""

from typing import Any

import numpy as np

from ogive.engine import Scores
from ogive.engine.arrays import Floats
from ogive.engine.scoring.reporting import THETA_DECIMALS, Scale


def listed(values: Floats, decimals: int) -> list[Any]:
    """Rounded, with None for NaN and no negative zero."""
    rounded = values.round(decimals) + 0.0
    missing = np.isnan(rounded)
    return list((np.where(missing, np.array(None), rounded) if missing.any() else rounded).tolist())


def estimates(found: Scores, scale: Scale | None) -> list[dict[str, Any]]:
    columns = {
        "theta": listed(found.theta, THETA_DECIMALS),
        "se": listed(found.se, THETA_DECIMALS),
        "items_scored": found.items_scored.tolist(),
        "raw_score": found.raw_score.tolist(),
    }
    if scale is not None:
        # From θ as it is shown, so that anyone can redo the sum.
        shown = scale.score(found.theta.round(THETA_DECIMALS))
        columns["scale_score"] = listed(shown, scale.decimals)
        columns["scale_se"] = listed(scale.slope * found.se, scale.decimals + 1)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
