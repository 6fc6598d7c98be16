"""Scores by domain, which lie around the total and do not run against it.

Each is the posterior mode from the domain's own items, under a normal prior with the population's
SD that is centred on the examinee's total θ:

    U_d(θ_d) − p_d U(θ) = (θ_d − θ) / σ²

U is the slope of the log-likelihood. The second term takes out the domain's share of the total's
own shrinkage, which the domains would otherwise undo. That share, p_d, is of the information midway
between θ and the population's mean μ. At θ itself it can grow fast enough to turn θ_d backwards.

A number-correct method has no such slope. There U_d is the quasi-score of the domain's raw score,
and U(θ) is what the method's prior would balance: (θ − μ) / σ² under summed_eap, and 0 under tcc.

No fixed weights can make the total their mean. A domain's say in the total varies with ability, so
to keep such a mean, one domain would have to fall as another rose.
"""

from dataclasses import dataclass

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.responses import Responses
from ogive.engine.scoring.roots import solve
from ogive.engine.scoring.scorer import NUMBER_CORRECT, Scorer, Scores


@dataclass(frozen=True, eq=False)
class DomainScores(Scores):
    """A score for each domain in which a record has a scored item, by record and then domain."""

    record: Indices
    domain: Indices


def domain_scores(
    scorer: Scorer, responses: Responses, domains: Indices, theta: Floats, method: str
) -> DomainScores:
    """Score each record in each of its domains.

    `domains` numbers each item's domain, and `theta` is each record's total under `method`.
    """
    pairs, parts = _by_domain(responses, domains)
    record, domain = np.divmod(pairs, domains.max(initial=0) + 1)
    points, total, population = scorer.pointwise(parts), theta[record], scorer.parameters.population
    items, precision = points.per_record(np.ones(len(points.record))), population.sd**-2
    raw_scores = points.per_record(points.points)

    def in_all(by_domain: Floats) -> Floats:
        return np.asarray(np.bincount(record, by_domain)[record])

    def slope_at(at: Floats) -> Floats:
        if method in NUMBER_CORRECT:
            expected, variance, rise = points.raw_score_moments(at)
            worth = np.divide(rise, variance, out=np.ones_like(rise), where=variance > 1e-250)
            return np.asarray(worth * (raw_scores - expected))
        return points.per_record(points.observed(points.at(at).slopes))

    def error_at(at: Floats) -> Floats:
        if method in NUMBER_CORRECT:
            _, variance, rise = points.raw_score_moments(at)
            return np.asarray((rise**2 / np.maximum(variance, 1e-250) + precision) ** -0.5)
        return np.asarray((points.test_information(at) + precision) ** -0.5)

    if method in NUMBER_CORRECT:
        shrinkage = (total - population.mean) * precision * (method == "summed_eap")
    else:
        shrinkage = in_all(slope_at(total))
    information = points.test_information((total + population.mean) / 2)
    share = information / np.maximum(in_all(information), 1e-250)
    own = solve(
        lambda at: slope_at(at) - share * shrinkage - (at - total) * precision,
        total,
        error_at(total),
    )
    own, scored = np.where(share == 1, total, own), items > 0  # a lone domain is the whole test
    return DomainScores(
        own[scored],
        np.where(np.isnan(total), np.nan, error_at(own))[scored],
        items[scored].astype(np.intp),
        scorer.parameters.index.categories.raw_scores(raw_scores[scored]),
        record[scored],
        domain[scored],
    )


def _by_domain(responses: Responses, domains: Indices) -> tuple[Indices, Responses]:
    """Each record cut into one for each of its domains, and the number of each such pair."""
    keys = responses.record * (domains.max(initial=0) + 1) + domains[responses.item]
    order = np.argsort(keys, kind="stable")
    pairs, starts = np.unique(keys[order], return_index=True)
    columns = responses.item[order], responses.scheduled[order], responses.outcome[order]
    return pairs, Responses(responses.items, np.append(starts, len(keys)), *columns)
