"""Every way of scoring, on partial credit and mixed models, against brute force."""

from dataclasses import replace
from itertools import product
from operator import getitem

import numpy as np
import pytest
from scipy import special
from scipy.optimize import brentq, minimize_scalar

from ogive.engine import (
    PARTIAL_CREDIT,
    EngineError,
    Item,
    Outcome,
    Population,
    Responses,
    Scorer,
    score,
    simulate,
)
from ogive.engine.scoring.assessment import Assessor
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.luck import luck
from ogive.engine.scoring.person_fit import lz_star
from ogive.engine.scoring.reporting import Scale
from ogive.engine.simulation import standard_bank
from studies.cohorts import mixed_bank
from tests.engine.brute_force import (
    any_bank,
    bank,
    categories_of,
    integrate,
    log_chances,
    logs_of,
)

every_bank = pytest.mark.parametrize("name", [*PARTIAL_CREDIT, "mixed"])


def differences(parameters, theta, h=1e-4):
    """P, P' and P'' of every category, item after item."""
    low, p, high = np.exp(np.vstack(logs_of(parameters, theta + np.array([-h, 0, h])))).T
    return p, (high - low) / (2 * h), (high - 2 * p + low) / h**2


@every_bank
def test_map_ml_and_wle_solve_their_equations(name):
    parameters = any_bank(name, 12, seed=1)
    responses = simulate(parameters, 4, 2, theta=np.linspace(-1, 1, 4)).responses
    found = {method: score(parameters, responses, method) for method in ("map", "ml", "wle")}
    for record, own in enumerate(categories_of(responses)):

        def height(at, own=own):
            return sum(map(getitem, logs_of(parameters, np.array([at])), own))[0]

        for method, weight in (("map", 0.5), ("ml", 0)):
            best = minimize_scalar(lambda at, w=weight: w * at**2 - height(at), (-1, 1))
            assert found[method].theta[record] == pytest.approx(best.x, abs=1e-6)
        theta = found["wle"].theta[record]
        p, first, second = differences(parameters, theta)
        information = (first**2 / p).sum()
        slope = (height(theta + 1e-5) - height(theta - 1e-5)) / 2e-5
        assert slope + (first * second / p).sum() / (2 * information) == pytest.approx(0, abs=1e-4)
        assert found["wle"].se[record] == pytest.approx(information**-0.5, rel=1e-5)


@pytest.mark.parametrize("name", PARTIAL_CREDIT)
def test_only_ml_is_undefined_and_only_at_no_points_or_full_marks(name):
    parameters = standard_bank(name, 4, 1, [(0, 1, 2)])
    responses = Responses.from_matrix([[0] * 4, [1] * 4, [2] * 4], items=parameters.items)
    for method in ("eap", "map", "wle", "ml", "summed_eap", "tcc"):
        defined = np.isfinite(score(parameters, responses, method).theta)
        assert defined.tolist() == [method != "ml", True, method != "ml"]


@every_bank
def test_summed_eap_is_the_posterior_given_the_points(name):
    parameters = any_bank(name, 9, seed=3)
    parameters = parameters.only(
        item.id for item in parameters.items[-4:][::-1][: 3 + (name == "mixed")]
    )
    table = Conversion(parameters, "summed_eap", Scale()).table
    patterns = list(product(*(enumerate(item.scores) for item in parameters.items)))
    assert table.raw_score.tolist() == sorted({sum(x for _, x in each) for each in patterns})
    for row in (0, len(table.theta) // 2, -1):

        def likelihood(at, raw_score=table.raw_score[row]):
            logs = logs_of(parameters, at)
            matching = [each for each in patterns if sum(x for _, x in each) == raw_score]
            sums = [sum(map(getitem, logs, [k for k, _ in each])) for each in matching]
            return special.logsumexp(sums, axis=0)

        expected = integrate(parameters.population, likelihood)[:2]
        assert (table.theta[row], table.se[row]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "curve", "sd"),
    [
        ("pcm", {"steps": [15, 16, 19]}, 0.1),
        ("gpcm", {"a": 8, "steps": [2, -2, 1]}, 5),
        ("gpcm", {"a": 3, "steps": [-12, -10], "scores": (0, 2, 5)}, 0.1),
    ],
)
def test_summed_eap_is_exact_for_remote_and_narrow_posteriors(model, curve, sd):
    """With one slope the points are sufficient, so any pattern with that sum has its posterior."""
    parameters = bank(model, [curve] * 30, Population(sd=sd))
    scores = np.array(parameters.items[0].scores)
    patterns = np.array([[0] * 30, [1] * 30, [0, 2, 2] * 10])
    responses = Responses.from_matrix(scores[patterns], items=parameters.items)
    found = score(parameters, responses, "summed_eap")
    for record, own in enumerate(patterns):
        counts = np.bincount(own, minlength=len(scores))
        expected = integrate(
            parameters.population, lambda t, n=counts: n @ log_chances(model, curve, t)
        )
        assert (found.theta[record], found.se[record]) == pytest.approx(expected[:2], abs=1e-6)


