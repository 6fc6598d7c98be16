"""What choosing one model over another does to decisions.

Two models have two scales, so a cut is carried across by holding the pass rate: each model passes
its own best examinees, and those whom only one of them passes would change level.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.scoring.reporting import THETA_DECIMALS

QUARTILES = {"lower quartile": 0.75, "median": 0.5, "upper quartile": 0.25}


@dataclass(frozen=True, slots=True)
class ChangedDecisions:
    """How many records two models put on different sides of one cut."""

    cut: str
    pass_rate: float  # as near to the one asked for as tied scores allow
    changed: int
    share_changed: float


def changed_decisions(
    first: Floats, second: Floats, pass_rates: Mapping[str, float]
) -> list[ChangedDecisions]:
    """Count the decisions that differ between two sets of scores, at each pass rate.

    Equal scores get equal decisions. So the model with more ties, such as Rasch's, sets the number
    who pass, and the other follows.
    """
    coarse, fine = sorted(map(_places, (first, second)), key=lambda places: len(set(places)))
    found = []
    for cut, rate in pass_rates.items():
        passing = _nearest(coarse, rate * len(coarse))
        changed = int(((coarse <= passing) != (fine <= _nearest(fine, passing))).sum())
        found.append(ChangedDecisions(cut, passing / len(coarse), changed, changed / len(coarse)))
    return found


def _places(scores: Floats) -> Indices:
    """For each record, how many score as well or better."""
    negated = -scores.round(THETA_DECIMALS - 2)
    return np.sort(negated).searchsorted(negated, "right")


def _nearest(places: Indices, passing: float) -> int:
    possible = np.append(places, 0)
    return int(possible[np.abs(possible - passing).argmin()])
