"""The analyses, on partial credit and mixed models."""

from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import PARTIAL_CREDIT, Item, Population, Responses, calibrate, simulate
from ogive.engine.analysis import (
    calibrate_linked,
    classical_statistics,
    compare,
    curve_changes,
    dif,
    drift,
    item_fit,
)
from ogive.engine.analysis.comparison.candidates import CandidateModel, names
from ogive.engine.analysis.linking.link import METHODS
from ogive.engine.simulation import standard_bank
from studies.cohorts import changed, cohort, ids, joined
from tests.engine.brute_force import any_bank, categories_of, logs_of

every_bank = pytest.mark.parametrize("name", [*PARTIAL_CREDIT, "mixed"])


def test_classical_statistics_are_in_shares_of_the_points():
    bank = standard_bank("gpcm", 6, 1)
    points = simulate(bank, 500, 1).responses.points.reshape(500, 6).astype(float)
    points[::3, 1] = np.nan
    possible = ~np.isnan(points) * [item.max_score for item in bank.items]
    found = classical_statistics(Responses.from_matrix(points, items=bank.items))
    for at, row in enumerate(found.items):
        own, most = (each[possible[:, at] > 0] for each in (points, possible))
        total = np.nansum(own, axis=1) / most.sum(axis=1)
        rest = (np.nansum(own, axis=1) - own[:, at]) / (most.sum(axis=1) - most[:, at])
        expected = [own[:, at].mean() / most[0, at], *np.corrcoef(own[:, at], [total, rest])[0, 1:]]
        assert [row["p_value"], row["item_total"], row["item_rest"]] == pytest.approx(expected)


@every_bank
def test_item_fit_matches_its_definitions(name):
    bank, theta = any_bank(name, 9, 1), np.linspace(-7, 7, 561)
    responses = cohort(changed(bank, ["q8"], 0.7, 0.5), 300, 1)
    own, logs = categories_of(responses), logs_of(bank, theta)
    weights = np.exp(
        sum(each[column] for each, column in zip(logs, own.T, strict=True)) - theta**2 / 2
    )
    weights /= weights.sum(axis=1, keepdims=True)
    n, found = weights.sum(axis=0), item_fit(bank, responses)
    for at in (6, 7, 8):
        shares = np.array(bank.items[at].scores) / bank.items[at].max_score
        mean = shares @ np.exp(logs[at])
        variance = (np.exp(logs[at]) * (shares[:, None] - mean) ** 2).sum(axis=0)
        errors = shares[own[:, at], None] - mean
        gaps, squares = ((weights * errors**power).sum(axis=0) for power in (1, 2))
        expected = [
            np.sqrt((gaps**2 / n).sum() / 300),
            gaps.sum() / 300,
            squares.sum() / (n @ variance),
            (squares / variance).sum() / 300,
        ]
        item = found.items[at]
        assert [item.rmsd, item.mean_deviation, item.infit, item.outfit] == pytest.approx(
            expected, abs=1e-4
        )
        assert np.mean(found.curves[at].observed) == pytest.approx(
            shares[own[:, at]].mean(), abs=1e-3
        )


def test_a_flat_item_and_a_dependent_pair_are_flagged():
    bank = standard_bank("gpcm", 15, 1)
    points = cohort(changed(bank, ["q02"], steeper=0.2), 1500, 1).points.reshape(1500, 15)
    points[:700, 9] = points[:700, 4]
    found = item_fit(bank, Responses.from_matrix(points, items=bank.items))
    assert max(found.items, key=lambda each: each.infit).item_id == "q02"
    assert found.items[1].misfit
    assert [pair.item_ids for pair in found.dependent_pairs] == [("q05", "q10")]


