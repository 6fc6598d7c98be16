"""How much the scheduled counts moved real scores, and how much of that the curves remove.

Let d_c be the mean residual on curve c, less that of its item. A record's luck is L = Σ d_c over
its own curves. The d are estimated twice, from two halves of the records, and

    var(luck) = cov(L from one half, L from the other)

which sampling error does not inflate. Residuals from curves averaged over P(k) give the luck in raw
scores, and residuals from the curves of the counts that were drawn give what is left. So neither
figure takes the model's word for what a count does.

The records that gave the curves cannot show the curves' own error. So what is left is taken to be
at least that: Σ (K − 1) V / n over a record's items, each with K counts, a response variance of V,
and n responses in its calibration.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.items import MAX_OPTIONS
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses
from ogive.engine.scoring.luck import luck
from ogive.engine.scoring.scorer import Scorer

_MOST_RESPONSES = 1_000_000


@dataclass(frozen=True, slots=True)
class ScheduleLuck:
    """How far the scheduled counts moved scores, in raw points."""

    sd_in_raw_scores: float
    sd_left: float
    worst: float  # by the model, of the least lucky record
    best: float


def measure_luck(
    parameters: Parameters, responses: Responses, calibrated_on: Mapping[str, int] | None = None
) -> ScheduleLuck | None:
    """Measure the luck of the scheduled counts, or return None if no response has a count.

    Of very many records, a sample is used.

    `calibrated_on` says how many responses each item's curves came from. Others count as exact.
    """
    if not responses.scheduled.any():
        return None
    responses = responses.sample(_MOST_RESPONSES // int(responses.lengths.max()))
    scorer = Scorer(parameters, responses.items)
    theta = scorer.score(responses).theta
    drawn, averaged = (scorer.pointwise(responses, averaged=mix) for mix in (False, True))
    item, count = (
        each[drawn.entries].astype(int) for each in (responses.item, responses.scheduled)
    )
    curve = np.unique(item * (MAX_OPTIONS + 1) + count, return_inverse=True)[1]
    half = np.random.default_rng(0).permutation(len(responses))[drawn.record] % 2

    def spread(residuals: Floats) -> float:
        first, second = (
            drawn.per_record(_effects(residuals, half == side, curve, item)) for side in (0, 1)
        )
        return sqrt(max(np.mean(first * second) - first.mean() * second.mean(), 0))

    sizes = calibrated_on or {}
    per_variance = np.array(
        [
            (len(i.domc.counts) - 1) / (sizes.get(i.id) or inf) if i.domc else 0
            for i in responses.items
        ]
    )
    expected, variance, _ = drawn.moments(theta)
    of_calibration = sqrt(drawn.per_record(per_variance[item] * variance).mean())
    given = luck(drawn, averaged, theta)[0]
    return ScheduleLuck(
        spread(drawn.points - averaged.expected(theta)),
        max(spread(drawn.points - expected), of_calibration),
        float(given.min()),
        float(given.max()),
    )


def _effects(residuals: Floats, used: Mask, curve: Indices, item: Indices) -> Floats:
    """The d of every response's curve, as the `used` responses give it; 0 if they lack it."""

    def means(group: Indices) -> tuple[Floats, Floats]:
        n = np.bincount(group, used).astype(float)
        return (np.bincount(group, residuals * used) / np.maximum(n, 1))[group], n[group]

    (of_curve, n), (of_item, _) = means(curve), means(item)
    return (of_curve - of_item) * (n > 0)
