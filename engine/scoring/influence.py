"""How much of a score rests on each single response."""

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.responses import Responses
from ogive.engine.scoring.scorer import Scorer

_ENTRIES = 1 << 18  # scored at once


def theta_without(scorer: Scorer, responses: Responses, entries: Indices) -> Floats:
    """For each of `entries`, the EAP of its record without it; the prior's mean if that is all."""
    records = responses.offsets.searchsorted(entries, "right") - 1
    parts = 1 + int(responses.lengths[records].sum()) // _ENTRIES
    found = []
    for chosen, owners in zip(
        np.array_split(entries, parts), np.array_split(records, parts), strict=True
    ):
        copies = responses.take(owners)
        dropped = np.zeros(len(copies.item), bool)
        dropped[copies.offsets[:-1] + chosen - responses.offsets[owners]] = True
        found.append(scorer.score(copies.without(dropped)).theta)
    return np.nan_to_num(np.concatenate(found), nan=scorer.parameters.population.mean)
