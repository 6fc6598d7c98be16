from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import (
    MODELS,
    EngineError,
    Item,
    Parameters,
    Population,
    PopulationSpec,
    calibrate,
    score,
)
from ogive.engine.analysis.changes import curve_changes, score_changes
from ogive.engine.analysis.linking import link as linking
from ogive.engine.analysis.linking.constants import linking_constants
from ogive.engine.analysis.linking.link import METHODS, calibrate_linked
from ogive.engine.calibration.mcmc.result import McmcResult
from ogive.engine.simulation import standard_bank
from studies.cohorts import changed, cohort, ids, joined, mixed_bank


def scale_moves(model, methods, seed):
    """How far each method moves the scale: the RMS of a line through the changes in scores.

    Version 1 is fitted to 3,000 examinees on 40 items. Then 3,000 who are half an SD abler take
    30 of those and 20 new ones. Other examinees are scored by version 1 on its 40 items, and by the
    linked curves on the 50, each time beside the true curves.
    """
    bank = mixed_bank(model, 60, seed)
    old, new = ids(bank)[:40], ids(bank)[10:]
    first = calibrate(cohort(bank, 3000, 3 * seed, forms=[old]), model, standard_errors=False)
    responses = cohort(bank, 3000, 3 * seed + 1, 0.5, forms=[new])
    probes, prior = cohort(bank, 2000, 3 * seed + 2), first.parameters.population

    def scale(fitted):
        ours, truth = (
            score(replace(each, population=prior), probes).theta
            for each in (fitted, bank.only(ids(fitted)))
        )
        return np.polyfit(truth, ours, 1)

    moves = []
    for method in methods:
        fit, _ = calibrate_linked(
            responses,
            first.parameters,
            method,
            calibrated_on=dict.fromkeys(old, 3000),
            standard_errors=False,
        )
        moves.append(float(np.hypot(*(scale(fit.parameters) - scale(first.parameters)))))
    return moves


def two_pl(a, b):
    curves = [{"item_id": str(at), "a": a[at], "b": b[at]} for at in range(len(a))]
    return Parameters.from_curves("2pl", Population(), [Item(c["item_id"]) for c in curves], curves)


@pytest.mark.parametrize(
    ("method", "sirt"),
    [("stocking_lord", (1.19057471, 0.50749413)), ("haebara", (1.18377127, 0.48708346))],
)
def test_constants_match_sirt(method, sirt):
    """R's sirt 4.2.133, with these parameters as the columns a1, b1, a2 and b2 of `pars`:

    Theta <- seq(-6, 6, 0.1)
    sirt:::linking_2groups(pars, "SL", Theta = Theta, wgt = dnorm(Theta))$par  # and "Hae"
    """
    old = two_pl([0.8, 1.2, 1.0, 1.6, 0.6, 1.1], [-1.2, -0.4, 0.1, 0.6, 1.3, -0.1])
    new = two_pl([1.05, 1.35, 1.3, 1.75, 0.8, 1.2], [-1.5, -0.7, -0.4, 0.15, 0.5, -0.45])
    assert linking_constants(old, new, method) == pytest.approx(sirt, abs=1e-5)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("method", METHODS[1:])
def test_a_known_change_of_scale_is_undone(model, method):
    new = mixed_bank(model, 8, 1)
    slope = 1.7 if new.model.has_slope else 1
    old = new.rescaled(slope, -4)
    assert linking_constants(old.only(ids(old)[2:]), new, method) == pytest.approx((slope, -4))


@pytest.mark.parametrize("model", MODELS)
def test_an_abler_cohort_leaves_the_scale_where_it_was(model):
    assert max(scale_moves(model, METHODS, seed=0)) < 0.04


@pytest.mark.parametrize("method", METHODS)
def test_a_drifted_anchor_is_reported_and_dropped(method):
    bank = mixed_bank("2pl", 16, 1)
    base = bank.only(ids(bank)[:10])
    responses = cohort(changed(bank, ["q01", "q02"], -1.2), 3000, 1, 0.5, 1.2)
    fit, link = calibrate_linked(responses, base, method)
    assert sorted(each.item_id for each in link.drifted) == ["q01", "q02"]
    assert link.anchors == ids(base)[2:]
    assert {each.item_id for each in fit.warnings if each.code == "anchor_drift"} == {"q01", "q02"}
    population = fit.parameters.population
    assert (population.mean, population.sd) == pytest.approx((0.5, 1.2), abs=0.08)
    assert fit.curves()[0]["b"] == pytest.approx(bank.values[1, 0] - 1.2, abs=0.25)

    pulled, link = calibrate_linked(responses, base, method, drop_drifted=False)
    assert (link.anchors, len(link.drifted)) == (ids(base), 2)
    assert pulled.parameters.population.mean > population.mean + 0.1


