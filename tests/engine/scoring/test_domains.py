"""Domain scores, on simulated examinees."""

import numpy as np
import pytest

from ogive.engine import MODELS, Responses, Scorer, simulate
from ogive.engine.scoring.domains import domain_scores
from ogive.engine.scoring.scorer import NUMBER_CORRECT
from ogive.engine.simulation import standard_bank

DOMAINS = np.repeat([2, 0, 1], [6, 10, 24])


def by_domain(parameters, responses, method):
    scorer = Scorer(parameters, responses.items)
    total = scorer.score(responses, method)
    return total, domain_scores(scorer, responses, DOMAINS, total.theta, method)


@pytest.mark.parametrize("method", ["eap", "wle", "summed_eap", "tcc"])
@pytest.mark.parametrize("model", MODELS)
def test_the_total_lies_among_the_domains(model, method):
    parameters = standard_bank(model, 40, seed=1)
    responses = simulate(parameters, 200, 1, theta=np.linspace(-5, 5, 200)).responses
    total, found = by_domain(parameters, responses, method)
    theta = found.theta.reshape(-1, 3)
    beyond = np.maximum(theta.min(axis=1) - total.theta, total.theta - theta.max(axis=1))
    # A number-correct score can lie a little outside, where nearly all is right or wrong.
    assert (beyond < (total.se / 2 if method in NUMBER_CORRECT else 1e-9)).all()
    assert (found.raw_score.reshape(-1, 3).sum(axis=1) == total.raw_score).all()
    assert (found.se > 0).all()


@pytest.mark.parametrize("method", ["eap", "wle", "summed_eap", "tcc"])
@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl", "cllm"])
def test_a_domain_never_falls_as_another_improves(model, method):
    """Thirty questions worth a point each, and four labs worth five."""
    parameters = standard_bank(model, 34, 1, [(0, 1)] * 30 + [tuple(range(6))] * 4)
    scorer, domains = Scorer(parameters, parameters.items), np.repeat([0, 1], [30, 4])
    rising = np.tri(31, 30, -1)[:, parameters.b50[:30].argsort().argsort()]
    for lab in ([0, 0, 1, 0], [3, 2, 3, 2], [5, 5, 4, 5]):
        points = np.hstack([rising, np.tile(lab, (31, 1))])
        responses = Responses.from_matrix(points, items=parameters.items)
        total = scorer.score(responses, method).theta
        found = domain_scores(scorer, responses, domains, total, method).theta.reshape(-1, 2)
        assert np.diff(found, axis=0).min() > -1e-9


@pytest.mark.parametrize("method", ["eap", "summed_eap", "tcc"])
def test_a_lone_domain_is_the_total(method):
    parameters = standard_bank("3pl", 40, seed=1)
    responses = simulate(parameters, 50, 1, theta=np.linspace(-5, 5, 50)).responses
    scorer = Scorer(parameters, parameters.items)
    total = scorer.score(responses, method).theta
    assert (domain_scores(scorer, responses, 0 * DOMAINS, total, method).theta == total).all()


@pytest.mark.parametrize("method", ["eap", "summed_eap"])
def test_a_short_domain_is_not_drawn_to_the_populations_mean(method):
    parameters = standard_bank("2pl", 40, seed=1)
    for ability in (-1.5, 1.5):
        responses = simulate(parameters, 1500, 1, theta=ability).responses
        total, found = by_domain(parameters, responses, method)
        assert abs(np.mean(found.theta[found.domain == 2] - total.theta)) < 0.03


def test_a_real_weakness_shows():
    parameters = standard_bank("rasch", 40, seed=1)
    strong, weak = (simulate(parameters, 300, 1, theta=at).responses.outcome for at in (1, -1))
    marks = np.where(DOMAINS == 0, weak.reshape(300, 40), strong.reshape(300, 40))
    _, found = by_domain(parameters, Responses.from_matrix(marks, items=parameters.items), "eap")
    means = found.theta.reshape(-1, 3).mean(axis=0)
    assert means[1] - means[0] > 1