@every_bank
def test_dif_and_drift_find_a_harder_item(name):
    bank = any_bank(name, 18, 1)
    abler = cohort(changed(bank, ["q08"], 0.5), 2000, 2, 0.5)
    between = dif(bank, joined(cohort(bank, 2000, 1), abler), ["a"] * 2000 + ["b"] * 2000)
    for found in (between, drift(bank, abler)):
        assert found.flagged[0] == "q08"  # the rate of false flags is tested below
        assert abs(found.items[0].shift - 0.5) < 3 * found.items[0].shift_se < 0.25
        assert found.groups[-1].mean == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("name", PARTIAL_CREDIT)
def test_the_p_values_of_dif_hold(name):
    p_values = []
    for seed in range(15):
        bank = standard_bank(name, 15, seed)
        responses = joined(cohort(bank, 500, 2 * seed), cohort(bank, 500, 2 * seed + 1, 0.7))
        p_values += [each.p_value for each in dif(bank, responses, ["a"] * 500 + ["b"] * 500).items]
    assert 0.005 < np.mean(np.array(p_values) < 0.05) < 0.08


@pytest.mark.parametrize("method", METHODS)
def test_a_link_keeps_the_models_of_the_common_items(method):
    bank = any_bank("mixed", 27, 1)
    base, responses = bank.only(ids(bank)[:18]), cohort(bank, 3000, 1, 0.5)
    new = {name: bank.model_names[name] for name in ids(bank)[18:]}
    fit, link = calibrate_linked(responses, base, method, item_models=new)
    assert (fit.parameters.model_names, link.drifted) == (bank.model_names, [])
    assert fit.parameters.population.mean == pytest.approx(0.5, abs=0.06)
    assert np.mean((fit.parameters.b50 - bank.b50)[18:]) == pytest.approx(0, abs=0.06)


def test_a_change_of_curve_is_in_shares_of_the_points():
    bank = replace(standard_bank("graded", 2, 1), population=Population(sd=0.5))
    later, theta = changed(bank, ["q2"], 0.4), np.linspace(-3, 3, 601)
    before, after = (np.arange(4) / 3 @ np.exp(logs_of(each, theta)[1]) for each in (bank, later))
    (change,) = curve_changes(bank, later)
    expected = np.average(after - before, weights=np.exp(-2 * theta**2))
    assert (change.b50_shift, change.mean_difference) == pytest.approx((0.4, expected), abs=1e-5)


def test_a_comparison_tells_the_models_of_partial_credit_apart():
    bank = standard_bank("graded", 8, 1, [(0, 1, 2, 3, 4)])
    responses = simulate(changed(bank, ids(bank), steeper=2), 3000, 1).responses
    models = [{"model": "2pl", "partial_credit": each} for each in PARTIAL_CREDIT]
    found = compare(responses, models, folds=2)
    assert found.recommendation.model == "2pl (graded)"
    assert [pair.relation for pair in found.pairs] == [
        "first_in_second",
        "non_nested",
        "non_nested",
    ]
    assert [pair.vuong.preferred for pair in found.pairs] == ["second"] * 3
    assert found.models[2].fit.curves() == calibrate(responses, **models[2]).curves()


def test_mixed_models_are_named_and_nested_item_by_item():
    items = [Item("a"), Item("b"), Item("c", scores=(0, 2))]
    rasch, two_pl, on_a, on_b, weighted = candidates = [
        CandidateModel.from_options({"model": "rasch"}),
        CandidateModel.from_options({"model": "2pl"}),
        CandidateModel.from_options({"model": "rasch", "item_models": {"a": "2pl"}}),
        CandidateModel.from_options({"model": "rasch", "item_models": {"b": "2pl"}}),
        CandidateModel.from_options({"model": "pcm"}),
    ]
    assert names(candidates)[2:4] == ["rasch + 2pl (a 2pl)", "rasch + 2pl (b 2pl)"]
    relations = [on_a.relation_to(other, items) for other in (rasch, two_pl, on_b)]
    assert relations == ["second_in_first", "first_in_second", "non_nested"]
    assert weighted.relation_to(rasch, items) == "equivalent"
