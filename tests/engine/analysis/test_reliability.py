"""Reliability of sittings as they were taken, against definitions and R."""

import numpy as np
import pytest

from ogive.engine import Responses, calibrate, simulate
from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.analysis import form_profiles, item_fit, marginal_reliability
from ogive.engine.analysis.reliability import (
    coefficient_alpha,
    conditional_se,
    reliability_as_taken,
)
from ogive.engine.simulation import standard_bank
from tests.shared_data import needs_shared_data, read_matrix
from tests.support.pools import adaptive_form

BANK = standard_bank("2pl", 12, 1, [(0, 1), (0, 1, 2), (0, 2)])
IDS = [item.id for item in BANK.items]


def test_alpha_is_the_share_of_the_total_variance_that_is_covariance():
    responses = simulate(BANK, 200, 1).responses
    covariance = np.cov(responses.points.reshape(200, 12).T)
    expected = 12 / 11 * (1 - np.trace(covariance) / covariance.sum())
    assert coefficient_alpha(responses) == pytest.approx(expected)


@pytest.mark.parametrize("matrix", [[[1, 0], [0, 1]], [[1], [0]], [[1, np.nan], [0, 1], [1, 1]]])
def test_alpha_needs_one_form_of_several_items_and_totals_that_vary(matrix):
    assert coefficient_alpha(Responses.from_matrix(matrix)) is None


@needs_shared_data
def test_kr_20_is_mirts_and_the_mean_squares_are_tams():
    responses = Responses.from_matrix(read_matrix("sat12")[1])
    assert coefficient_alpha(responses) == pytest.approx(0.7978918611)
    fit = calibrate(responses, "rasch", estimator="ml", standard_errors=False)
    items = item_fit(fit.parameters, responses).items
    found = [x for at in (0, 11, 17, 31) for x in (items[at].infit, items[at].outfit)]
    in_tam = [1.0123, 1.0436, 1.2094, 1.2884, 0.8660, 0.8291, 1.1579, 1.5166]
    assert found == pytest.approx(in_tam, abs=0.001)


def test_reliability_is_averaged_over_the_forms_taken():
    forms = [IDS[:4], IDS[2:]]
    responses = simulate(BANK, 100, 1, forms).responses
    expected = np.mean([marginal_reliability(BANK.only(form)) for form in forms])
    assert reliability_as_taken(BANK, responses) == pytest.approx(expected, abs=1e-4)


def test_the_conditional_se_follows_the_method():
    responses = simulate(BANK, 30, 1).responses
    of_patterns = conditional_se(BANK, responses, 0.5, "eap")
    assert of_patterns == pytest.approx(form_profiles(BANK, 0.5).average.se[0])
    raw = simulate(BANK, 20_000, 1, theta=0.5).responses.points.reshape(-1, 12).sum(axis=1)
    slope = np.diff(form_profiles(BANK, [0.499, 0.501]).average.expected_score)[0] / 0.002
    of_raw_scores = conditional_se(BANK, responses, 0.5, "summed_eap")
    assert of_raw_scores == pytest.approx(raw.std() / slope, rel=0.015)
    assert of_raw_scores > of_patterns


def test_an_adaptive_test_is_judged_by_the_items_that_each_ability_is_given():
    pool, rng = standard_bank("2pl", 100, 1), np.random.default_rng(0)
    form = adaptive_form(pool, Rules(15, 15))

    def information(theta):
        given = administer(form, theta, rng).given
        return (given * pool.functions.information(theta).T).sum(axis=1)

    responses = administer(form, rng.normal(size=500), rng).responses(pool)
    in_population = information(rng.normal(size=2000))
    reliability = np.mean(in_population / (in_population + 1))
    assert reliability_as_taken(pool, responses) == pytest.approx(reliability, abs=0.005)
    se = np.mean(1 / information(np.ones(500))) ** 0.5
    assert conditional_se(pool, responses, 1, "eap") == pytest.approx(se, rel=0.02)