def test_a_chain_of_small_links_keeps_the_unit():
    """With the anchors held in the fit, these three links leave about 0.65 of it."""
    sds = []
    for seed in range(12):
        bank = standard_bank("2pl", 195, seed)
        forms = [ids(bank)[45 * year :][:60] for year in range(4)]
        years = (cohort(bank.only(form), 80, 4 * seed + n, 0.1 * n) for n, form in enumerate(forms))
        curves = calibrate(next(years), "2pl", standard_errors=False).parameters
        for responses in years:
            before, sizes = curves, dict.fromkeys(ids(curves), 80)
            fit, link = calibrate_linked(responses, before, calibrated_on=sizes)
            curves = fit.parameters
            assert curves.only(link.anchors).curves() == before.only(link.anchors).curves()
            assert {c["b_se"] for c in fit.curves() if c["item_id"] in link.anchors} == {None}
        sds.append(curves.population.sd)
    assert np.mean(sds) == pytest.approx(1, abs=0.1)


def test_the_errors_of_cllm_anchors_do_not_shift_the_scale():
    """Held in the fit, these anchors would put the cohort too low."""
    bank = standard_bank("cllm", 40, 1)
    responses, exact = cohort(bank, 2000, 1), bank.only(ids(bank)[:20])
    errors, means = 0.25 * np.resize([1, -1], 20), []
    for sign in (0, 1, -1):
        values = exact.values + np.outer([0, sign, 0], errors)
        fit, _ = calibrate_linked(responses, replace(exact, values=values), drop_drifted=False)
        means.append(fit.parameters.population.mean)
    assert np.mean(means[1:]) == pytest.approx(means[0], abs=0.01)


@pytest.mark.parametrize("model", ["2pl", "rasch"])
def test_forms_with_nothing_in_common_are_each_linked_by_their_own_anchors(model):
    bank = standard_bank(model, 40, 1)
    forms, new = (ids(bank)[:20], ids(bank)[20:]), np.arange(40) % 20 >= 10
    weak, able = (
        cohort(bank, 2000, 1, -0.5, 0.8, forms[:1]),
        cohort(bank, 1500, 2, 0.7, 1.2, forms[1:]),
    )
    fit, _ = calibrate_linked(joined(weak, able), bank.only(np.array(ids(bank))[~new]))
    found = [number for each in fit.groups for number in (each.mean, each.sd)]
    assert found == pytest.approx([-0.5, 0.8, 0.7, 1.2], abs=0.07)
    errors = (fit.parameters.b50 - bank.b50)[new].reshape(2, 10)
    assert errors.mean(axis=1) == pytest.approx([0, 0], abs=0.07)


@pytest.mark.parametrize(("old", "new"), [("rasch", "cllm"), ("rasch", "lpe"), ("3pl", "rasch")])
def test_another_model_keeps_the_expected_scores_at_the_cuts(old, new):
    responses, cuts = cohort(standard_bank("3pl", 30, 1), 1500, 1), np.array([-0.2, 1.5])
    base = calibrate(responses, old).parameters
    fit, link = calibrate_linked(responses, base, model=new, cuts=cuts.tolist())
    before, after = (each.expected_scores(cuts).sum(axis=0) for each in (base, fit.parameters))
    assert after == pytest.approx(before, abs=0.01)
    assert (link.method, set(fit.parameters.model_names.values())) == ("stocking_lord", {new})


def test_another_model_keeps_each_forms_cut_even_where_its_link_erred():
    bank = standard_bank("rasch", 70, 1)
    forms = [ids(bank)[20 * year :][:30] for year in range(3)]
    responses = joined(*(cohort(bank, 300, n, forms=[form]) for n, form in enumerate(forms)))
    base = changed(bank, ids(bank)[50:], 0.3)
    fit, _ = calibrate_linked(responses, base, model="cllm", cuts=[0.4], drop_drifted=False)
    for form in forms:
        before, after = (
            each.only(form).expected_scores(np.array([0.4])).sum()
            for each in (base, fit.parameters)
        )
        assert after == pytest.approx(before, abs=0.01)
    assert len({row["a"] for row in fit.curves()}) == 1


