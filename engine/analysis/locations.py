"""Where items lie on θ, for a bookmark standard setting.

An item's location at the response probability p is the θ at which P(X ≥ x | θ) = p. There is one
for each score x above 0. A DOMC item's chance is averaged over P(k), and guessing is left in.
"""

from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import pieces

_REACH = 100.0
_HALVINGS = 50


class Locations(NamedTuple):
    """The θ at which each score of each item is reached with a given probability."""

    labels: list[tuple[str, float]]  # an item's id, and a score
    theta: Floats  # NaN where the chance never passes p, as when guessing alone exceeds it


def item_locations(parameters: Parameters, probability: float) -> Locations:
    """Find the θ at which each score above 0 is reached or passed with this probability."""
    index, labels = parameters.index, [(i.id, x) for i in parameters.items for x in i.scores[1:]]
    steps = np.array([len(item.scores) - 1 for item in parameters.items])
    # Each step of each curve gets a copy of that curve, to be read at its own label's θ.
    curve, item = index.categories.step_curve, index.step_item
    rank = index.categories.rank[len(index) :]
    label = (steps.cumsum() - steps)[item] + rank - 1
    copies = parameters.functions.take(curve)
    reaches = copies.categories.rank >= rank[copies.categories.curve]

    def is_above(theta: Floats) -> np.ndarray:
        chances = np.exp(copies.logs(theta[label, None]))[:, 0]
        by_copy = copies.categories.per_curve(chances * reaches)
        return np.bincount(label, by_copy * index.probability[curve]) >= probability

    low, high = np.full((2, len(labels)), [[-_REACH], [_REACH]])
    passes = ~is_above(low) & is_above(high)
    for _ in range(_HALVINGS):
        above = is_above(middle := (low + high) / 2)
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return Locations(labels, np.where(passes, (low + high) / 2, np.nan))


def expected_raw_scores(parameters: Parameters, theta: Floats) -> Floats:
    """Return the test characteristic curve of all the items, at each θ."""
    index, functions = parameters.index, parameters.functions
    parts = pieces(len(theta), index.row_count)
    return np.hstack([index.probability @ functions.expected_scores(theta[part]) for part in parts])
