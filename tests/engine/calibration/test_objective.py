"""The objective's value, gradient and Hessian, against brute force and finite differences."""

from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import MODELS, Item, Outcome, PopulationSpec, log_likelihoods, simulate
from ogive.engine.calibration import missing_information
from ogive.engine.calibration.information import curve_errors, information
from ogive.engine.calibration.mode import find_mode
from ogive.engine.quadrature import Grid
from ogive.engine.simulation import domc_paper_design, standard_bank
from tests.engine.brute_force import EVERY_BANK, any_bank
from tests.engine.calibration.support import prepared_for

TRUTH = domc_paper_design(seed=0)[0].only(["q01", "q02", "q60", "q61", "q83"])


def mixed_responses():
    """DOMC and standard items on two forms, with some omissions that have no count."""
    forms = [["q01", "q02", "q60", "q83"], ["q01", "q02", "q60", "q61"]]
    responses = simulate(TRUTH, 120, seed=0, forms=forms).responses
    omitted = np.arange(len(responses.item)) % 17 == 0
    return replace(
        responses,
        items=(Item("q01"), *responses.items[1:]),
        scheduled=responses.scheduled * ~(omitted | (responses.item == 0)),
        outcome=np.where(omitted, np.uint8(Outcome.OMITTED), responses.outcome),
    )


def assert_consistent(
    responses, model, effect, family="normal", anchors=None, groups=None, **models
):
    prepared = prepared_for(
        responses, model, effect, PopulationSpec(family), anchors, groups, **models
    )
    standard = prepared.objective.grid.family
    objective = prepared.objective.on(Grid.covering(standard, *standard.span(25), 0.2))
    rng = np.random.default_rng(0)
    vector = prepared.start + rng.normal(0, 0.1, len(prepared.start))
    point = objective.at(vector)
    layout, decoded = objective.layout, point.tables.decoded
    exact = log_likelihoods(layout.parameters(decoded), responses, layout.mixture(decoded)).sum()
    assert point.log_likelihoods.sum() == pytest.approx(exact, abs=1e-5)
    matrix = information(objective, point)
    for direction in rng.normal(size=(4, len(vector))):
        up, down = objective.at(vector + 1e-5 * direction), objective.at(vector - 1e-5 * direction)
        assert point.gradient @ direction == pytest.approx((up.value - down.value) / 2e-5, abs=1e-4)
        expected = (down.gradient - up.gradient) / 2e-5
        assert np.linalg.norm(matrix @ direction - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("model", "effect"),
    [(name, effect) for name, model in MODELS.items() for effect in model.schedule_effects],
)
def test_every_model_and_schedule_effect(model, effect):
    assert_consistent(mixed_responses(), model, effect)


def test_anchors_and_a_gumbel_population():
    assert_consistent(mixed_responses(), "lpe", "ordered", "gumbel", TRUTH.only(["q02", "q60"]))


@pytest.mark.parametrize("family", ["normal", "gumbel"])
def test_groups_of_which_one_is_too_small_for_its_own_population(family):
    groups = ["a"] * 30 + ["b"] * 50 + ["c"] * 30 + [None] * 10
    assert_consistent(mixed_responses(), "cllm", "ordered", family, groups=groups)


@pytest.mark.parametrize("anchored", [False, True])
@pytest.mark.parametrize("name", EVERY_BANK[6:])
def test_partial_credit_and_mixed_models_with_groups(name, anchored):
    bank = any_bank(name, 12, seed=0)
    anchors = bank.only(["q02", "q04", "q05"]) if anchored else None
    responses, groups = simulate(bank, 150, 0).responses, ["a", "b", "b"] * 50
    options = {"anchors": anchors, "groups": groups, "item_models": bank.model_names}
    assert_consistent(responses, bank.model.name, "none", **options)


def test_domc_items_under_several_models():
    models = {"q02": "lpe", "q60": "rasch", "q61": "3pl", "q83": "gpcm"}
    assert_consistent(mixed_responses(), "cllm", "ordered", item_models=models)


