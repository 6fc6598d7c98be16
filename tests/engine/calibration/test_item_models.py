"""A model for each item, and partial credit."""

import numpy as np
import pytest

from ogive.engine import (
    PARTIAL_CREDIT,
    Domc,
    EngineError,
    Item,
    Parameters,
    Population,
    Responses,
    calibrate,
    score,
    simulate,
)
from ogive.engine.simulation import standard_bank
from studies.cohorts import ids
from tests.engine.brute_force import mixture_of_models

SCORES = [(0, 1), (0, 1, 2, 3), (0, 2)]


def points(model="2pl", examinees=500, items=9):
    bank = standard_bank(model, items, 1, SCORES)
    return bank, simulate(bank, examinees, 1).responses.points.reshape(examinees, -1).copy()


@pytest.mark.parametrize(
    ("model", "options", "expected", "count"),
    [
        ("rasch", {}, "rasch pcm pcm", 15 + 1),
        ("cllm", {}, "cllm pcm pcm", 15 + 2),
        ("2pl", {}, "2pl gpcm gpcm", 15 + 9),
        ("2pl", {"partial_credit": "pcm"}, "2pl pcm pcm", 15 + 3 + 1),
        ("rasch", {"partial_credit": "graded"}, "rasch graded graded", 15 + 6 + 1),
        ("pcm", {}, "pcm pcm pcm", 15 + 1),
        ("2pl", {"item_models": {"q3": "3pl", "q2": "graded"}}, "2pl graded 3pl", 15 + 9 + 1),
    ],
)
def test_each_item_gets_its_model(model, options, expected, count):
    bank, matrix = points()
    fit = calibrate(Responses.from_matrix(matrix, items=bank.items), model, **options)
    assert [row["model"] for row in fit.curves()[:3]] == expected.split()
    assert fit.parameter_count == count
    again = Parameters.from_curves(model, fit.parameters.population, bank.items, fit.curves())
    assert again.curves() == fit.parameters.curves()


def test_a_later_family_shares_one_slope_which_anchors_then_hold():
    truth = mixture_of_models(1, 36)
    responses = simulate(truth, 3000, 1).responses
    fit = calibrate(responses, "cllm", item_models=truth.model_names)
    for family in (["rasch", "pcm"], ["nllm"]):
        ((a, se),) = {(row["a"], row["a_se"]) for row in fit.curves() if row["model"] in family}
        assert abs(a - 1.4) < 3 * se < 0.2
    assert all("a" not in row for row in fit.curves() if row["model"] == "cllm")

    anchors = truth.only(ids(truth)[:18])
    linked = calibrate(responses, "cllm", item_models=truth.model_names, anchors=anchors)
    assert [row["a"] for row in linked.curves() if row["model"] == "pcm"] == pytest.approx(
        [1.4] * 4
    )
    with pytest.raises(EngineError, match="anchors' models: q01"):
        calibrate(responses, "cllm", item_models={"q01": "2pl"}, anchors=anchors)


def test_with_no_item_in_the_first_family_the_sd_sets_the_unit():
    bank = standard_bank("pcm", 8, 1)
    responses = simulate(bank, 500, 1).responses
    plain, sloped = (calibrate(responses, model, estimator="ml") for model in ("rasch", "cllm"))
    assert sloped.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-3)
    assert sloped.curves()[0]["a"] == pytest.approx(plain.parameters.population.sd, abs=1e-3)


def test_the_raw_score_is_sufficient_under_the_pcm_with_items_worth_0_or_2():
    bank, matrix = points("rasch")
    scores = score(bank, Responses.from_matrix(matrix, items=bank.items))
    assert scores.raw_score.tolist() == matrix.sum(axis=1).tolist()
    assert len(set(scores.theta.round(9))) == len(set(scores.raw_score))


@pytest.mark.parametrize("unused", [0, 1, 3])
@pytest.mark.parametrize("model", PARTIAL_CREDIT)
def test_an_unused_category_gets_a_finite_estimate_and_a_warning(model, unused):
    bank, matrix = points()
    matrix[matrix[:, 1] == unused, 1] = 2
    responses = Responses.from_matrix(matrix, items=bank.items)
    fit = calibrate(responses, "2pl", partial_credit=model)
    (warning,) = fit.warnings
    assert (warning.code, warning.item_id) == ("unused_category", "q2")
    assert f"No one scored {unused}," in warning.message
    assert np.isfinite(fit.standard_errors).all()
    Parameters.from_curves("2pl", Population(), bank.items, fit.curves())
    again = simulate(fit.parameters, 5000, 2).responses.only(["q2"])
    assert np.mean(again.points == unused) < 0.02
    with pytest.raises(EngineError, match="no finite estimate for q2"):
        calibrate(responses, "2pl", partial_credit=model, estimator="ml")


@pytest.mark.parametrize("model", PARTIAL_CREDIT)
def test_a_long_essay_beside_short_items(model):
    bank = standard_bank("2pl", 20, 1)
    data, rng = simulate(bank, 1000, 1), np.random.default_rng(1)
    essay = np.round(10 + 3 * data.theta + rng.normal(0, 2, 1000)).clip(0, 20)
    matrix = np.column_stack([data.responses.points.reshape(1000, -1), essay])
    responses = Responses.from_matrix(matrix, items=[*bank.items, Item("e", max_score=20)])
    fit = calibrate(responses, "2pl", partial_credit=model)
    expected = fit.parameters.expected_scores(np.array([-1.0, 0, 1]))[-1]
    assert expected == pytest.approx([7, 10, 13], abs=0.35)
    assert (fit.standard_errors > 0).all()


def test_models_that_cannot_be_are_refused():
    bank, matrix = points(examinees=50)
    counts = np.zeros_like(matrix)
    counts[:, 0] = 1
    responses = Responses.from_matrix(matrix, counts, [Item("q1", Domc(1, 2)), *bank.items[1:]])
    for options, message in [
        ({"item_models": {"q2": "rasch"}}, "q2 has 4 scores"),
        ({"item_models": {"q0": "rasch"}}, "not here: q0"),
        ({"item_models": {"q1": "4pl"}}, "no model '4pl'"),
        ({"partial_credit": "2pl"}, "partial_credit must be one of"),
        ({"item_models": {"q4": "lpe"}, "schedule_effect": "linear"}, "q1 follows the model 2pl"),
    ]:
        with pytest.raises(EngineError, match=message):
            calibrate(responses, "2pl", **options)
    assert calibrate(responses, "2pl", item_models={"q1": "lpe"}, schedule_effect="linear").records
