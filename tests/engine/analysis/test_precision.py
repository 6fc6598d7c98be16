from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

from ogive.engine import MODELS, EngineError, Population, score, simulate
from ogive.engine.analysis import precision
from ogive.engine.analysis.precision import form_profiles, item_profiles, marginal_reliability
from ogive.engine.analysis.probit import cll_to_probit
from ogive.engine.simulation import domc_paper_design, standard_bank
from tests.engine.brute_force import bank, log_chances, log_prior

THETA = np.linspace(-3, 2, 11)
CURVE = {"a": 1.3, "b": 0.4, "c": 0.2, "xi": 1.7, "steps": [-0.8, 0.3, 1.7]}


def chance_and_information(model, curve, theta):
    below, at, above = (np.exp(log_chances(model, curve, theta + h)) for h in (-1e-5, 0, 1e-5))
    return np.arange(len(at)) @ at, (((above - below) / 2e-5) ** 2 / at).sum(axis=0)


@pytest.mark.parametrize("model", MODELS)
def test_information_matches_finite_differences(model):
    parameters = bank(model, [CURVE])
    chance, information = chance_and_information(model, parameters.curves()[0], THETA)
    found = item_profiles(parameters, THETA)["1"].average
    assert found.expected_score == pytest.approx(chance)
    assert found.information == pytest.approx(information, rel=1e-5)
    assert found.se == pytest.approx(information**-0.5, rel=1e-5)
    far = form_profiles(parameters, [-1e3, 1e3]).average
    assert (far.information < 1e-50).all()
    assert (far.se > 1e20).all()


def test_the_cllms_published_information():
    found = item_profiles(bank("cllm", [{"b": 0}]), [0, 1])["1"].average
    p = found.expected_score
    assert p[0] == pytest.approx(0.6321, abs=1e-4)
    assert found.information == pytest.approx((1 - p) / p * np.log(1 - p) ** 2)


def test_a_form_is_averaged_over_every_schedule(monkeypatch):
    monkeypatch.setattr(precision, "_CELLS", 4 * len(THETA))
    form = domc_paper_design(0)[0].only(["q01", "q60", "q83"])
    curves = {
        (row["item_id"], row["scheduled_options"]): chance_and_information("lpe", row, THETA)
        for row in form.curves()
    }

    def total(counts):
        return np.sum([curves[key] for key in zip(("q01", "q60", "q83"), counts, strict=True)], 0)

    # The last key's place, in each equally likely order of the options.
    every = product([1, 2, 3, 4], [2, 3, 3, 4, 4, 4], [3] + [4] * 3 + [5] * 6)
    found = form_profiles(form, THETA)
    assert list(found.by_count) == [1, 2, 3, 4, 5]
    for profile, expected in [
        (found.average, np.mean([total(counts) for counts in every], axis=0)),
        (found.by_count[1], total([1, 2, 3])),
        (found.by_count[3], total([3, 3, 3])),
        (found.by_count[5], total([4, 4, 5])),
    ]:
        assert np.array([profile.expected_score, profile.information]) == pytest.approx(expected)
    items = item_profiles(form, THETA)
    assert sum(i.average.information for i in items.values()) == pytest.approx(
        found.average.information
    )
    assert items["q83"].by_count[4].information == pytest.approx(curves["q83", 4][1])


@pytest.mark.parametrize("population", [Population("normal", 1, 0.4), Population("gumbel", -1, 2)])
def test_reliability_integrates_over_the_population(population):
    form = bank("2pl", [{"a": 6, "b": 0.5}, {"a": 1, "b": -1}], population)

    def share(theta):
        information = form_profiles(form, theta).average.information[0]
        return np.exp(log_prior(population, theta)) / (1 + 1 / (information * population.sd**2))

    expected = integrate.quad(share, -20, 30, points=[-2, 0, 0.5, 1, 3], limit=200)[0]
    assert marginal_reliability(form) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("model", [*MODELS, "domc"])
def test_reliability_is_near_the_squared_correlation_of_scores_with_ability(model):
    form = domc_paper_design(1)[0] if model == "domc" else standard_bank(model, 30, 1)
    data = simulate(form, 10_000, 1)
    observed = np.corrcoef(score(form, data.responses).theta, data.theta)[0, 1] ** 2
    assert marginal_reliability(form) == pytest.approx(observed, abs=0.02)


@pytest.mark.parametrize("theta", [[], [np.nan], [[0, 1]]])
def test_bad_abilities_are_refused(theta):
    with pytest.raises(EngineError, match="theta"):
        form_profiles(bank("cllm", [CURVE]), theta)


def test_the_probit_constant_is_the_published_one():
    constant, largest_error = cll_to_probit()
    assert (round(constant, 5), round(largest_error, 3)) == (1.35031, 0.073)
    theta = np.linspace(-6, 6, 10_001)
    errors = stats.norm.cdf(theta) - stats.gumbel_l.cdf(constant * theta - 0.577)
    assert np.abs(errors).max() == pytest.approx(largest_error)
