"""An Angoff panel, whose judges say what a candidate who just meets the standard would earn.

The cut is the mean of the judges' totals, and its standard error is their SD over √judges. A
judge's agreement is the correlation, over items, of their ratings with the points that the model
expects at the cut. Both are taken as shares of each item's maximum, or else the items' weights
alone would make every judge agree.
"""

from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.parameters import Parameters
from ogive.engine.pool import item_scores

_NO_SPREAD = 1e-9


class Angoff(NamedTuple):
    """What a panel's ratings come to, in raw points. NaN marks what cannot be estimated."""

    totals: Floats  # by judge
    sd: float
    se: float
    agreements: Floats  # by judge


def angoff(form: Parameters, ratings: Floats, theta: float) -> Angoff:
    """Summarise (judges, items) `ratings` of the form's items, for a cut that lies at `theta`."""
    totals = ratings.sum(axis=1)
    sd = float(totals.std(ddof=1)) if len(totals) > 1 else np.nan
    expected = item_scores(form, np.array([theta]))
    shares = np.vstack([expected.T, ratings]) / [item.max_score for item in form.items]
    shares -= shares.mean(axis=1, keepdims=True)
    spreads = np.linalg.norm(shares, axis=1, keepdims=True)
    model, *judges = shares / np.where(spreads > _NO_SPREAD, spreads, np.nan)
    return Angoff(totals, sd, sd / len(totals) ** 0.5, np.array(judges) @ model)