@pytest.mark.parametrize("method", METHODS)
def test_new_items_take_the_slope_that_a_change_of_model_gave(method):
    rows = [row | {"a": 0.6} for row in standard_bank("cllm", 20, 1).curves()]
    items = [Item(row["item_id"]) for row in rows]
    bank = Parameters.from_curves("cllm", Population(), items, rows, stretched=True)
    fit, _ = calibrate_linked(cohort(bank, 3000, 1, 0.5), bank.only(ids(bank)[:10]), method)
    assert [row["a"] for row in fit.curves()] == pytest.approx([0.6] * 20)
    assert fit.parameters.values[1] == pytest.approx(bank.values[1], abs=0.15)
    assert fit.parameters.population.sd == pytest.approx(1, abs=0.05)


def test_an_anchor_with_no_estimate_of_its_own_is_held():
    bank = changed(standard_bank("rasch", 12, 1), ["q01"], -12)
    fit, link = calibrate_linked(
        cohort(bank, 200, 1, 0.5), bank.only(ids(bank)[:8]), estimator="ml"
    )
    assert (link.shift, fit.parameters.population.mean) == (None, pytest.approx(0.5, abs=0.2))


def test_errors_and_draws_move_with_the_scale(monkeypatch):
    truth = standard_bank("2pl", 6, 1)
    base = truth.rescaled(2, 3)
    responses = cohort(truth, 500, 1)
    own, (fit, link) = calibrate(responses, "2pl"), calibrate_linked(responses, base, "haebara")
    assert fit.standard_errors == pytest.approx(own.standard_errors * [1 / link.slope, link.slope])

    draws = own.parameters.values[:2].T[None, None]
    sampled = McmcResult(draws, np.array([[[0.0, 1.0]]]), np.zeros(500), *[0] * 9)
    monkeypatch.setattr(linking, "calibrate", lambda *_, **__: replace(own, mcmc=sampled))
    for curve in calibrate_linked(responses, base, "haebara")[0].curves():
        assert (curve["a_lower"], curve["b_upper"]) == pytest.approx((curve["a"], curve["b"]))


def test_anchors_too_thin_to_test_still_link_with_a_warning():
    bank = standard_bank("rasch", 12, 1)
    forms = [[*ids(bank)[at : at + 2], *ids(bank)[6:]] for at in (0, 2, 4)]
    fit, link = calibrate_linked(cohort(bank, 45, 1, forms=forms), bank.only(ids(bank)[:6]))
    assert len(link.anchors) == 6
    assert fit.warnings[0].code == "anchors_untested"


def test_a_link_that_cannot_hold_fails_clearly():
    bank = standard_bank("2pl", 9, 1)
    base, responses = bank.only(ids(bank)[:6]), cohort(bank, 300, 1, forms=[ids(bank)[2:]])
    for options, message in [
        ({"anchors": ["q1", "q3", "q4", "q5"]}, "no responses.*: q1"),
        ({"anchors": ["q3", "q4"]}, "Only 2 anchors"),
        ({"anchors": ["q3", "q4", "q9"]}, "no earlier curves, so they cannot be anchors: q9"),
        ({"model": "lpe", "population": PopulationSpec(mean=0)}, "leave both out"),
        ({"method": "mean_mean"}, "must be one of"),
        ({"method": "haebara", "population": PopulationSpec(mean=0)}, "leave both out"),
    ]:
        with pytest.raises(EngineError, match=message):
            calibrate_linked(responses, base, **options)
    with pytest.raises(EngineError, match="Only 0 anchors"):
        calibrate_linked(responses, bank.only(["q1", "q2"]))
    with pytest.raises(EngineError, match=r"drifted: q1.* leaves 2"):
        calibrate_linked(cohort(changed(bank, ["q1"], 2), 2000, 1), base, anchors=ids(base)[:3])


def test_changes_in_curves_and_scores():
    bank = standard_bank("rasch", 4, 1)
    (change,) = curve_changes(bank.only(["q2", "q3"]), changed(bank, ["q1", "q3"], 0.4))
    theta = np.random.default_rng(1).normal(size=200_000) - bank.values[1, 2]
    gaps = 1 / (1 + np.exp(0.4 - theta)) - 1 / (1 + np.exp(-theta))
    assert (change.item_id, change.b50_shift) == ("q3", pytest.approx(0.4))
    assert change.mean_difference == pytest.approx(gaps.mean(), abs=2e-4)
    assert change.rms_difference == pytest.approx(np.sqrt((gaps**2).mean()), abs=2e-4)

    moves = score_changes(np.array([0, 1, 2, np.nan]), np.array([0, 2, 1.5, 1]))
    assert (moves.records, moves.changed, moves.lowest, moves.highest) == (3, 2, -0.5, 1)
    assert score_changes(np.array([np.nan]), np.array([1.0])) is None
