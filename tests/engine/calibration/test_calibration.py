from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import (
    MODELS,
    Domc,
    EngineError,
    Item,
    Outcome,
    Parameters,
    Population,
    PopulationSpec,
    Responses,
    calibrate,
    log_likelihoods,
    score,
    simulate,
)
from ogive.engine.simulation import domc_paper_design, standard_bank
from studies.option_bank import OptionBank

BANK = standard_bank("2pl", 20, seed=0)
IDS = [item.id for item in BANK.items]
NODES = np.linspace(-4, 4, 41)


def marks(examinees=400):
    return simulate(BANK, examinees, seed=0).responses.outcome.reshape(examinees, -1).astype(float)


def fit_marks(matrix, model="2pl", **options):
    return calibrate(Responses.from_matrix(matrix, items=IDS), model, **options)


def warned(fit):
    return {(warning.code, warning.item_id) for warning in fit.warnings}


def refusal(responses, *arguments, **options):
    with pytest.raises(EngineError) as raised:
        calibrate(responses, *arguments, **options)
    return raised.value.code, str(raised.value)


def chances(parameters, theta):
    return parameters.expected_scores(theta)


def reversals(parameters):
    same_item = np.diff(parameters.index.item) == 0
    return (np.diff(chances(parameters, NODES), axis=0)[same_item] > 0).any(axis=1).sum()


def recovery(seed, by_option):
    """Curve RMSE, coverage, slope and reversals, on the sample's own scale."""
    truth, forms = domc_paper_design(seed)
    options = OptionBank.random(truth.items, seed)
    data = options.simulate(648, seed, forms) if by_option else simulate(truth, 648, seed, forms)
    own = Population(mean=data.theta.mean(), sd=data.theta.std())
    fitted = calibrate(data.responses, standard_errors=False).parameters
    theta = own.theta(NODES)
    errors = chances(fitted, NODES) - (
        options.probabilities(theta) if by_option else chances(truth, theta)
    )
    scores = score(fitted, data.responses)
    ideal = score(replace(truth, population=own), data.responses).theta / own.sd
    return (
        np.sqrt(np.average(errors**2, axis=1, weights=np.exp(-(NODES**2) / 2)).mean()),
        np.mean(abs(scores.theta - (data.theta - own.mean) / own.sd) < 1.96 * scores.se),
        np.polyfit(ideal, scores.theta, 1)[0],
        reversals(fitted),
    )


def test_the_default_lpe_recovers_the_paper_design():
    rmse, coverage, slope, reversed_ = np.mean([recovery(s, False) for s in range(10)], axis=0)
    assert rmse <= 0.038
    assert coverage >= 0.94
    assert 0.98 <= slope <= 1.02
    assert reversed_ == 0


def test_the_default_lpe_copes_with_data_made_option_by_option():
    rmse, coverage, _, reversed_ = np.mean([recovery(s, True) for s in range(10)], axis=0)
    assert rmse <= 0.042
    assert coverage >= 0.94
    assert reversed_ == 0


@pytest.mark.parametrize(
    ("model", "effect", "count", "varying"),
    [
        ("2pl", "none", 6, ""),
        ("2pl", "separate", 20, "a b"),
        ("2pl", "free", 13, "b"),
        ("cllm", "ordered", 11, "b"),
        ("lpe", "free", 16, "xi"),
        ("lpe", "linear", 9, "xi"),
    ],
)
def test_a_schedule_effect_moves_its_own_parameters(model, effect, count, varying):
    truth = domc_paper_design(seed=0)[0].only(["q01", "q60", "q83"])
    fit = calibrate(simulate(truth, 500, seed=0).responses, model, schedule_effect=effect)
    first = fit.curves()[:4]
    moved = [n for n in MODELS[model].parameter_names if len({curve[n] for curve in first}) > 1]
    assert (fit.parameter_count, moved) == (count, varying.split())
    assert sum(curve["n"] for curve in first) == 500
    if effect == "linear":
        assert [curve["xi"] / first[0]["xi"] for curve in first] == pytest.approx([1, 2, 3, 4])


