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
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.blocks import in_blocks
from ogive.engine.items import MAX_OPTIONS
from ogive.engine.parallel import parallel_map
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses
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
    scorer, sizes = Scorer(parameters, responses.items), calibrated_on or {}
    theta = scorer.score(responses).theta

    def by_response(records: Indices) -> list[NDArray[Any]]:
        own, at = responses.take(records), theta[records]
        drawn, averaged = (scorer.pointwise(own, averaged=mix) for mix in (False, True))
        expected, variance, _ = drawn.moments(at)
        place = records[drawn.record], own.item[drawn.entries], own.scheduled[drawn.entries]
        return [*place, drawn.points, expected, averaged.expected(at), variance]

    parts = parallel_map(by_response, in_blocks(np.arange(len(responses))))
    record, item, count, points, expected, fair, variance = map(np.hstack, zip(*parts, strict=True))
    curve = item.astype(np.intp) * (MAX_OPTIONS + 1) + count
    half = np.random.default_rng(0).permutation(len(responses))[record] % 2

    def per_record(values: Floats) -> Floats:
        return np.bincount(record, values, len(responses)).astype(float)

    def spread(residuals: Floats) -> float:
        first, second = (
            per_record(_effects(residuals, half == side, curve, item)) for side in (0, 1)
        )
        return sqrt(max(np.mean(first * second) - first.mean() * second.mean(), 0))

    per_variance = np.array(
        [
            (len(i.domc.counts) - 1) / (sizes.get(i.id) or inf) if i.domc else 0
            for i in responses.items
        ]
    )
    of_calibration = sqrt(per_record(per_variance[item] * variance).mean())
    given = per_record(expected - fair)
    return ScheduleLuck(
        spread(points - fair),
        max(spread(points - expected), of_calibration),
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
