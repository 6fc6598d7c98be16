from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from ogive.engine import (
    Domc,
    EngineError,
    Item,
    Outcome,
    PopulationSpec,
    Responses,
    calibrate,
    log_likelihoods,
    simulate,
)
from ogive.engine.analysis.comparison import ranking, vuong
from ogive.engine.analysis.comparison.candidates import CandidateModel, names
from ogive.engine.analysis.comparison.chi_square_sums import upper_tail
from ogive.engine.analysis.comparison.compare import compare
from ogive.engine.calibration.grouping import find_groups
from ogive.engine.simulation import domc_paper_design, standard_bank
from studies import vuong_size
from tests.engine import brute_force


def data(model, records=600, items=8):
    return simulate(standard_bank(model, items, 1), records, 1).responses


def ml(*models):
    return [{"model": model, "estimator": "ml"} for model in models]


@pytest.mark.parametrize("degrees", [1, 4, 200])
def test_equal_weights_give_the_chi_square(degrees):
    for p in (0.9, stats.chi2.sf(degrees, degrees), 0.05, 1e-6):
        found = upper_tail(np.full(degrees, 3.0), 3 * stats.chi2.isf(p, degrees))
        assert found == pytest.approx(p, rel=0.1 if degrees == 1 else 0.02)


def test_weights_of_both_signs_match_simulation():
    weights = np.array([2, 1, 1, 0.3, 0, -0.5, -1.5])
    draws = np.random.default_rng(0).chisquare(1, (400_000, len(weights))) @ weights
    for p in (0.99, 0.5, 0.05, 0.01):
        assert upper_tail(weights, np.quantile(draws, 1 - p)) == pytest.approx(p, rel=0.08)
    assert [upper_tail(np.ones(2), x) for x in (-1, 0, 1e12)] == [1, 1, 0]
    assert (upper_tail(-np.ones(2), 1), upper_tail(np.zeros(2), 0.5)) == (0, 0)


@pytest.mark.parametrize(
    ("first", "second", "standard", "domc"),
    [
        ("rasch none", "2pl free", "first_in_second", "first_in_second"),
        ("3pl free", "2pl ordered", "second_in_first", "second_in_first"),
        ("2pl none", "lpe free", "first_in_second", "first_in_second"),
        ("2pl none", "lpe linear", "first_in_second", "non_nested"),
        ("2pl free", "lpe free", "first_in_second", "non_nested"),
        ("2pl separate", "lpe separate", "first_in_second", "first_in_second"),
        ("2pl separate", "3pl free", "first_in_second", "non_nested"),
        ("lpe free", "lpe linear", "equivalent", "second_in_first"),
        ("cllm free", "2pl free", "non_nested", "non_nested"),
        ("3pl none", "lpe none", "non_nested", "non_nested"),
        ("cllm free", "cllm separate", "equivalent", "equivalent"),
    ],
)
def test_nesting(first, second, standard, domc):
    one, other = (
        CandidateModel.from_options(
            dict(zip(("model", "schedule_effect"), text.split(), strict=True))
        )
        for text in (first, second)
    )
    found = [one.relation_to(other, [Item("q", shape)]) for shape in (None, Domc(1, 4))]
    assert found == [standard, domc]


def test_populations_affect_nesting_and_names():
    specs = PopulationSpec(), PopulationSpec(sd=1), PopulationSpec("gumbel")
    free, fixed, gumbel = (
        CandidateModel.from_options({"model": "cllm", "population": each}) for each in specs
    )
    assert fixed.relation_to(free, [Item("q")]) == "first_in_second"
    assert gumbel.relation_to(free, [Item("q")]) == "non_nested"
    assert names([free, fixed, CandidateModel.from_options({"model": "2pl"})]) == [
        "cllm",
        "cllm (SD 1)",
        "2pl",
    ]


def test_record_scores_are_derivatives_of_each_records_likelihood():
    bank, forms = domc_paper_design(0)
    responses = simulate(bank, 120, 0).responses.only(forms[0][:6])
    unanswered = np.arange(len(responses.item)) % 17 == 0
    responses = replace(
        responses,
        outcome=np.where(unanswered, Outcome.OMITTED.value, responses.outcome),
        scheduled=responses.scheduled * ~unanswered,
    )
    modes = []
    calibrate(responses, "cllm", on_mode=modes.append)
    model = vuong.Expansion(modes[0], lambda: None)
    layout, mode = modes[0].objective.layout, modes[0].point.vector
    direction = 1e-5 * np.random.default_rng(0).normal(size=len(mode))
    up, down = (
        log_likelihoods(layout.parameters(layout.decode(mode + s * direction)), responses)
        for s in (1, -1)
    )
    (scores,) = model.record_scores()
    assert direction @ scores == pytest.approx((up - down) / 2, abs=1e-7)


