"""How much of a score rests on each single response."""

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import salts
from ogive.engine.responses import Responses
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.scorer import NUMBER_CORRECT, Scorer

_ENTRIES = 1 << 18  # scored at once
LONGEST_EXACT = 200  # under a number-correct method, where the work grows as the length cubed


def contributions(
    scorer: Scorer, responses: Responses, points: Pointwise, theta: Floats, se: Floats, method: str
) -> Floats:
    """For each response in `points`, return its record's θ less the θ without that response.

    `theta` and `se` are the records' own under `method`. In a long number-correct test one item
    moves θ so little that the first-order term serves: its surprise in points, times their worth.
    """
    record = points.record
    if method not in NUMBER_CORRECT:
        return theta[record] - theta_without(scorer, responses, points.entries, method)
    expected, variance, rise = points.moments(theta)
    worth = se**2 * points.per_record(rise) / np.maximum(points.per_record(variance), 1e-250)
    found = worth[record] * (points.points - expected)
    short = np.flatnonzero(np.bincount(record)[record] <= LONGEST_EXACT)
    # Responses are alike if they earn the same on one item, in the same test with one raw score.
    item, count = responses.item[points.entries], responses.scheduled[points.entries]
    test = np.zeros(len(responses), np.uint64)
    np.add.at(test, record, salts(len(responses.items))[item] * (2 * count.astype(np.uint64) + 1))
    test_number, raw_scores = (
        np.unique(test, return_inverse=True)[1],
        points.per_record(points.points),
    )
    keys = np.column_stack([test_number[record], raw_scores[record], item, points.points])
    _, first, alike = np.unique(keys[short], axis=0, return_index=True, return_inverse=True)
    without = theta_without(scorer, responses, points.entries[short[first]], method)
    found[short] = theta[record[short]] - without[alike]
    return found


def theta_without(scorer: Scorer, responses: Responses, entries: Indices, method: str) -> Floats:
    """For each of `entries`, score its record without it. With nothing left, that is the mean."""
    records = responses.offsets.searchsorted(entries, "right") - 1
    parts = 1 + int(responses.lengths[records].sum()) // _ENTRIES
    found = []
    for chosen, owners in zip(
        np.array_split(entries, parts), np.array_split(records, parts), strict=True
    ):
        copies = responses.take(owners)
        dropped = np.zeros(len(copies.item), bool)
        dropped[copies.offsets[:-1] + chosen - responses.offsets[owners]] = True
        rest = scorer.score(copies.without(dropped), method)
        found.append(np.where(rest.items_scored, rest.theta, scorer.parameters.population.mean))
    return np.concatenate(found)
