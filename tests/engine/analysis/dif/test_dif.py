from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import EngineError, Responses, calibrate
from ogive.engine.analysis import item_fit, locate
from ogive.engine.analysis.dif.detection import Flagging, dif, drift
from ogive.engine.analysis.dif.shifts import ItemShifts
from ogive.engine.simulation import standard_bank
from studies.cohorts import changed, cohort, ids, joined, mixed_bank
from studies.maintenance import TwoGroups
from tests.shared_data import needs_shared_data, read_matrix


def two_groups(bank, other, size, seed, mean=0.5, sd=1.0):
    responses = joined(cohort(bank, size, 2 * seed), cohort(other, size, 2 * seed + 1, mean, sd))
    return responses, ["a"] * size + ["b"] * size


@pytest.mark.parametrize("test", [TwoGroups.between_groups, TwoGroups.against_a_version])
def test_items_shifted_by_half_are_found_with_few_false_discoveries(test):
    power, false = np.mean(
        [
            test(TwoGroups(model, seed))
            for model in ("cllm", "rasch", "2pl", "lpe")
            for seed in range(6)
        ],
        axis=0,
    )
    assert power >= 0.8
    assert false <= 0.05


def test_effect_sizes_and_abilities_are_recovered_when_a_quarter_of_the_items_lean_one_way():
    bank = mixed_bank("2pl", 24, 1)
    harder = ids(bank)[:6]
    other = changed(changed(bank, harder, 0.8), ["q20"], steeper=0.4)
    found = dif(bank, *two_groups(bank, other, 6000, 1, mean=1, sd=1.3))
    assert sorted(found.flagged) == [*harder, "q20"]
    assert (found.groups[1].mean, found.groups[1].sd) == pytest.approx((1, 1.3), abs=0.07)

    theta = np.random.default_rng(1).normal(1, 1.3, 5000)
    gaps = other.expected_scores(theta) - bank.expected_scores(theta)
    mean, square = (bank.index.per_item((gaps**k).mean(1) * bank.index.probability) for k in (1, 2))
    for each in found.items:
        at = ids(bank).index(each.item_id)
        assert each.mean_difference == pytest.approx(mean[at], abs=0.03)
        assert each.rms_difference == pytest.approx(square[at] ** 0.5, abs=0.04)
        if each.item_id == "q20":
            slope = bank.values[0, bank.index.first[at]]
            assert each.slope_change == pytest.approx(-0.6 * slope, abs=0.15)
        else:
            assert abs(each.shift - 0.8 * (each.item_id in harder)) < 3.5 * each.shift_se < 0.4