@pytest.mark.parametrize("model", ["cllm", "nllm", "2pl", "graded"])
@pytest.mark.parametrize("sparse", [False, True])
def test_complete_and_sparse_designs(model, sparse):
    bank, rng = standard_bank(model, 150 if sparse else 8, seed=0), np.random.default_rng(0)
    ids = [item.id for item in bank.items]
    forms = [rng.choice(ids, rng.integers(3, 9), replace=False) for _ in range(400)]
    assert_consistent(simulate(bank, 400, 0, forms if sparse else None).responses, model, "none")


def large_sample(model):
    truth, forms = domc_paper_design(0) if model == "lpe" else (standard_bank(model, 60, 0), None)
    responses = simulate(truth, 12_000, 0, forms).responses
    return prepared_for(responses, model, "ordered")


@pytest.mark.parametrize("model", ["cllm", "3pl", "lpe"])
def test_windows_on_the_grid_change_neither_the_mode_nor_its_standard_errors(model):
    prepared = large_sample(model)
    mode = find_mode(prepared.objective, prepared.start, lambda _: None)
    narrowed, whole = mode.objective, mode.objective.on(mode.objective.grid)
    widths = [window.stop - window.start for window in narrowed.windows]
    assert np.mean(widths) < 0.7 * len(whole.grid.nodes)
    point = whole.at(mode.point.vector)
    assert mode.point.value == pytest.approx(point.value, abs=1e-4)
    covariance = np.linalg.inv(information(whole, point))
    assert point.gradient @ covariance @ point.gradient < 0.01**2  # in squared standard errors
    variances = np.linalg.inv(information(narrowed, mode.point)).diagonal()
    assert variances == pytest.approx(covariance.diagonal(), rel=2e-4)


@pytest.mark.parametrize("model", ["cllm", "nllm", "2pl", "lpe"])
def test_rough_passes_are_close_and_the_mode_is_never_one_of_them(model):
    prepared = large_sample(model)
    mode = find_mode(prepared.objective, prepared.start, lambda _: None)
    objective, exact = mode.objective, mode.point
    assert exact.value == objective.at(exact.vector).value
    rough = objective.at(exact.vector, rough=True)
    assert rough.value != exact.value
    assert rough.value == pytest.approx(exact.value, rel=2e-7)
    error = rough.gradient - exact.gradient
    assert error @ np.linalg.solve(information(objective, exact), error) < 0.003**2  # in SEs


def test_a_fit_goes_on_in_double_precision_where_rough_passes_mislead(monkeypatch):
    prepared = prepared_for(mixed_responses(), "cllm", "ordered")
    good = find_mode(prepared.objective, prepared.start, lambda _: None)
    monkeypatch.setattr(
        "ogive.engine.calibration.objective.in_single_precision",
        lambda logs: logs.clip(-1e4).round(1).astype(np.float32),
    )
    misled = find_mode(prepared.objective, prepared.start, lambda _: None)
    assert misled.point.value == pytest.approx(good.point.value, abs=1e-4)


def test_windows_from_a_bad_start_are_mended():
    prepared = large_sample("2pl")
    good = find_mode(prepared.objective, prepared.start, lambda _: None)
    shifted = prepared.start + 2.0 * (prepared.objective.layout.kind.ravel() == "b")
    mended = find_mode(prepared.objective, shifted, lambda _: None)
    assert mended.objective.grid is not prepared.objective.grid
    assert mended.point.vector == pytest.approx(good.point.vector, abs=1e-3)


@pytest.mark.parametrize("model", ["cllm", "3pl", "lpe"])
def test_the_degrees_left_out_move_no_standard_error(model, monkeypatch):
    prepared = large_sample(model)
    mode = find_mode(prepared.objective, prepared.start, lambda _: None)
    cut = curve_errors(mode.objective, mode.point)
    monkeypatch.setattr(missing_information, "_NEGLIGIBLE", 0)
    assert cut == pytest.approx(curve_errors(mode.objective, mode.point), rel=1e-4)
