"""Who did much better on the items that were exposed than on the rest.

Two tests must agree, so a record's p-value is the larger of theirs. A DOMC item enters both at the
record's own count.

The exact test is P(X ≥ x | T = t), for X points on the exposed items of T in all. It asks only how
the points were divided. Under Rasch it is free of θ, and otherwise it is averaged over θ given t.
It keeps the far tail honest on a short test, where a normal approximation does not.

Sinharay's score test weighs each answer by its item's slope, which is checked against these
responses whatever the model. Otherwise, where the exposed items are flatter than the rest, every
weak examinee would seem to do well on them.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtr

from ogive.engine.analysis.dif.shifts import ItemShifts, locate_forms
from ogive.engine.arrays import Floats, Indices, Mask, slices
from ogive.engine.curves import RowFinder
from ogive.engine.models.base import SHAPE, A, B
from ogive.engine.parallel import own_cores
from ogive.engine.parameters import Parameters
from ogive.engine.points import in_parts
from ogive.engine.responses import Responses, is_score
from ogive.engine.scoring.raw_scores import distribution
from ogive.engine.scoring.scorer import Scorer

_NODES, _WEIGHTS = hermegauss(3)
_RECORDS_AT_ONCE = 256
_SLOPE_RECORDS = 5000
_FLATTEST = 0.1  # of an item's given slope


@dataclass(frozen=True)
class Advantage:
    """One record's result on each kind of item. Points and maxima are of those it answered."""

    record: int  # its position in the responses
    p_value: float
    exposed_points: float
    exposed_max: float
    expected_points: float  # on the exposed items, at the θ that its other answers show
    rest_points: float
    rest_max: float
    rest_theta: float  # the EAP on the rest alone, in which an unanswered item earns nothing
    rest_se: float


@dataclass(frozen=True, eq=False)
class Advantages:
    """The test of every record, and the records that it names, from the smallest p-value."""

    tested: int
    p_values: Floats  # (R,), NaN unless a record answered items of both kinds
    found: list[Advantage]


@own_cores()
def find_advantages(
    parameters: Parameters, responses: Responses, exposed: Collection[str], *, alpha: float = 0.05
) -> Advantages:
    """Find the records that did far better on the `exposed` items than on the rest.

    If nobody had an advantage, the chance of naming anyone is at most `alpha`. Unanswered items
    are left out of the test, or running out of time on the rest would look like an advantage.
    """
    known = {item.id for item in parameters.items}
    leaked, others = known.intersection(exposed), known.difference(exposed)
    answered = responses.without(~is_score(responses.outcome)).only(known)
    on_exposed = answered.only(leaked).lengths
    tested = np.flatnonzero((on_exposed > 0) & (on_exposed < answered.lengths))
    p_values = np.full(len(responses), np.nan)
    if not len(tested):
        return Advantages(0, p_values, [])
    tests = _Tests(parameters, answered, leaked)
    for part in slices(len(tested), _RECORDS_AT_ONCE):
        own = answered.take(tested[part])
        p_values[tested[part]] = np.maximum(tests.exact(own), tests.by_slopes(own))
    named = tested[p_values[tested] * len(tested) <= alpha]
    named = named[np.argsort(p_values[named], kind="stable")]
    if not len(named):
        return Advantages(len(tested), p_values, [])
    scorer, own = tests.scorer, answered.take(named)
    first, rest = scorer.pointwise(own.only(leaked)), scorer.pointwise(own.only(others))
    alone = scorer.score(responses.take(named).only(others))
    columns = (
        named,
        p_values[named],
        first.per_record(first.points),
        first.per_record(first.categories.max_score),
        first.per_record(first.expected(scorer.score(own.only(others)).theta)),
        rest.per_record(rest.points),
        rest.per_record(rest.categories.max_score),
        alone.theta,
        alone.se,
    )
    found = list(map(Advantage, *(column.tolist() for column in columns)))
    return Advantages(len(tested), p_values, found)


