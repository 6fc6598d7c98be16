"""One battery over every model: values, derivatives, extremes, recovery and coverage."""

from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import MODELS, EngineError, Population, calibrate, simulate
from ogive.engine.simulation import standard_bank
from tests.engine import brute_force

every_model = pytest.mark.parametrize("name", MODELS)
THETA = np.linspace(-5, 5, 21)


def difference(function, step=1e-5):
    return (function(step) - function(-step)) / (2 * step)


@every_model
def test_probabilities_follow_the_formula(name):
    bank = standard_bank(name, 5, seed=0)
    expected = [brute_force.log_chances(name, curve, THETA) for curve in bank.curves()]
    np.testing.assert_allclose(
        bank.log_probabilities(THETA), np.swapaxes(expected, 0, 1), atol=1e-12
    )
    np.testing.assert_allclose(np.exp(bank.log_probabilities(bank.b50[:, None])), 0.5)


@every_model
def test_a_model_knows_whether_its_log_odds_are_linear(name):
    wrong, right = standard_bank(name, 5, seed=0).log_probabilities(THETA)
    assert MODELS[name].has_linear_log_odds == np.allclose(np.diff(right - wrong, 2), 0)


@every_model
def test_derivatives_match_differences(name):
    model, values = MODELS[name], standard_bank(name, 5, seed=0).values
    logs, first, second = model.theta_derivatives(values, THETA)
    for order, found in enumerate([first, second]):
        expected = difference(lambda h, n=order: model.theta_derivatives(values, THETA + h)[n])
        np.testing.assert_allclose(found, expected, atol=1e-7, rtol=1e-7)
    expected = (np.exp(logs) * first**2).sum(axis=0)
    np.testing.assert_allclose(model.information(values, THETA), expected, atol=1e-12)
    a, b, shape = values[:, :, None]
    z = a * (THETA - b)
    expected = difference(lambda h: model.logs(z, shape + h))
    np.testing.assert_allclose(model.shape_slopes(z, shape, logs), expected, atol=1e-7, rtol=1e-7)


@every_model
@pytest.mark.filterwarnings("error")
def test_extremes_are_finite_and_monotonic(name):
    model = MODELS[name]
    shape = np.array({"3pl": [0, 0.5], "lpe": [0.01, 100]}.get(name, [0.0]))[:, None]
    tail = np.array([20, 40, 199, 201, 800, 1e4, 1e9])
    z = np.concatenate([-tail[::-1], [0], tail]) + 0 * shape
    logs = model.logs(z, shape)
    slopes = model.slopes(z, shape, logs)
    others = model.curvatures(z, shape, slopes), model.shape_slopes(z, shape, logs)
    assert np.isfinite([logs, slopes, *others]).all()
    np.testing.assert_allclose(np.exp(logs).sum(axis=0), 1, atol=1e-14)
    assert (np.diff(logs[0]) <= 1e-15).all()
    assert (np.diff(logs[1]) >= -1e-15).all()


@every_model
def test_rescaling_keeps_the_curves(name):
    model, values = MODELS[name], standard_bank(name, 5, seed=0).values
    slope = 1.7 if model.has_slope else 1
    moved = model.log_probabilities(model.rescale(values, slope, 0.4), slope * THETA + 0.4)
    np.testing.assert_allclose(moved, model.log_probabilities(values, THETA), atol=1e-12)
    with pytest.raises(EngineError, match="stretched"):
        model.rescale(values, -1 if model.has_slope else 2, 0)


def test_the_cllm_has_its_published_chance_and_information():
    values = np.array([[1.0], [0.0], [0.0]])
    q, p = np.exp(MODELS["cllm"].log_probabilities(values, THETA[:15]))[:, 0]
    assert p[10].round(4) == 0.6321
    found = MODELS["cllm"].information(values, THETA[:15])[0]
    np.testing.assert_allclose(found, q / p * np.log(q) ** 2)


@every_model
def test_curves_are_recovered(name):
    truth = standard_bank(name, 20, seed=1)
    if not truth.model.has_slope:
        truth = replace(truth, population=Population(sd=0.6))
    fit = calibrate(simulate(truth, 10_000, seed=1).responses, name, standard_errors=False)
    theta = truth.population.theta(np.linspace(-1.5, 1.5, 7))
    errors = np.exp(fit.parameters.log_probabilities(theta)) - np.exp(
        truth.log_probabilities(theta)
    )
    assert np.sqrt(np.mean(errors**2)) < 0.012
    assert fit.parameters.population.sd == pytest.approx(truth.population.sd, abs=0.02)


@every_model
def test_standard_errors_cover_the_truth(name):
    names, covered = MODELS[name].parameter_names, []
    for seed in range(25):
        truth = standard_bank(name, 16, seed)
        fit = calibrate(simulate(truth, 1000, seed).responses, name)
        for found, true in zip(fit.curves(), truth.curves(), strict=True):
            covered.append([abs(found[n] - true[n]) < 1.96 * found[f"{n}_se"] for n in names])
    coverage = np.mean(covered, axis=0)
    assert (coverage > 0.91).all()
    # Where the data barely pin a parameter, a prior wider than the truth makes intervals generous.
    assert name in ("3pl", "lpe") or (coverage < 0.985).all()


@pytest.mark.parametrize("family", ["normal", "gumbel"])
def test_a_population_has_its_mean_sd_and_derivatives(family):
    population = Population(family, 0.5, 2)
    expected = brute_force.log_prior(population, THETA)
    np.testing.assert_allclose(population.log_density(THETA), expected)
    first, second = population.derivatives(THETA)
    assert first == pytest.approx(difference(lambda h: population.log_density(THETA + h)), abs=1e-7)
    assert second == pytest.approx(difference(lambda h: population.derivatives(THETA + h)[0]))
    draws = population.theta(population.standard.sample(np.random.default_rng(0), 100_000))
    assert (draws.mean(), draws.std()) == pytest.approx((0.5, 2), abs=0.02)
