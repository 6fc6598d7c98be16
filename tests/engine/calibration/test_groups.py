"""Cohorts get a population each, and tests that choose their own items keep one."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import EngineError, Outcome, Responses, calibrate, score, simulate
from ogive.engine.analysis import calibrate_linked, compare, item_fit
from ogive.engine.analysis.linking.link import METHODS
from ogive.engine.calibration.grouping import find_groups
from ogive.engine.groups import Mixture, Subpopulation
from ogive.engine.simulation import domc_paper_design, standard_bank
from studies.cohorts import changed, cohort, ids, joined
from tests.shared_data import SHARED, needs_shared_data


def two_cohorts(bank, size=1500, gap=1.0, common=6):
    """The later, abler cohort takes the second form."""
    half = (len(bank.items) + common) // 2
    forms = ids(bank)[:half], ids(bank)[-half:]
    return joined(*(cohort(bank, size, n, gap * (n - 0.5), 0.85, [forms[n]]) for n in (0, 1)))


def misalignment(fit, bank, first, second):
    errors = fit.parameters.b50 - bank.b50
    return abs(errors[second].mean() - errors[first].mean())


def marks(bank, examinees, seed):
    points = simulate(bank, examinees, seed).responses.points
    return points.reshape(examinees, -1).astype(float)


def two_stages(model, by, seed):
    """Ten items send each examinee to ten easier or ten harder ones."""
    bank = standard_bank(model, 30, seed)
    bank = changed(changed(bank, ids(bank)[10:20], -1), ids(bank)[20:], 1)
    points = marks(bank, 4000, seed)
    routing = score(bank, Responses.from_matrix(points[:, :10], items=bank.items[:10]))
    is_hard = getattr(routing, by) > np.median(getattr(routing, by))
    points[is_hard, 10:20] = points[~is_hard, 20:] = np.nan
    return bank, Responses.from_matrix(points, items=bank.items), is_hard


@pytest.mark.parametrize("estimator", ["map", "ml"])
@pytest.mark.parametrize("model", ["rasch", "cllm", "2pl", "gpcm"])
def test_two_cohorts_are_aligned_by_default(model, estimator):
    bank = standard_bank(model, 26, 1)
    responses, parts = two_cohorts(bank, 3000), (slice(10), slice(16, None))
    fit = calibrate(responses, model, estimator=estimator)
    assert misalignment(fit, bank, *parts) < 0.1
    assert [(each.group, each.records) for each in fit.groups] == [
        ("form 1", 3000),
        ("form 2", 3000),
    ]
    means, sds = np.array([(each.mean, each.sd) for each in fit.groups]).T
    assert (*means, *sds) == pytest.approx((-0.5, 0.5, 0.85, 0.85), abs=0.06)
    pooled = fit.parameters.population
    assert (means.mean(), np.mean(sds**2 + means**2)) == pytest.approx((pooled.mean, pooled.sd**2))
    one = calibrate(responses, model, estimator=estimator, equivalent_groups=True)
    assert misalignment(one, bank, *parts) > 0.2
    assert [each.group for each in one.groups] == [None]
    assert fit.parameter_count == one.parameter_count + 2


@pytest.mark.parametrize("size", [49, 19, 6])
@pytest.mark.parametrize("declared", [False, True])
def test_a_small_cohort_has_its_own_mean(size, declared):
    bank = standard_bank("rasch", 100, 1)
    first, second = ids(bank)[:60], ids(bank)[40:]
    weaker = simulate(bank, size, 2, [second], np.linspace(-2, 0, size)).responses
    forms = ["A"] * 300 + ["B"] * size if declared else None
    fit = calibrate(joined(cohort(bank, 300, 1, forms=[first]), weaker), "rasch", forms=forms)
    large, small = fit.groups
    assert small.mean - large.mean == pytest.approx(-1, abs=1.5 / size**0.5)
    assert (small.sd == large.sd) == (size < 20)


def test_a_small_path_of_a_two_stage_test_is_no_cohort():
    _, responses, is_hard = two_stages("rasch", "raw_score", 0)
    for easy, hard in ((300, 30), (25, 20)):
        chosen = [*np.flatnonzero(~is_hard)[:easy], *np.flatnonzero(is_hard)[:hard]]
        assert find_groups(responses.take(chosen)).labels == (None,)


@needs_shared_data
def test_the_cohorts_of_the_shared_example_are_aligned():
    with (SHARED / "failing" / "two-cohorts.csv").open() as file:
        header, *rows = (row[1:-1] for row in csv.reader(file))
    points = [[float(cell or "nan") for cell in row] for row in rows]
    b = calibrate(Responses.from_matrix(points, items=header), "rasch").parameters.b50
    assert abs(b[15:].mean() - b[:10].mean()) < 0.1


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize(
    ("model", "by"), [("rasch", "raw_score"), ("2pl", "theta"), ("gpcm", "theta")]
)
def test_a_two_stage_test_keeps_one_population(model, by, declared):
    errors = []
    for seed in range(4):  # chance alone gives one sample an SD of 0.04
        bank, responses, is_hard = two_stages(model, by, seed)
        paths = np.where(is_hard, "hard", "easy").tolist()
        fit = calibrate(responses, model, forms=paths if declared else None, standard_errors=False)
        assert len(fit.groups) == 1
        errors.append(misalignment(fit, bank, slice(10, 20), slice(20, None)))
    assert np.mean(errors) < 0.1
    assert len(calibrate(responses, model, groups=paths).groups) == 2


@pytest.mark.parametrize("length", [4, 15])
def test_an_adaptive_test_keeps_one_population(length):
    bank = standard_bank("2pl", 80, 1)
    whole, given = marks(bank, 1500, 1), np.zeros((1500, 80), bool)
    theta = np.zeros(1500)
    for _ in range(length):
        given[
            np.arange(1500), np.where(given, 0, bank.functions.information(theta).T).argmax(1)
        ] = True
        responses = Responses.from_matrix(np.where(given, whole, np.nan), items=bank.items)
        theta = score(bank, responses).theta
    assert find_groups(responses).labels == (None,)
    if length > 4:
        assert find_groups(responses, forms=["pool 1", "pool 2"] * 750).labels == (None,)


def test_a_very_sparse_design_keeps_one_population():
    bank, rng = standard_bank("rasch", 100, 1), np.random.default_rng(1)
    forms = [rng.choice(ids(bank), 10, replace=False) for _ in range(100)]
    responses = simulate(bank, 1000, 1, forms).responses
    for declared in (None, [str(record % 100) for record in range(1000)]):
        assert find_groups(responses, forms=declared).labels == (None,)


def test_random_forms_raise_no_warning():
    for seed in range(3):
        bank, forms = domc_paper_design(seed)
        fit = calibrate(simulate(bank, 648, seed, forms).responses, standard_errors=False)
        assert [each for each in fit.warnings if each.item_id is None] == []
        assert abs(fit.groups[0].mean - fit.groups[1].mean) < 0.25


def test_cohorts_that_could_be_paths_are_warned_of():
    bank = standard_bank("rasch", 40, 1)
    found = find_groups(two_cohorts(bank, 500, gap=2, common=20))
    assert (len(found.labels), [each.code for each in found.warnings]) == (2, ["unclear_forms"])


def test_records_with_gaps_stay_with_their_form():
    responses = two_cohorts(standard_bank("rasch", 26, 1), 500)
    gaps = np.random.default_rng(1).random(len(responses.item)) < 0.05
    unreached = np.where(gaps, Outcome.NOT_REACHED.value, responses.outcome)
    for gapped in (responses.without(gaps), replace(responses, outcome=unreached)):
        assert find_groups(gapped).number.tolist() == [0] * 500 + [1] * 500


def test_declared_forms_group_records_whose_seeded_items_all_differ():
    bank, rng = standard_bank("rasch", 126, 1), np.random.default_rng(1)
    seeds = [rng.choice(ids(bank)[26:], 5, replace=False).tolist() for _ in range(400)]
    forms = [ids(bank)[10 * (n % 2) :][:16] + own for n, own in enumerate(seeds)]
    found = find_groups(simulate(bank, 400, 1, forms).responses, forms=["A", "B"] * 200)
    assert (found.labels, found.sizes.tolist()) == (("A", "B"), [200, 200])


def test_named_groups_with_small_ones_and_empty_records():
    bank = standard_bank("2pl", 10, 1)
    points = marks(bank, 300, 1)
    points[0] = np.nan
    labels = ["y"] * 150 + ["x"] * 140 + ["tiny"] * 6 + [None] * 4
    responses = Responses.from_matrix(points, items=bank.items)
    fit = calibrate(responses, "2pl", groups=labels)
    assert [(each.group, each.records) for each in fit.groups] == [
        ("x", 140),
        ("y", 149),
        (None, 10),
    ]
    assert (fit.groups[2].mean, fit.groups[2].sd) == (0, 1)
    assert fit.mixture.membership[[1, 200, 299]].tolist() == [1, 0, 2]
    assert [each.code for each in fit.warnings] == ["small_groups"]
    assert item_fit(fit.parameters, responses, fit.mixture).records == 299
    for options, message in [
        ({"groups": labels[1:]}, "299 group labels for 300"),
        ({"forms": labels[1:]}, "299 form labels for 300"),
        ({"groups": labels, "equivalent_groups": True}, "one population"),
    ]:
        with pytest.raises(EngineError, match=message):
            calibrate(responses, "2pl", **options)


def test_a_group_with_no_spread_has_a_finite_maximum():
    bank = standard_bank("rasch", 6, 1)
    responses = joined(cohort(bank, 500, 1), cohort(bank, 25, 3, 0.5, 0.1))
    fit = calibrate(responses, "rasch", estimator="ml", groups=["a"] * 500 + ["b"] * 25)
    assert 0.2 <= fit.groups[1].sd / fit.groups[0].sd < 0.7
    assert np.isfinite(fit.standard_errors).all()


def test_item_fit_and_comparisons_allow_for_the_groups():
    bank = standard_bank("rasch", 16, 1)
    responses = two_cohorts(bank, 2000, gap=1.5, common=4)
    found = compare(responses, ["rasch", "2pl"], folds=2)
    fit, held_out = found.models[0].fit, found.models[0].held_out
    assert (len(fit.groups), found.recommendation.model) == (2, "rasch")
    assert 0 < fit.log_likelihood - held_out.log_likelihood < 40
    assert found.pairs[0].vuong.p > 0.01
    whole = fit.parameters.population
    one = Mixture((Subpopulation(None, 4000, whole.mean, whole.sd),), np.zeros(4000, int))
    own, by_default, pooled = (
        max(abs(each.mean_deviation) for each in item_fit(fit.parameters, responses, mixture).items)
        for mixture in (fit.mixture, None, one)
    )
    assert max(own, by_default) < 0.003 < 0.02 < pooled


@pytest.mark.parametrize("method", METHODS)
def test_a_link_over_two_cohorts_finds_the_drift_in_one_of_them(method):
    bank = standard_bank("2pl", 26, 1)
    old, new = ids(bank)[:18], ids(bank)[8:]
    later = cohort(changed(bank, ["q10"], -0.6), 1500, 2, 1.0, forms=[new])
    responses = joined(cohort(bank, 6000, 1, forms=[old]), later)
    fit, link = calibrate_linked(responses, bank.only(old), method)
    assert [(each.item_id, each.group) for each in link.drifted] == [("q10", "form 2")]
    assert [each.mean for each in fit.groups] == pytest.approx([0, 1], abs=0.1)
    assert np.mean((fit.parameters.b50 - bank.b50)[18:]) == pytest.approx(0, abs=0.1)