def _with_observed_slopes(parameters: Parameters, responses: Responses) -> Parameters:
    """Turn each item's curves about these examinees' mean, as far as their responses clearly ask.

    The curves are not shifted, as that would hide a leak that many examinees share.
    """
    sample = responses.sample(_SLOPE_RECORDS)
    used = parameters.only(sample.items[at].id for at in np.unique(sample.item))
    fit = ItemShifts(used, sample, True, lambda: None, locate_forms(used, sample))
    tilts, noise = fit.estimates[:, 1], fit.covariances[:, 1, 1]
    real = max(float(np.average(tilts**2 - noise, weights=noise**-2)), 0)  # their true variance
    factors = 1 + tilts * real / (real + noise) / parameters.population.sd
    by_item = dict(zip(used.items, factors.clip(_FLATTEST).tolist(), strict=True))
    factors = np.array([by_item.get(item, 1) for item in parameters.items])
    values, centre = parameters.values, fit.population.mean
    by_step = factors[parameters.index.step_item]
    turned = [values[A] * by_step, centre + (values[B] - centre) / by_step, values[SHAPE]]
    return replace(parameters, values=np.stack(turned))


class _Tests:
    """Works out tail probabilities, for records whose every response has a score and a curve."""

    def __init__(self, parameters: Parameters, responses: Responses, exposed: set[str]) -> None:
        self.scorer = Scorer(parameters, responses.items)
        self._sloped = Scorer(_with_observed_slopes(parameters, responses), responses.items)
        self._parameters, self._finder = parameters, RowFinder(parameters.index, responses.items)
        self._is_exposed: Mask = np.array([item.id in exposed for item in responses.items], bool)

    def by_slopes(self, responses: Responses) -> Floats:
        points, is_exposed = self._sloped.pointwise(responses), self._is_exposed[responses.item]
        at = points.at(self._sloped.score(responses, "map").theta)
        terms = points.observed(at.slopes), points.information(at)
        (score, information), (rest_score, rest_information) = (
            [points.per_record(x * side) for x in terms] for side in (is_exposed, ~is_exposed)
        )
        # Less the part that a change of θ would explain, so that any estimate of θ will do.
        gap = score * rest_information - rest_score * information
        spread = np.sqrt(information * rest_information * (information + rest_information))
        return np.asarray(ndtr(-np.divide(gap, spread, out=np.zeros_like(gap), where=spread > 0)))

    def exact(self, responses: Responses) -> Floats:
        given_total = self.scorer.score(responses, "summed_eap")
        theta = given_total.theta[:, None] + given_total.se[:, None] * _NODES
        is_exposed = self._is_exposed[responses.item]
        points, on_exposed = self._raw_scores(responses.without(~is_exposed), theta)
        others, on_rest = self._raw_scores(responses.without(is_exposed), theta)
        splits = np.arange(len(on_exposed))[:, None]
        left = points + others - splits
        joint = on_exposed * on_rest[left.clip(0, len(on_rest) - 1), np.arange(len(responses))]
        joint[(left < 0) | (left >= len(on_rest))] = 0
        tail, whole = (joint * (splits >= points)[:, :, None]).sum(axis=0), joint.sum(axis=0)
        tails = np.divide(tail, whole, out=np.ones_like(tail), where=whole > 0)
        return np.asarray(np.average(tails, axis=1, weights=_WEIGHTS))

    def _raw_scores(self, responses: Responses, theta: Floats) -> tuple[Indices, Floats]:
        """Each record's raw score in parts of a point, and its (S, R, Q) distribution."""
        categories, record = self._parameters.index.categories, responses.record
        rows = self._finder.rows(responses)
        functions = self._parameters.functions.take(categories.curve[rows])
        own, chances = functions.categories, np.exp(functions.logs(theta[record]))
        # Records differ in their items, so the recursion adds each one's first, then its second…
        place = (np.arange(len(rows)) - responses.offsets[record])[own.curve]
        scores = in_parts(own.points, categories.parts)
        table = np.zeros((place.max() + 1, scores.max() + 1, *theta.shape))
        table[:, 0] = 1
        table[place, scores, record[own.curve]] = chances
        possible = [np.flatnonzero(np.append(True, each[1:].any(axis=(1, 2)))) for each in table]
        items = [(at.tolist(), each[at]) for at, each in zip(possible, table, strict=True)]
        earned = np.bincount(record, categories.points[rows], len(responses))
        return in_parts(earned, categories.parts), distribution(items, theta.shape)
