"""MAP, WLE and ML, influence, person fit and luck, against brute force on the curves alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from ogive.engine import (
    Domc,
    Item,
    Outcome,
    Parameters,
    Population,
    Responses,
    score,
    simulate,
)
from ogive.engine.scoring.assessment import Assessor
from ogive.engine.scoring.luck import balanced_schedules, luck
from ogive.engine.scoring.person_fit import lz_star
from ogive.engine.simulation import domc_paper_design, standard_bank
from tests.engine.brute_force import DICHOTOMOUS

GRID = np.linspace(-14, 14, 28_001)


def chances(parameters, theta):
    return parameters.expected_scores(np.atleast_1d(theta).astype(float))


def log_likelihoods(parameters, right, theta):
    logs = parameters.functions.logs(np.atleast_1d(theta).astype(float))
    return logs[parameters.index.categories.rows(right.astype(int))]


def information(parameters, theta, h=1e-5):
    p, slope = (
        chances(parameters, theta),
        (chances(parameters, theta + h) - chances(parameters, theta - h)) / (2 * h),
    )
    return float((slope**2 / (p * (1 - p))).sum())


def rows(responses):
    return responses.outcome.reshape(len(responses), -1)


@pytest.mark.parametrize("family", ["normal", "gumbel"])
@pytest.mark.parametrize("model", DICHOTOMOUS)
def test_map_and_ml_find_the_maximum(model, family):
    bank = standard_bank(model, 25, seed=1)
    bank = replace(bank, population=Population(family, 0.3, 1.2))
    responses = simulate(bank, 6, seed=2, theta=np.linspace(-0.5, 1, 6)).responses
    for method in ("map", "ml"):
        found = score(bank, responses, method)
        for right, theta, se in zip(rows(responses), found.theta, found.se, strict=True):

            def height(at, right=right, method=method):
                prior = bank.population.log_density(np.atleast_1d(at)) if method == "map" else 0
                return log_likelihoods(bank, right, at).sum(axis=0) + prior

            near = GRID[::20][height(GRID[::20]).argmax()]
            best = minimize_scalar(
                lambda at: -height(at)[0], bracket=(near - 0.02, near, near + 0.02)
            )
            assert theta == pytest.approx(best.x, abs=1e-6)
            if method == "ml":
                assert se == pytest.approx(information(bank, theta) ** -0.5, rel=1e-5)


@pytest.mark.parametrize("model", DICHOTOMOUS)
def test_wle_solves_warms_equation(model):
    bank, h = standard_bank(model, 12, seed=3), 1e-4
    responses = simulate(bank, 8, seed=4).responses
    for right, theta in zip(rows(responses), score(bank, responses, "wle").theta, strict=True):
        low, p, high = chances(bank, [theta - h, theta, theta + h]).T
        first, second = (high - low) / (2 * h), (high - 2 * p + low) / h**2
        variance = np.maximum(p * (1 - p), 1e-12)
        weight = (first * second / variance).sum() / (2 * (first**2 / variance).sum())
        assert ((right - p) * first / variance).sum() + weight == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("model", DICHOTOMOUS)
def test_only_ml_is_undefined_when_all_is_right_or_all_is_wrong(model):
    bank = standard_bank(model, 10, seed=5)
    responses = Responses.from_matrix([[0] * 10, [1] * 10, [np.nan] * 10], items=bank.items)
    for method in ("eap", "map", "wle", "ml"):
        found = score(bank, responses, method)
        defined = [method != "ml"] * 2 + [False]
        assert np.isfinite(found.theta).tolist() == np.isfinite(found.se).tolist() == defined


@pytest.mark.parametrize(("shift", "sd"), [(17, 0.1), (-17, 0.1), (17, 5), (-17, 5)])
@pytest.mark.parametrize("model", ["cllm", "nllm", "rasch", "2pl", "lpe"])
def test_wle_and_ml_owe_nothing_to_a_population_far_from_the_items(model, shift, sd):
    near = standard_bank(model, 10, seed=5)
    far = replace(near.rescaled(1, shift), population=Population(sd=sd))
    responses = Responses.from_matrix(np.tri(11, 10, -1), items=near.items)
    for method in ("wle", "ml"):
        expected = score(near, responses, method).theta + shift
        assert score(far, responses, method).theta == pytest.approx(expected, abs=1e-6, nan_ok=True)


def test_an_unanswered_item_with_no_count_uses_the_average_curve():
    items = [Item("d", Domc(1, 2)), Item("s")]
    curves = [{"item_id": "d", "scheduled_options": k, "b": b} for k, b in ((1, -1), (2, 2))]
    bank = Parameters.from_curves("rasch", Population(), items, [*curves, {"item_id": "s", "b": 0}])
    outcomes = np.array([Outcome.OMITTED, Outcome.RIGHT], np.uint8)
    responses = Responses(
        bank.items, np.array([0, 2]), np.arange(2, dtype=np.uint16), np.zeros(2, np.uint8), outcomes
    )
    p = chances(bank, GRID)
    best = GRID[((1 - p[:2].mean(axis=0)) * p[2]).argmax()]
    assert score(bank, responses, "ml").theta[0] == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("items", [1, 4, 30])
@pytest.mark.parametrize("model", DICHOTOMOUS)
def test_chances_above_cuts_and_the_influence_flag_match_brute_force(model, items):
    bank, cuts = standard_bank(model, items, seed=6), np.array([-0.713, 0.2, 5])
    bank = replace(bank, values=bank.values * [[2 if bank.model.has_slope else 1], [2], [1]])
    patterns = np.random.default_rng(7).random((25, items)) < np.linspace(0.05, 0.95, 25)[:, None]
    responses = Responses.from_matrix(patterns, items=bank.items)
    assessor = Assessor(bank, bank.items, cuts)
    together, grid = assessor.assess(responses), GRID[::4]
    for record, right in enumerate(patterns):
        terms = log_likelihoods(bank, right, grid)
        others = [np.delete(terms, item, axis=0).sum(axis=0) for item in range(items)]
        logs = np.array([terms.sum(axis=0), *others]) - grid**2 / 2
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        theta, *without = weights @ grid
        se = np.sqrt(weights[0] @ (grid - theta) ** 2)
        above = 1 - np.interp(cuts, grid, weights[0].cumsum() - weights[0] / 2)
        for assessed, at in ((together, record), (assessor.assess(responses.take([record])), 0)):
            assert assessed[at].above == pytest.approx(above, abs=1e-4)
            assert assessed[at].has_influential_response == (
                np.abs(np.array(without) - theta).max() > se
            )


@pytest.mark.parametrize("model", ["cllm", "2pl", "3pl"])
def test_lz_star_is_standard_on_sound_records_and_finds_reversed_ones(model):
    bank = standard_bank(model, 60, seed=8)
    responses = simulate(bank, 4000, seed=9).responses
    assessor = Assessor(bank, bank.items)
    sound = lz_star(assessor.pointwise(responses), score(bank, responses).theta)
    assert (sound.mean(), sound.std()) == pytest.approx((0, 1), abs=0.06)
    reversed_ = Responses.from_matrix([bank.values[1] > 0], items=bank.items)
    assert lz_star(assessor.pointwise(reversed_), score(bank, reversed_).theta) < -4


def test_luck_is_what_the_counts_add_to_the_expected_score():
    bank = Parameters.from_curves(
        "rasch",
        Population(),
        [Item("d", Domc(2, 3))],
        [{"item_id": "d", "scheduled_options": k, "b": b} for k, b in ((2, 0), (3, np.log(3)))],
    )
    responses = Responses.from_matrix([[1], [0]], [[2], [3]], bank.items)
    assessor = Assessor(bank, bank.items)
    points, fair = luck(
        assessor.pointwise(responses), assessor.pointwise(responses, averaged=True), np.zeros(2)
    )
    assert fair == pytest.approx([1 / 3] * 2)  # P is 1/2 with chance 1/3, and 1/4 with chance 2/3
    assert points == pytest.approx([1 / 2 - 1 / 3, 1 / 4 - 1 / 3])


@pytest.mark.parametrize("length", [3, 12, 59])
def test_balancing_keeps_each_count_close_to_its_chance(length):
    bank, (form, _) = domc_paper_design(10)
    form = bank.only(form[-length:])
    counts = balanced_schedules(form, 600, np.random.default_rng(11)).counts
    shares = (counts[:, form.index.item] == form.index.scheduled).mean(axis=0)
    assert np.abs(shares - form.index.probability).max() < 0.1