@pytest.mark.parametrize("model", ["lpe", "cllm"])
def test_a_count_that_was_never_seen_gets_a_curve_in_order(model):
    responses = simulate(domc_paper_design(seed=0)[0], 300, seed=0).responses
    responses = replace(responses, items=(Item("q01", Domc(1, 5)), *responses.items[1:]))
    fit = calibrate(responses, model, standard_errors=False)
    assert (fit.curves()[4]["n"], fit.curves()[4]["b_se"]) == (0, None)
    assert reversals(fit.parameters) == 0
    assert ("thin_count", "q01") in warned(fit)
    assert "q01" in refusal(responses, model, estimator="ml")[1]


def test_the_same_data_gives_the_same_fit_and_its_criteria():
    fit, again = fit_marks(marks()), fit_marks(marks())
    assert fit.curves() == again.curves()
    assert fit.warnings == ()
    deviance = -2 * fit.log_likelihood
    penalties = np.array([fit.aic, fit.bic, fit.aicc, fit.caic]) - deviance
    assert penalties == pytest.approx([80, 239.6586, 89.1365, 279.6586])
    assert fit_marks(marks(41)).aicc is None


def test_omitted_is_wrong_and_not_reached_is_left_out():
    matrix = marks()
    responses = Responses.from_matrix(matrix, items=IDS)
    outcome = np.where(matrix == 0, Outcome.OMITTED, matrix).astype(np.uint8)
    outcome[:50, 10:] = outcome[0] = Outcome.NOT_REACHED
    matrix[:50, 10:] = matrix[0] = np.nan
    fit = calibrate(replace(responses, outcome=outcome.ravel()), "2pl")
    assert fit.curves() == fit_marks(matrix).curves()
    assert fit.records == 399


@pytest.mark.parametrize("model", MODELS)
def test_awkward_items_get_storable_estimates_and_warnings(model):
    matrix = marks()
    matrix[:, 0], matrix[:, 1], matrix[:, 2] = 1, 0, 1 - matrix[:, 2]
    matrix[:, 3] = np.arange(400) % 2
    matrix[:, 4] = matrix[20:, 5] = np.nan
    fit = fit_marks(matrix, model)
    codes = "all_correct all_wrong possible_miskey low_discrimination no_responses thin_data"
    assert warned(fit) == set(zip(codes.split(), IDS, strict=False))
    fitted = fit.parameters
    assert (
        len(Parameters.from_curves(model, fitted.population, fitted.items, fit.curves()).items)
        == 19
    )
    assert np.isfinite(fit.standard_errors).all()
    code, message = refusal(Responses.from_matrix(matrix, items=IDS), model, estimator="ml")
    assert code == "no_finite_estimate"
    assert "q01, q02" in message


def test_a_miskeyed_item_in_a_large_sample_stays_within_the_limits():
    matrix = marks(30_000)
    matrix[:, 0] = matrix[:, 1:].mean(axis=1) < 0.8
    fit = fit_marks(matrix, standard_errors=False)
    assert warned(fit) == {("possible_miskey", "q01"), ("at_limit", "q01")}
    assert -20 <= fit.curves()[0]["b"] < -18
    code, message = refusal(Responses.from_matrix(matrix[:1000], items=IDS), "2pl", estimator="ml")
    assert code == "no_finite_estimate"
    assert "for q01:" in message


def test_maximum_likelihood_on_the_lpe_fails_naming_items():
    truth, forms = domc_paper_design(seed=0)
    responses = simulate(truth, 648, 0, forms).responses
    code, message = refusal(responses, "lpe", estimator="ml", schedule_effect="linear")
    assert code == "no_finite_estimate"
    assert "estimate for q" in message


def test_shown_counts_are_noticed_and_uneven_schedules_are_not():
    truth, forms = domc_paper_design(seed=0)
    responses = simulate(truth, 100, 0, forms).responses
    keys = np.array([item.domc.keys for item in truth.items])[responses.item]
    slip = np.random.default_rng(0).integers(keys, responses.scheduled + 1)
    shown = np.where(responses.outcome == 1, responses.scheduled, slip).astype(np.uint8)
    uneven = responses.without((responses.scheduled == 4) & (np.arange(len(keys)) % 4 > 0))
    for data, expected in [(replace(responses, scheduled=shown), True), (uneven, False)]:
        fit = calibrate(data, standard_errors=False)
        assert (("shown_options", None) in warned(fit)) == expected


def test_too_little_data_is_refused():
    assert refusal(Responses.from_matrix(marks(19)))[0] == "too_little_data"
    assert refusal(Responses.from_matrix(marks()[:, :2]))[0] == "too_little_data"
    assert refusal(Responses.from_matrix(np.empty((0, 0))))[0] == "too_little_data"
    assert fit_marks(marks(20), "lpe").records == 20


