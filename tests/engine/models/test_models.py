"""One battery over every model: values, derivatives, extremes, recovery and coverage."""

from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import MODELS, EngineError, Population, calibrate, simulate
from ogive.engine.models.base import ROWS
from ogive.engine.simulation import standard_bank
from tests.engine import brute_force
from tests.engine.brute_force import EVERY_BANK, any_bank, logs_of

every_model = pytest.mark.parametrize("name", MODELS)
every_bank = pytest.mark.parametrize("name", EVERY_BANK)
THETA = np.linspace(-5, 5, 21)


def difference(function, step=1e-5):
    return (function(step) - function(-step)) / (2 * step)


@every_bank
def test_probabilities_follow_the_formula(name):
    bank = any_bank(name, 10, seed=0)
    logs, curve = bank.functions.logs(THETA), bank.index.categories.curve
    for at, expected in enumerate(logs_of(bank, THETA)):
        np.testing.assert_allclose(logs[curve == at], expected, atol=1e-12)
    np.testing.assert_allclose(bank.functions.expected_shares(bank.b50[:, None]), 0.5)


@every_model
def test_a_model_knows_whether_its_log_odds_are_linear(name):
    lowest, *others = logs_of(standard_bank(name, 5, seed=0), THETA)[0]
    assert MODELS[name].has_linear_log_odds == np.allclose(np.diff(others - lowest, 2), 0)


@every_bank
def test_derivatives_match_differences(name):
    functions = any_bank(name, 10, seed=0).functions
    logs, first, second = functions.derivatives(THETA)
    for order, found in enumerate([first, second]):
        expected = difference(lambda h, n=order: functions.derivatives(THETA + h)[n])
        np.testing.assert_allclose(found, expected, atol=1e-7, rtol=1e-7)
    expected = functions.categories.per_curve(np.exp(logs) * first**2)
    np.testing.assert_allclose(functions.information(THETA), expected, atol=1e-12)
    for block in functions.blocks:
        model, steps = block.model, block.at(functions.values, THETA)
        expected = difference(
            lambda h, m=model, s=steps: m.category_logs(s._replace(shape=s.shape + h))
        )
        found = model.shape_slopes(steps.z[0], steps.shape, logs[block.rows])
        np.testing.assert_allclose(found, expected, atol=1e-7, rtol=1e-7)


@every_model
@pytest.mark.filterwarnings("error")
def test_extremes_are_finite_and_split_into_a_rising_and_a_falling_part(name):
    curves = [
        {"a": 1, "b": 0, "c": 0, "xi": 0.01, "steps": [-20, 0, 1e-9, 20]},
        {"a": 1, "b": 0, "c": 0.5, "xi": 100, "steps": [0, 1], "scores": (0, 1, 100)},
    ]
    functions = brute_force.bank(name, curves).functions
    tail = np.array([20, 40, 199, 201, 800, 1e4, 1e9])
    theta = np.concatenate([-tail[::-1], [0], tail])
    logs, *others = functions.derivatives(theta)
    assert np.isfinite([logs, *others]).all()
    for block in functions.blocks:
        steps, own = block.at(functions.values, theta), logs[block.rows]
        assert np.isfinite(block.model.step_slopes(steps, own)).all()
        assert np.isfinite(block.model.shape_slopes(steps.z[0], steps.shape, own)).all()
    np.testing.assert_allclose(functions.categories.per_curve(np.exp(logs)), 1, atol=1e-14)
    rising = functions.categories.rising(logs)
    assert (np.diff(rising) >= -1e-15).all()
    assert (np.diff(logs - rising) <= 1e-15 * np.maximum(-rising[:, :-1], 1)).all()


@every_bank
def test_rescaling_keeps_the_curves(name):
    bank = any_bank(name, 10, seed=0)
    slope = 1.7 if bank.model.has_slope else 1
    moved = bank.rescaled(slope, 0.4).functions.logs(slope * THETA + 0.4)
    np.testing.assert_allclose(moved, bank.functions.logs(THETA), atol=1e-12)
    with pytest.raises(EngineError, match="stretched"):
        bank.rescaled(-1 if bank.model.has_slope else 2, 0)


def test_the_cllm_has_its_published_chance_and_information():
    functions = brute_force.bank("cllm", [{"b": 0}]).functions
    q, p = np.exp(functions.logs(THETA[:15]))
    assert p[10].round(4) == 0.6321
    np.testing.assert_allclose(functions.information(THETA[:15])[0], q / p * np.log(q) ** 2)


def refit(truth, examinees, seed, **options):
    responses = simulate(truth, examinees, seed).responses
    return calibrate(responses, truth.model.name, item_models=truth.model_names, **options)


@every_bank
def test_curves_are_recovered(name):
    truth = any_bank(name, 20, seed=1)
    if not truth.model.has_slope:
        truth = replace(truth, population=Population(sd=0.6))
    fit = refit(truth, 10_000, 1, standard_errors=False)
    theta = truth.population.theta(np.linspace(-1.5, 1.5, 7))
    errors = np.exp(fit.parameters.functions.logs(theta)) - np.exp(truth.functions.logs(theta))
    assert np.sqrt(np.mean(errors**2)) < 0.012
    assert fit.parameters.population.sd == pytest.approx(truth.population.sd, abs=0.02)


@every_model
def test_standard_errors_cover_the_truth(name):
    rows, covered = [ROWS[each] for each in MODELS[name].parameter_names], []
    for seed in range(25):
        truth = standard_bank(name, 16, seed)
        fit = refit(truth, 1000, seed)
        covered.extend(
            1.96 * fit.standard_errors > abs(fit.parameters.values - truth.values)[rows].T
        )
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
