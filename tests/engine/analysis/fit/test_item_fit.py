from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import false_discovery_control

from ogive.engine import MODELS, Outcome, Responses, calibrate
from ogive.engine.analysis.dif.shifts import locate
from ogive.engine.analysis.false_discovery import q_values
from ogive.engine.analysis.fit import statistics as module
from ogive.engine.analysis.fit.statistics import item_fit
from ogive.engine.simulation import domc_paper_design, standard_bank
from studies.cohorts import changed, cohort, ids, mixed_bank
from tests.shared_data import needs_shared_data, read_matrix


def matrix(responses):
    return responses.outcome.reshape(len(responses), -1).astype(float)


def test_statistics_match_their_definitions():
    bank = standard_bank("2pl", 6, 1)
    responses = cohort(changed(bank, ["q2"], 0.7, 0.4), 400, 1)
    y, theta = matrix(responses)[:, :, None], np.linspace(-8, 8, 801)
    p = expit(bank.values[0, :, None] * (theta - bank.values[1, :, None]))
    weights = np.where(y, p, 1 - p).prod(axis=1) * np.exp(-(theta**2) / 2)
    weights = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    n, squares = weights.sum(axis=0), (weights * (y - p) ** 2).sum(axis=0)
    gaps = (weights * y).sum(axis=0) / n - p
    expected = [
        np.sqrt((n * gaps**2).sum(axis=1) / 400),
        (n * gaps).sum(axis=1) / 400,
        squares.sum(axis=1) / (n * p * (1 - p)).sum(axis=1),
        (squares / (p * (1 - p))).sum(axis=1) / 400,
    ]
    found = item_fit(bank, responses)
    figures = [[each.rmsd, each.mean_deviation, each.infit, each.outfit] for each in found.items]
    assert np.transpose(figures) == pytest.approx(np.array(expected), abs=1e-4)
    for curve, right in zip(found.curves, y.mean(axis=0)[:, 0], strict=True):
        assert (curve.n_per_point, len(curve.theta)) == (40, 10)
        assert np.mean(curve.observed) == pytest.approx(right, abs=1e-3)
        assert curve.theta == sorted(curve.theta)
    assert sum(found.scores.counts) == 400


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("items", "examinees"), [(5, 4000), (40, 150), (30, 2000)])
def test_data_that_fit_raise_no_flag(model, items, examinees):
    responses = cohort(mixed_bank(model, items, 3), examinees, 3)
    found = item_fit(calibrate(responses, model, standard_errors=False).parameters, responses)
    assert list(found.warnings()) == []
    assert np.mean([each.infit for each in found.items]) == pytest.approx(1, abs=0.03)


def test_each_count_is_judged_against_its_own_curve():
    bank, forms = domc_paper_design(1)
    responses = cohort(bank, 648, 1, forms=forms)
    assert list(item_fit(bank, responses).warnings()) == []
    blind = calibrate(responses, "2pl", schedule_effect="none", standard_errors=False)
    found = item_fit(blind.parameters, responses)
    assert sum(each.misfit for each in found.items) > 30
    easiest, hardest = (
        np.mean([np.mean(c.observed) - np.mean(c.expected) for c in found.curves[at:216:4]])
        for at in (0, 3)
    )
    assert easiest > 0.1 > -0.1 > hardest


def test_an_abler_cohort_fits_once_it_is_located_and_a_miskey_does_not():
    bank = standard_bank("2pl", 12, 2)
    responses = cohort(changed(bank, ["q05"], steeper=-1), 2000, 2, mean=1)
    located = locate(bank, responses)
    assert [each.item_id for each in item_fit(located, responses).items if each.misfit] == ["q05"]


@pytest.mark.parametrize("pool", [20, 400])
def test_a_dependent_pair_is_found_on_dense_and_sparse_designs(pool):
    rng, bank = np.random.default_rng(1), standard_bank("2pl", pool, 1)
    marks = matrix(cohort(bank, 1500, 1))
    marks[:700, 7] = marks[:700, 3]
    given = rng.random(marks.shape) < 20 / pool
    given[::4, [3, 7]] = True
    responses = Responses.from_matrix(np.where(given, marks, np.nan), items=bank.items)
    (pair,) = item_fit(bank, responses).dependent_pairs
    assert pair.item_ids == (ids(bank)[3], ids(bank)[7])
    assert pair.n == (given[:, 3] & given[:, 7]).sum()
    assert 0.25 < pair.q3 < 0.6


def test_one_shared_slip_on_two_easy_items_is_not_dependence():
    bank = changed(standard_bank("rasch", 20, 1), ["q01", "q02"], -5)
    marks = matrix(cohort(bank, 200, 1))
    marks[:, :2] = 1
    marks[0, :2] = 0
    assert item_fit(bank, Responses.from_matrix(marks, items=bank.items)).dependent_pairs == []


def test_omitted_items_count_as_wrong_and_those_not_reached_not_at_all():
    bank = mixed_bank("lpe", 6, 1)
    whole = cohort(bank, 300, 1)
    outcome, scheduled = (
        whole.outcome.reshape(300, 6).copy(),
        whole.scheduled.reshape(300, 6).copy(),
    )
    outcome[:100, 1], scheduled[:100, 1] = Outcome.OMITTED, 0
    outcome[:50, 4] = outcome[:, 5] = outcome[-1] = Outcome.NOT_REACHED
    found = item_fit(bank, replace(whole, outcome=outcome.ravel(), scheduled=scheduled.ravel()))
    assert [each.n for each in found.items] == [299, 299, 299, 299, 249]
    right = sum(c.n_per_point * sum(c.observed) for c in found.curves if c.item_id == "q2")
    assert right == pytest.approx((outcome[:, 1] == 1).sum(), abs=0.5)
    assert found.items[1].misfit


def test_a_large_sample_is_cut_down_in_the_same_way_each_time(monkeypatch):
    monkeypatch.setattr(module, "MAX_RECORDS", 100)
    bank = standard_bank("cllm", 5, 1)
    responses = cohort(bank, 300, 1)
    found = item_fit(bank, responses)
    assert found.records == 100
    assert found == item_fit(bank, responses)


def test_q_values_match_scipy():
    p = np.random.default_rng(1).random(50) ** 3
    assert q_values(np.append(p, np.nan))[:-1] == pytest.approx(false_discovery_control(p))


@needs_shared_data
@pytest.mark.parametrize("model", ["cllm", "rasch", "2pl", "lpe"])
@pytest.mark.parametrize(
    ("name", "faulty"),
    [("sat12", {"Item.32"}), ("credential_form1_with_pretest", {"i015", "i021"})],
)
def test_known_faulty_items_are_flagged(name, faulty, model):
    """A model with slopes fits them with a flat curve, so there the flag is the calibration's."""
    items, marks = read_matrix(name)
    responses = Responses.from_matrix(marks, items=items)
    fit = calibrate(responses, model, standard_errors=False)
    warnings = item_fit(fit.parameters, responses).warnings() if model == "rasch" else fit.warnings
    assert faulty <= {w.item_id for w in warnings if w.code in ("misfit", "low_discrimination")}


@needs_shared_data
def test_the_parts_of_one_question_are_dependent():
    items, marks = read_matrix("czmatura2019_math")
    responses = Responses.from_matrix(marks[::5], items=items)
    pairs = item_fit(calibrate(responses, "2pl").parameters, responses).dependent_pairs
    assert [pair.item_ids for pair in pairs[:1]] == [("b8.1", "b8.2")]
    assert all(len({name.split(".")[0] for name in pair.item_ids}) == 1 for pair in pairs[:3])
