"""The error of a link, against a closed form and against the spread of simulated links."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from ogive.engine import Item, Parameters, Population, calibrate
from ogive.engine.analysis.linking.design import CohortCounts, Design, cohorts_of
from ogive.engine.analysis.linking.error import Standard, halving, link_error
from ogive.engine.simulation import standard_bank
from studies.cohorts import cohort, ids, joined

IDS = [f"q{number}" for number in range(300)]
ALIKE = Parameters.from_curves(
    "rasch", Population(), [Item(name) for name in IDS], [{"item_id": name, "b": 0} for name in IDS]
)


def error(forms, examinees=100):
    """Of the last form, where each is linked to the earlier ones."""
    chain = [
        Design(
            [CohortCounts(examinees, 0, 1, dict.fromkeys(form, examinees))],
            set(form) & set().union(*forms[:year]),
        )
        for year, form in enumerate(forms)
    ]
    return link_error(ALIKE, forms[-1], Standard(0, forms[0], 1), chain), halving(
        chain[1:] or chain
    )


def overlapping(years, anchors):
    return [IDS[(60 - anchors) * year :][:60] for year in range(years)]


def test_one_link_has_the_textbook_error():
    """Each cohort shows how far 15 anchors lie from their form's 60 items."""
    theta = np.random.default_rng(1).normal(size=400_000)
    of_an_item = 1 / (100 * np.mean(expit(theta) * expit(-theta)))
    expected = 60 * 0.25 * np.sqrt(2 * of_an_item * (1 / 15 - 1 / 60))
    assert error(overlapping(2, 15))[0] == pytest.approx(expected, rel=0.002)
    assert error(overlapping(1, 15))[0] == pytest.approx(0, abs=1e-6)


def test_errors_add_up_only_through_new_anchors():
    one = error(overlapping(2, 15))[0]
    assert error(overlapping(5, 15))[0] > 2 * one
    assert error([IDS[:15] + IDS[15 + 45 * year :][:45] for year in range(5)])[0] == pytest.approx(
        one
    )


def test_the_advice_halves_the_error():
    whole, advice = error(overlapping(2, 15))
    assert (advice.anchors, advice.examinees) == (15, 100)
    assert error(overlapping(2, 15), advice.examinees_needed)[0] == pytest.approx(whole / 2)
    enough, fewer = (error(overlapping(2, advice.anchors_needed - n))[0] for n in (0, 1))
    assert enough <= whole / 2 < fewer


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_two_cohorts_in_one_calibration_err_as_much_as_is_said(model):
    bank = standard_bank(model, 50, 1)
    first, second = ids(bank)[:30], ids(bank)[20:]

    def raw(parameters, form, theta):
        return parameters.only(form).expected_scores(np.array([theta])).sum()

    errors = []
    for seed in range(100):
        responses = joined(
            cohort(bank, 300, 2 * seed, forms=[first]),
            cohort(bank, 200, 2 * seed + 1, 0.4, forms=[second]),
        )
        fit = calibrate(responses, model, standard_errors=False)
        own = fit.parameters
        cut = brentq(lambda theta, own=own: raw(own, first, theta) - raw(bank, first, 0), -3, 3)
        errors.append(raw(own, second, cut) - raw(bank, second, 0))
    said = link_error(own, second, Standard(cut, first, 1), [Design(cohorts_of(fit, responses))])
    assert said == pytest.approx(np.std(errors), rel=0.2)  # three standard errors
