"""The Mantel-Haenszel delta, and ETS's classes of DIF.

Examinees are matched on their raw score over the anchors and the item under study. In each stratum
of N, the reference group has A right and B wrong, and the focal group C right and D wrong:

    Δ = −2.35 log(Σ (A D / N) / Σ (B C / N))

so a negative Δ means harder for the focal group. The standard error is Robins, Breslow and
Greenland's, and the test is Mantel and Haenszel's χ² with its continuity correction.

With partial credit, both sums also run over the ways of splitting the scores into high and low
(Liu and Agresti's estimator), the test is Mantel's, and the standard error is an upper bound.

Where forms or DOMC counts differ, a raw score is first moved by what its record's own anchors cost
it against those of the average record. On one form of standard items, that moves nothing.
"""

from collections.abc import Collection
from math import log, prod, sqrt
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtrc

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.curves import RowFinder
from ogive.engine.parameters import Parameters
from ogive.engine.points import in_parts
from ogive.engine.responses import Responses
from ogive.engine.scoring.scorer import Scorer

Severity = Literal["A", "B", "C"]

_DELTA = -2.35
_MODERATE, _LARGE = 1.0, 1.5
_LEVEL, _ONE_SIDED_Z = 0.05, 1.645
_NODES = 201


class MantelHaenszel(NamedTuple):
    """One item's Mantel-Haenszel delta, with its standard error and p-value."""

    delta: float | None  # None where the odds ratio is 0 or infinite
    se: float | None
    p_value: float

    @property
    def severity(self) -> Severity:
        """ETS's class. A is negligible, and C is at least 1.5 and significantly more than 1."""
        if self.p_value >= _LEVEL:
            return "A"
        if self.delta is None or self.se is None:
            return "B"
        size = abs(self.delta)
        if size >= _LARGE and size - _MODERATE > _ONE_SIDED_Z * self.se:
            return "C"
        return "B" if size >= _MODERATE else "A"


def mantel_haenszel(
    parameters: Parameters, responses: Responses, is_focal: Mask, anchors: Collection[str]
) -> dict[str, MantelHaenszel]:
    """Test each item that has responses, comparing the focal records with all the others."""
    responses = responses.only(item.id for item in parameters.items).reached()
    matched = _matching_scores(parameters, responses.only(anchors))
    order = responses.item.argsort(kind="stable")
    records = np.arange(len(responses), dtype=np.int32).repeat(responses.lengths)[order]
    sizes, points = np.bincount(responses.item), responses.points[order]
    found, ends, parts = {}, sizes.cumsum(), parameters.index.categories.parts
    for at in np.flatnonzero(sizes):
        item, own = responses.items[at], slice(ends[at] - sizes[at], ends[at])
        stratum = matched[records[own]] + (
            0 if item.id in anchors else in_parts(points[own], parts)
        )
        shape = stratum.max() + 1, 2, len(item.scores)
        cells = stratum, 1 * is_focal[records[own]], np.searchsorted(item.scores, points[own])
        counts = np.bincount(np.ravel_multi_index(cells, shape), minlength=prod(shape))
        found[item.id] = from_table(counts.reshape(shape).astype(float))
    return found


def from_table(table: Floats) -> MantelHaenszel:
    """Work out the statistic from counts by stratum, group and category: (S, 2, K).

    The reference group comes first.
    """
    table = table[table.sum(axis=2).all(axis=1)]
    sizes = table.sum(axis=2, keepdims=True)
    n, low = sizes.sum(axis=1), table.cumsum(axis=2)[:, :, :-1]
    (a, c), (b, d) = (sizes - low).swapaxes(0, 1), low.swapaxes(0, 1)
    for_reference, for_focal = a * d / n, b * c / n  # (S, K − 1)
    if not (for_reference.any() and for_focal.any()):
        return MantelHaenszel(None, None, _p_value(table))
    ratio = for_reference.sum() / for_focal.sum()
    variances = ((a + d + ratio * (b + c)) / n * (for_reference + ratio * for_focal)).sum(axis=0)
    error = np.sqrt(variances / 2).sum() / for_reference.sum()
    return MantelHaenszel(_DELTA * log(ratio), float(-_DELTA * error), _p_value(table))


def _p_value(table: Floats) -> float:
    ranks, both, (reference, focal) = np.arange(table.shape[2]), table.sum(1), table.sum(2).T
    n = reference + focal
    mean = both @ ranks / n
    variance = float(reference * focal / (n - 1) @ (both @ ranks**2 / n - mean**2))
    excess = abs(float((table[:, 1] @ ranks - focal * mean).sum()))
    z = max(excess - 0.5, 0) / sqrt(variance) if variance > 1e-12 else 0
    return float(chdtrc(1, z**2))


def _matching_scores(parameters: Parameters, anchors: Responses) -> Indices:
    """Return each record's raw score on the anchors, adjusted for its form, counting from 0."""
    scorer, index = Scorer(parameters, anchors.items), parameters.index
    theta = np.nan_to_num(scorer.score(anchors).theta, nan=parameters.population.mean)
    nodes = np.linspace(theta.min(), theta.max() + 1e-6, _NODES)
    by_curve = parameters.expected_scores(nodes)
    by_item = index.averaged(by_curve)
    # What is expected of a response, by its row in a table: (rows, nodes).
    expected = np.vstack([by_curve[index.categories.curve], 0 * nodes, by_item])
    node = np.rint(np.interp(theta, nodes, np.arange(_NODES))).astype(int)
    finder, uses = RowFinder(index, anchors.items), np.zeros(len(expected))
    residuals, start = np.empty(len(anchors)), 0
    for chunk in anchors.chunks():
        rows, record = finder.rows(chunk), chunk.record
        excess = chunk.points - expected[rows, node[start + record]]
        residuals[start : start + len(chunk)] = np.bincount(record, excess, len(chunk))
        uses += np.bincount(rows, minlength=len(uses))
        start += len(chunk)
    scores = in_parts(residuals + (uses @ expected)[node] / len(anchors), index.categories.parts)
    return np.asarray(scores - scores.min())
