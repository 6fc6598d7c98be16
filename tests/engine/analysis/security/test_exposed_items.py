"""The test of who did better on exposed items, against enumeration, simulation and a real exam."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from ogive.engine import MODELS, Outcome, Responses, calibrate, score, simulate
from ogive.engine.analysis.security.exposed_items import find_advantages
from ogive.engine.simulation import standard_bank
from studies.cohorts import changed, ids, mixed_bank
from studies.exposed_items import Licensure
from studies.leaks import leaked
from tests.shared_data import DATA, needs_shared_data


def test_under_rasch_it_is_the_larger_of_an_enumerated_tail_and_sinharays():
    bank, pattern = standard_bank("rasch", 10, 0), np.array([1, 1, 1, 1, 0, 1, 0, 0, 0, 0])
    b, every = bank.functions.b, np.array(list(product([0, 1], repeat=10)))
    same = every[every.sum(axis=1) == pattern.sum()]
    weights = np.exp(-same @ b)
    tail = weights[same[:, :4].sum(axis=1) >= 4].sum() / weights.sum()
    responses = Responses.from_matrix([pattern], items=bank.items)
    chances = expit(score(bank, responses, "ml").theta - b)
    variances = chances * (1 - chances)
    z = (pattern - chances)[:4].sum() * np.sqrt(1 / variances[:4].sum() + 1 / variances[4:].sum())
    assert norm.sf(z) < tail  # on so short a test, the normal tail is too bold
    assert find_advantages(bank, responses, ids(bank)[:4]).p_values == pytest.approx([tail])


def test_partial_credit_in_half_points_is_enumerated_too():
    scores = [(0, 0.5, 1), (0, 1, 2), (0, 2), (0, 1, 3), (0, 1, 2), (0, 0.5, 1)]
    bank, pattern = standard_bank("pcm", 6, 1, scores), [1, 2, 0, 1, 0, 0.5]
    every = np.array(list(product(*scores)))
    same = every[every.sum(axis=1) == sum(pattern)]
    responses = Responses.from_matrix(same, items=bank.items)
    points = bank.index.categories
    logs = bank.functions.logs(np.zeros(1))[:, 0]
    chances = np.exp(
        [
            sum(logs[(points.curve == at) & (points.points == x)][0] for at, x in enumerate(row))
            for row in same
        ]
    )
    tail = chances[same[:, :2].sum(axis=1) >= 3].sum() / chances.sum()
    own = responses.take((same == pattern).all(axis=1))
    assert find_advantages(bank, own, ids(bank)[:2]).p_values == pytest.approx([tail])


@pytest.mark.parametrize(
    "model", [m if m == "lpe" else pytest.param(m, marks=pytest.mark.slow) for m in MODELS]
)
def test_it_names_knowers_and_nobody_else(model):
    bank = mixed_bank(model, 80, 1)
    honest, exposed = simulate(bank, 200, 2), ids(bank)[:40]
    knowers = (honest.theta < -0.5) & (np.arange(200) % 5 == 0)
    found = find_advantages(bank, leaked(honest.responses, knowers, exposed), exposed, alpha=0.01)
    named = [each.record for each in found.found]
    assert knowers[named].all()
    assert len(named) >= 0.8 * knowers.sum() > 5
    assert (found.p_values[~knowers] < 0.05).mean() < 0.08
    first, alone = found.found[0], score(bank, honest.responses.only(ids(bank)[40:]))
    assert first.p_value == found.p_values.min()
    assert first.exposed_points == first.exposed_max > 1.5 * first.expected_points
    assert first.rest_points == alone.raw_score[first.record]
    assert first.rest_theta == pytest.approx(alone.theta[first.record], abs=1e-6)


def test_flat_exposed_items_do_not_accuse_the_weak():
    plain = standard_bank("rasch", 160, 3)
    exposed = ids(plain)[:60]
    responses = simulate(changed(plain, exposed, steeper=0.4), 1000, 4).responses
    found = find_advantages(calibrate(responses, "rasch").parameters, responses, exposed)
    assert not found.found
    assert (found.p_values < 0.01).mean() < 0.02


@pytest.mark.parametrize("outcome", [Outcome.OMITTED, Outcome.NOT_REACHED])
def test_running_out_of_time_is_no_advantage(outcome):
    bank = standard_bank("2pl", 60, 5)
    whole = simulate(bank, 40, 6, theta=2.0).responses
    late = (whole.item >= 25) & (whole.record > 0) | (whole.record == 1) & (whole.item >= 20)
    responses = replace(whole, outcome=np.where(late, np.uint8(outcome), whole.outcome))
    found = find_advantages(bank, responses, ids(bank)[:20])
    assert (found.tested, found.found) == (39, [])
    assert np.flatnonzero(np.isnan(found.p_values)).tolist() == [1]


def test_nobody_is_tested_without_items_of_both_kinds():
    bank = standard_bank("rasch", 5, 0)
    responses = simulate(bank, 3, 0).responses
    for exposed in ([], ["unknown"], ids(bank)):
        assert find_advantages(bank, responses, exposed).tested == 0


@pytest.mark.slow
@needs_shared_data
@pytest.mark.parametrize("model", ["rasch", "cllm", "2pl"])
def test_few_unsuspected_licensure_candidates_stand_out_at_home_or_abroad(model):
    data = Licensure.read(DATA)
    flagged = data.test(model).p_values <= 0.001
    at_home, abroad, suspected = (flagged[own].mean() for own in data.groups.values())
    assert max(at_home, abroad) <= 0.002 < suspected