def test_forms_must_be_linked():
    def two_forms(shared):
        return simulate(BANK, 400, 0, [IDS[: 10 + shared], IDS[10:]]).responses

    assert refusal(two_forms(0), "2pl")[0] == "disconnected_design"
    assert calibrate(two_forms(0), "2pl", equivalent_groups=True).records == 400
    assert warned(calibrate(two_forms(2), "2pl")) == {("thin_link", None)}
    assert ("thin_link", None) not in warned(calibrate(two_forms(5), "2pl"))
    one_bridge = marks()
    one_bridge[1:200, 10:] = one_bridge[200:, :10] = np.nan
    assert ("thin_link", None) in warned(fit_marks(one_bridge))


def test_a_fixed_population_only_changes_the_scale_of_a_model_with_slopes():
    usual = fit_marks(marks(), "lpe")
    moved = fit_marks(marks(), "lpe", population=PopulationSpec(mean=3, sd=2))
    assert moved.parameters.population == Population(mean=3, sd=2)
    expected = usual.parameters.rescaled(2, 3).values
    np.testing.assert_allclose(moved.parameters.values, expected, atol=0.002)
    assert fit_marks(marks(), "cllm", population=PopulationSpec(sd=1)).parameter_count == 20


def test_a_gumbel_population_is_recovered_with_its_likelihood():
    truth = replace(standard_bank("cllm", 15, 0), population=Population("gumbel", 0.577, 1.283))
    responses = simulate(truth, 5000, seed=0).responses
    fit = calibrate(responses, "cllm", estimator="ml", population=PopulationSpec("gumbel", 0.577))
    assert fit.parameters.population.sd == pytest.approx(1.283, abs=0.06)
    np.testing.assert_allclose(fit.parameters.values, truth.values, atol=0.1)
    exact = log_likelihoods(fit.parameters, responses).sum()
    assert fit.log_likelihood == pytest.approx(exact, abs=1e-3)


def test_the_grid_is_mended_for_long_records_and_outliers():
    bank = standard_bank("cllm", 300, seed=0)
    ids = [item.id for item in bank.items]
    theta = np.append(-4, np.random.default_rng(0).normal(0, 0.3, 499))
    responses = simulate(bank, 500, 0, [ids, *[ids[:20]] * 9], theta).responses
    fit = calibrate(responses, "cllm", population=PopulationSpec(sd=0.3), standard_errors=False)
    exact = log_likelihoods(fit.parameters, responses, fit.mixture).sum()
    assert fit.log_likelihood == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_anchors_hold_and_the_cohort_is_estimated(model):
    truth = standard_bank(model, 20, seed=0)
    data = simulate(replace(truth, population=Population(mean=0.5, sd=1.2)), 3000, seed=0)
    fit = calibrate(data.responses, model, anchors=truth.only(IDS[:12]))
    found = fit.parameters.population
    assert (found.mean, found.sd) == pytest.approx((data.theta.mean(), data.theta.std()), abs=0.06)
    assert fit.parameters.curves()[:12] == truth.curves()[:12]
    held = truth.index.step_item < 12
    assert np.isnan(fit.standard_errors[held]).all()
    assert (fit.standard_errors[~held] > 0).all()
    assert np.mean(fit.parameters.b50[12:] - truth.b50[12:]) == pytest.approx(0, abs=0.06)
    assert calibrate(data.responses, model, anchors=truth).parameter_count == 2


def test_anchors_must_have_responses_and_the_same_model():
    responses = simulate(BANK, 100, seed=0).responses
    assert "follow 2pl" in refusal(responses, "lpe", anchors=BANK)[1]
    assert "No anchor" in refusal(responses.only(IDS[5:]), "2pl", anchors=BANK.only(IDS[:5]))[1]


def test_progress_rises_to_one_and_can_cancel():
    shares = []
    fit_marks(marks(), progress=shares.append)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert len(set(shares)) > 4

    def cancel(share):
        if share > 0.3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fit_marks(marks(), progress=cancel)


def test_an_information_matrix_that_would_not_fit_is_refused():
    responses = Responses.from_matrix(np.random.default_rng(0).integers(2, size=(20, 5000)))
    code, message = refusal(responses, "lpe")
    assert code == "too_large"
    assert "15,000 parameters" in message