@pytest.mark.parametrize(("truth", "model", "items"), [("cllm", "cllm", 5), ("2pl", "rasch", 20)])
def test_p_values_hold_on_a_short_test_and_under_a_wrong_model(truth, model, items):
    p_values = []
    for seed in range(200 // items):
        bank = standard_bank(truth, items, seed)
        responses, groups = two_groups(bank, bank, 1000, seed, mean=1)
        parameters = calibrate(responses, model, standard_errors=False).parameters
        p_values += [each.p_value for each in dif(parameters, responses, groups).items]
    assert 0.005 < np.mean(np.array(p_values) < 0.05) < 0.08


@pytest.mark.parametrize("model", ["rasch", "cllm"])
def test_a_slope_that_the_model_lacks_is_not_taken_for_drift_in_an_abler_cohort(model):
    bank = mixed_bank("2pl", 40, 1)
    curves = calibrate(cohort(bank, 3000, 1), model, standard_errors=False).parameters
    abler = cohort(changed(bank, ["q07"], -1), 3000, 2, mean=1)
    assert drift(curves, abler, calibrated_on=dict.fromkeys(ids(bank), 3000)).flagged == ["q07"]


def test_the_error_of_the_curves_is_not_taken_for_drift():
    bank = standard_bank("2pl", 30, 1)
    rough = calibrate(cohort(bank, 200, 1), "2pl").parameters
    responses = cohort(bank, 5000, 2, 0.5)
    assert len(drift(rough, responses).flagged) > 5
    assert drift(rough, responses, calibrated_on=dict.fromkeys(ids(bank), 200)).flagged == []


def test_the_error_of_the_curves_is_that_of_their_own_population():
    """An easy item's curve is known well from weaker examinees, and a hard one's badly."""
    bank = standard_bank("2pl", 30, 1)
    own, abler = (
        ItemShifts(bank, cohort(bank, 4000, seed, mean), True, lambda: None)
        for seed, mean in ((1, 0), (2, 1.5))
    )
    ratios = abler.calibration_covariances(own.given) / own.covariances
    assert ratios[:, [0, 1], [0, 1]] == pytest.approx(1, abs=0.25)


def test_an_abler_or_weaker_cohort_shows_no_more_drift_than_chance_gives():
    p_values = []
    for seed in range(8):
        bank = standard_bank("2pl", 30, seed)
        rough = calibrate(cohort(bank, 400, 2 * seed), "2pl", standard_errors=False).parameters
        responses = cohort(bank, 2000, 2 * seed + 1, 1.5 * (-1) ** seed)
        found = drift(rough, responses, calibrated_on=dict.fromkeys(ids(bank), 400))
        p_values += [each.p_value for each in found.items]
    assert 0.01 < np.mean(np.array(p_values) < 0.05) < 0.08


def test_one_miskeyed_item_does_not_drag_the_others_with_it():
    """Under the CLLM a wrong answer to a very easy item outweighs all the rest of a record."""
    bank = changed(standard_bank("cllm", 10, 1), ["q01"], -3)
    responses = cohort(bank, 3000, 1, 0.5)
    found = drift(bank, replace(responses, outcome=responses.outcome ^ (responses.item == 0)))
    assert found.flagged == ["q01"]
    assert (found.groups[0].mean, found.groups[0].sd) == pytest.approx((0.5, 1), abs=0.07)


def test_a_sure_but_slight_difference_is_not_flagged():
    bank = standard_bank("rasch", 10, 1)
    responses = cohort(changed(bank, ["q03"], 0.11), 30_000, 1)
    assert drift(bank, responses).flagged == []
    assert drift(bank, responses, flagging=Flagging(min_effect=0.015)).flagged == ["q03"]


def test_named_anchors_decide_who_moved():
    bank = standard_bank("rasch", 10, 1)
    responses = cohort(changed(bank, ids(bank)[3:], 1), 2000, 1)
    for anchors, moved in ((None, ids(bank)[:3]), (ids(bank)[:3], ids(bank)[3:])):
        found = drift(bank, responses, anchors=anchors)
        assert sorted(each.item_id for each in found.items if abs(each.shift) > 0.5) == moved


def test_small_groups_and_unshared_items_are_left_out():
    bank = standard_bank("2pl", 12, 1)
    parts = {"a": (300, ids(bank)[:8]), "b": (200, ids(bank)[4:]), "c": (100, ids(bank)[8:])}
    parts |= {"tiny": (19, ids(bank)), None: (30, ids(bank))}
    responses = joined(*(cohort(bank, n, n, forms=[form]) for n, form in parts.values()))
    groups = [label for label, (n, _) in parts.items() for _ in range(n)]
    found = dif(bank, responses, groups)
    assert [(g.label, g.items_compared) for g in found.groups] == [("a", 4), ("b", 4), ("c", 0)]
    assert (found.reference, found.records_left_out) == ("a", 49)
    for labels, reference, message in [
        (groups, "tiny", "at least 20 records. Choose one of these: a, b, c"),
        (groups[1:], None, "648 group labels for 649"),
        (["a"] * 649, None, "two groups"),
        ([label if label != "b" else None for label in groups], None, "No group can be compared"),
    ]:
        with pytest.raises(EngineError, match=message):
            dif(bank, responses, labels, reference)


@needs_shared_data
@pytest.mark.parametrize("model", ["cllm", "lpe"])
def test_random_halves_of_real_data_do_not_differ(model):
    items, marks = read_matrix("credential_form1_with_pretest")
    responses = Responses.from_matrix(marks, items=items)
    parameters = calibrate(responses, model, standard_errors=False).parameters
    halves = np.random.default_rng(1).choice(["a", "b"], len(responses)).tolist()
    p_values = np.array([each.p_value for each in dif(parameters, responses, halves).items])
    assert 0.01 < (p_values < 0.05).mean() < 0.09


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_forms_taken_by_unlike_cohorts_within_one_group_show_no_false_differences(model):
    bank = standard_bank(model, 25, 0)
    first, second = ids(bank)[:15], ids(bank)[10:]

    def cohorts(bank, gap, seed):
        return joined(
            cohort(bank, 1500, seed, -gap / 2, forms=[first]),
            cohort(bank, 1500, seed + 1, gap / 2, forms=[second]),
        )

    unlike = cohorts(bank, 1.2, 1)
    assert drift(bank, unlike).flagged == []
    assert drift(bank, cohorts(changed(bank, ["q20"], 0.6), 1.2, 1)).flagged == ["q20"]
    both = joined(unlike, cohorts(bank, 0, 3))
    assert dif(bank, both, ["a"] * 3000 + ["b"] * 3000).flagged == []

    located = locate(bank, unlike)
    assert located.population.sd == pytest.approx(np.hypot(1, 0.6), abs=0.06)
    deviations = [item.mean_deviation for item in item_fit(located, unlike).items]
    assert np.mean(deviations[15:]) - np.mean(deviations[:10]) == pytest.approx(0, abs=0.01)