def test_z_matches_brute_force_likelihoods():
    responses = data("cllm", 400, 3)
    found = compare(responses, ml("cllm", "rasch"))
    patterns, counts = np.unique(responses.outcome.reshape(-1, 3), axis=0, return_counts=True)
    cllm, rasch = (
        np.repeat(
            [
                brute_force.posterior(
                    model.name,
                    model.fit.parameters.population,
                    list(zip(model.fit.curves(), pattern, [1] * 3, strict=True)),
                )[2]
                for pattern in patterns
            ],
            counts,
        )
        for model in found.models
    )
    test = found.pairs[0].vuong
    assert test.variance == pytest.approx(np.var(cllm - rasch), rel=1e-4)
    assert test.z == pytest.approx(20 * np.mean(cllm - rasch) / np.std(cllm - rasch), rel=1e-4)


def test_the_nested_test_is_the_classical_one_where_the_model_holds():
    (pair,) = compare(data("rasch", 10_000), ml("2pl", "rasch"), folds=2).pairs
    assert pair.relation == "second_in_first"
    assert pair.vuong.p == pytest.approx(stats.chi2.sf(pair.vuong.likelihood_ratio, 7), abs=0.02)


@pytest.mark.parametrize(("null", "fields"), [(0, ("variance_p", "p")), (-1, ("p",))])
def test_p_values_are_uniform_under_the_null(null, fields):
    tests = [vuong_size.replicate(vuong_size.NULLS[null], seed) for seed in range(60)]
    for field in fields:
        assert stats.kstest([getattr(test, field) for test in tests], "uniform").pvalue > 0.01


def test_the_true_model_is_recommended_and_a_false_restriction_rejected():
    shares = []
    found = compare(data("2pl", 2000, 12), ["rasch", "2pl", "cllm"], progress=shares.append)
    assert (found.recommendation.model, found.recommendation.tied_with) == ("2pl", [])
    assert [pair.vuong.preferred for pair in found.pairs] == ["second", "first", "first"]
    for model in found.models:
        assert 0 < model.fit.log_likelihood - model.held_out.log_likelihood < 60
    assert shares == sorted(shares)
    assert 0.9 < shares[-1] <= 1


def test_held_out_records_are_never_fitted():
    responses = data("rasch", 100)
    fold = ranking.assign_folds(responses, find_groups(responses), 2, seed=3)
    halves = responses.take(fold == 0), responses.take(fold == 1)
    expected = np.concatenate(
        [log_likelihoods(calibrate(halves[1 - n], "rasch").parameters, halves[n]) for n in (0, 1)]
    )
    held_out = compare(responses, ["rasch", "cllm"], folds=2, seed=3).models[0].held_out
    assert held_out.log_likelihood == pytest.approx(expected.sum())
    assert held_out.se == pytest.approx(100 * stats.sem(expected))


def test_folds_share_each_form_evenly():
    bank, forms = domc_paper_design(0)
    responses = simulate(bank, 40, 0, forms).responses
    fold = ranking.assign_folds(responses, find_groups(responses), 5, seed=0)
    assert np.bincount(fold[::2]).tolist() == np.bincount(fold[1::2]).tolist() == [4] * 5
    assert (fold != ranking.assign_folds(responses, find_groups(responses), 5, seed=1)).any()


def test_a_tie_is_admitted_and_goes_to_the_simpler_model():
    noise = np.resize([1.0, -1.0], 100)  # a total with a standard error of about 10
    ranks = ranking.rank({"small": noise - 0.15, "bad": noise - 0.25, "large": 0 * noise})
    advice = ranking.recommend(ranks, {"bad": 1, "small": 2, "large": 3}, [])
    assert (list(ranks), advice.model, advice.tied_with) == (
        ["large", "small", "bad"],
        "small",
        ["large"],
    )
    assert "cannot choose between large and small" in advice.text
    assert advice.text.endswith("These models are clearly worse: bad.")


def test_equivalent_models_tie_and_are_not_tested():
    found = compare(data("cllm"), ["cllm", *ml("cllm")])
    assert [model.held_out.tied for model in found.models] == [True, True]
    assert (found.pairs[0].relation, found.pairs[0].vuong) == ("equivalent", None)


def test_a_fold_that_fails_keeps_the_fit():
    found = compare(data("rasch", 21), ["rasch", "cllm"])
    assert found.recommendation.model is None
    assert all(model.fit and "Cross-validation" in str(model.error) for model in found.models)


def test_empty_records_and_items_seen_once_change_no_ranking():
    marks = np.full((202, 9), np.nan)
    marks[2:, :8], marks[2, 8] = data("cllm", 200).outcome.reshape(-1, 8), 1
    found = compare(Responses.from_matrix(marks), ["cllm", "nllm"])
    assert (found.models[0].fit.records, found.models[0].held_out.rank) == (200, 1)


def test_models_too_large_for_eigenvalues_keep_z(monkeypatch):
    monkeypatch.setattr(vuong, "MAX_PARAMETERS", 10)
    nested, small, large = compare(data("cllm"), ["rasch", "2pl", "cllm"]).pairs
    assert (nested.vuong.p, large.vuong.variance_p, large.vuong.preferred) == (None, None, None)
    assert large.vuong.z < 0 < small.vuong.variance_p


@pytest.mark.parametrize("models", [["cllm"], ["cllm", "cllm"], ["cllm", "4pl"], ["cllm", {}]])
def test_bad_lists_of_models_are_refused(models):
    with pytest.raises(EngineError):
        compare(data("cllm", 30), models)
