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
)
from ogive.engine.analysis.changes import curve_changes, score_changes
from ogive.engine.analysis.linking import link as linking
from ogive.engine.analysis.linking.constants import linking_constants
from ogive.engine.analysis.linking.link import METHODS, calibrate_linked
from ogive.engine.calibration.mcmc.result import McmcResult
from ogive.engine.simulation import standard_bank
from studies.cohorts import changed, cohort, ids, mixed_bank
from studies.maintenance import scale_moves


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
        ({"model": "lpe"}, "follow 2pl"),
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
