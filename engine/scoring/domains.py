"""Scores by domain that agree with the total.

Each is the posterior mode from the domain's own items, under a normal prior with the population's
SD that is centred on the examinee's total θ:

    U_d(θ_d) − U(θ) I_d / I = (θ_d − θ) / σ²

U is the slope of the log-likelihood or, under a number-correct method, the quasi-score of the raw
score, and I is the information. The second term takes out the domain's share of the total's own
shrinkage, which long domains would otherwise undo more than short ones. Then all are shifted alike,
so that their mean, weighted by items, is the total.
"""

from dataclasses import dataclass

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.responses import Responses
from ogive.engine.scoring.roots import solve
from ogive.engine.scoring.scorer import NUMBER_CORRECT, Scorer, Scores


@dataclass(frozen=True, eq=False)
class DomainScores(Scores):
    """An entry for each domain in which a record has a scored item, by record and then domain."""

    record: Indices
    domain: Indices


def domain_scores(
    scorer: Scorer, responses: Responses, domains: Indices, theta: Floats, method: str
) -> DomainScores:
    """`domains` numbers each item's domain, and `theta` is each record's total under `method`."""
    pairs, parts = _by_domain(responses, domains)
    record, domain = np.divmod(pairs, domains.max(initial=0) + 1)
    points, total, sd = scorer.pointwise(parts), theta[record], scorer.parameters.population.sd
    items = points.per_record(np.ones(len(points.record)))
    raw_scores = points.per_record(points.points)
    if method in NUMBER_CORRECT:
        _, variance, rise = map(points.per_record, points.moments(total))
        weight = np.divide(rise, variance, out=np.ones_like(rise), where=variance > 1e-250)

    def slope_at(at: Floats) -> Floats:
        if method in NUMBER_CORRECT:
            return weight * (raw_scores - points.per_record(points.expected(at)))
        return points.per_record(points.observed(points.at(at).slopes))

    def information_at(at: Floats) -> Floats:
        if method in NUMBER_CORRECT:
            return weight * points.per_record(points.moments(at)[2])
        return points.per_record(points.information(points.at(at)))

    slope, information = slope_at(total), information_at(total)
    whole = [np.bincount(record, column)[record] for column in (slope, information)]
    shrinkage = whole[0] * information / np.maximum(whole[1], 1e-250)
    own = solve(
        lambda at: slope_at(at) - shrinkage - (at - total) / sd**2,
        total,
        (information + sd**-2) ** -0.5,
    )
    se = (information_at(own) + sd**-2) ** -0.5
    departures = np.nan_to_num(own - total)
    shift = np.bincount(record, items * departures) / np.maximum(np.bincount(record, items), 1)
    scored = items > 0
    return DomainScores(
        (total + (departures - shift[record]))[scored],
        np.where(np.isnan(total), np.nan, se)[scored],
        items[scored].astype(np.intp),
        raw_scores[scored].astype(np.intp),
        record[scored],
        domain[scored],
    )


def _by_domain(responses: Responses, domains: Indices) -> tuple[Indices, Responses]:
    """Each record cut into one for each of its domains, and the number of each such pair."""
    record = np.arange(len(responses)).repeat(responses.lengths)
    keys = record * (domains.max(initial=0) + 1) + domains[responses.item]
    order = np.argsort(keys, kind="stable")
    pairs, starts = np.unique(keys[order], return_index=True)
    columns = responses.item[order], responses.scheduled[order], responses.outcome[order]
    return pairs, Responses(responses.items, np.append(starts, len(keys)), *columns)
