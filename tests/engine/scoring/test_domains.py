"""Domain scores, on simulated examinees."""

import numpy as np
import pytest

from ogive.engine import MODELS, Responses, Scorer, simulate
from ogive.engine.scoring.domains import domain_scores
from ogive.engine.simulation import standard_bank

DOMAINS = np.repeat([2, 0, 1], [6, 10, 24])


def by_domain(parameters, responses, method):
    scorer = Scorer(parameters, responses.items)
    total = scorer.score(responses, method)
    return total, domain_scores(scorer, responses, DOMAINS, total.theta, method)


@pytest.mark.parametrize("method", ["eap", "wle", "summed_eap", "tcc"])
@pytest.mark.parametrize("model", MODELS)
def test_the_total_is_the_mean_of_the_domains_weighted_by_items(model, method):
    parameters = standard_bank(model, 40, seed=1)
    responses = simulate(parameters, 200, 1, theta=np.linspace(-5, 5, 200)).responses
    total, found = by_domain(parameters, responses, method)
    theta = found.theta.reshape(-1, 3)
    assert theta @ [10, 24, 6] / 40 == pytest.approx(total.theta, abs=1e-9)
    assert (found.raw_score.reshape(-1, 3).sum(axis=1) == total.raw_score).all()
    assert (found.se > 0).all()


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