@every_bank
def test_tcc_inverts_the_expected_points(name):
    form = any_bank(name, 12, seed=4)
    table = Conversion(form, "tcc", Scale()).table

    def moments(theta):
        chances = [np.exp(each[:, 0]) for each in logs_of(form, np.array([theta]))]
        pairs = zip(form.items, chances, strict=True)
        first, second = np.array([[p @ np.power(i.scores, n) for n in (1, 2)] for i, p in pairs]).T
        return first.sum(), (second - first**2).sum()

    for row in (3, 9, -2):
        theta = brentq(lambda t, r=row: moments(t)[0] - table.raw_score[r], -20, 20, xtol=1e-12)
        slope = (moments(theta + 1e-5)[0] - moments(theta - 1e-5)[0]) / 2e-5
        expected = theta, moments(theta)[1] ** 0.5 / slope
        assert (table.theta[row], table.se[row]) == pytest.approx(expected, abs=1e-6)


def test_a_conversion_has_only_the_raw_scores_that_can_occur():
    form = standard_bank("pcm", 5, 1, [(0, 2)])
    conversion = Conversion(form, "summed_eap", Scale())
    assert (conversion.table.raw_score.tolist(), conversion.max_score) == ([0, 2, 4, 6, 8, 10], 10)
    assert conversion.highest == pytest.approx(conversion.table.theta[-1])
    assert conversion.place(5) == conversion.place(6)
    assert conversion.raw_cut(conversion.place(5).score).raw_score == 6
    by_pattern = Conversion(standard_bank("gpcm", 10, 1), "eap", Scale())
    assert by_pattern.raw_cut(by_pattern.place(15).score).raw_score == 15
    record = simulate(form, 1, 1).responses
    with pytest.raises(EngineError, match="cannot give a raw score of 3"):
        Scorer(form, form.items).convert(record, np.array([3]), "summed_eap")


@pytest.mark.parametrize("method", ["eap", "wle", "summed_eap", "tcc"])
def test_a_record_scores_the_same_alone_and_among_others_of_any_maximum(method):
    parameters, rng = mixed_bank("gpcm", 20, 1), np.random.default_rng(1)
    forms = [rng.choice([item.id for item in parameters.items], 8, False) for _ in range(40)]
    responses = simulate(parameters, 120, 1, forms).responses
    skipped = np.arange(len(responses.item)) % 11 == 0
    outcome = np.where(skipped, Outcome.OMITTED.value, responses.outcome)
    responses = replace(responses, outcome=outcome, scheduled=responses.scheduled * ~skipped)
    together = score(parameters, responses, method)
    assert together.raw_score.tolist() == responses.points.reshape(120, 8).sum(axis=1).tolist()
    for at in range(0, 120, 17):
        alone = score(parameters, responses.take([at]), method)
        assert alone.theta[0] == pytest.approx(together.theta[at], abs=1e-8)


@every_bank
def test_the_chance_of_a_cut_and_the_influence_flag_match_brute_force(name):
    parameters, grid = any_bank(name, 9, seed=6), np.linspace(-9, 9, 4501)
    rng = np.random.default_rng(1)
    points = np.transpose([rng.choice(item.scores, 20) for item in parameters.items])
    responses = Responses.from_matrix(points, items=parameters.items)
    found, logs = (
        Assessor(parameters, parameters.items, [0.3]).assess(responses),
        logs_of(parameters, grid),
    )
    for assessed, own in zip(found, categories_of(responses), strict=True):
        terms = np.array(list(map(getitem, logs, own)))
        weights = special.softmax(terms.sum(axis=0) - np.vstack([0 * grid, terms]) - grid**2 / 2, 1)
        theta, *without = weights @ grid
        above = 1 - np.interp(0.3, grid, weights[0].cumsum() - weights[0] / 2)
        assert assessed.above[0] == pytest.approx(above, abs=1e-4)
        assert assessed.has_influential_response == (
            np.abs(np.array(without) - theta).max() > assessed.se
        )


@every_bank
def test_lz_star_is_standard_at_the_true_ability_and_finds_random_answers(name):
    parameters, rng = any_bank(name, 45, seed=8), np.random.default_rng(1)
    data, scorer = simulate(parameters, 4000, seed=9), Scorer(parameters, parameters.items)
    sound = lz_star(scorer.pointwise(data.responses), data.theta)
    assert (sound.mean(), sound.std()) == pytest.approx((0, 1), abs=0.04)
    points = np.transpose([rng.choice(item.scores, 50) for item in parameters.items])
    random = Responses.from_matrix(points, items=parameters.items)
    assert lz_star(scorer.pointwise(random), scorer.score(random).theta).mean() < -3


def test_luck_is_counted_in_points():
    parameters = mixed_bank("gpcm", 10, 1)
    responses, scorer = simulate(parameters, 3, 1).responses, Scorer(parameters, parameters.items)
    drawn, averaged = (scorer.pointwise(responses, averaged=each) for each in (False, True))
    gained, fair = luck(drawn, averaged, np.zeros(3))
    index, logs = parameters.index, logs_of(parameters, np.zeros(1))
    means = np.array(
        [np.exp(p[:, 0]) @ index.items[i].scores for p, i in zip(logs, index.item, strict=True)]
    )
    had = responses.scheduled.reshape(3, -1)[:, index.item] == index.scheduled
    assert fair == pytest.approx([index.probability @ means] * 3)
    assert gained + fair == pytest.approx(had @ means)


@pytest.mark.parametrize("records", [1, 300])
@pytest.mark.parametrize("points", [1, 3, 100])
def test_a_score_that_the_curves_lack_is_refused(points, records):
    parameters = bank("pcm", [{"steps": [0], "scores": (0, 2)}])
    responses = Responses.from_matrix([[points]] * records, items=[Item("1", max_score=100)])
    with pytest.raises(EngineError, match=f"Item 1 has no category for a score of {points}"):
        score(parameters, responses)
