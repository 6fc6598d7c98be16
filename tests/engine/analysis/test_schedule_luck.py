"""Measured luck against the true luck of simulated DOMC sittings."""

import numpy as np
import pytest

from ogive.engine import calibrate, simulate
from ogive.engine.analysis.schedule_luck import measure_luck
from ogive.engine.simulation import domc_paper_design, standard_bank


def test_luck_is_found_whether_or_not_the_curves_allow_for_it():
    bank, forms = domc_paper_design(1)
    bank = bank.only(forms[0])
    made, index = simulate(bank, 2000, 1), bank.index
    chances = bank.expected_scores(made.theta)
    first, second = (index.per_item(index.probability[:, None] * chances**n) for n in (1, 2))
    truth = np.sqrt((second - first**2).sum(axis=0).mean())

    found = measure_luck(bank, made.responses)
    assert found.sd_in_raw_scores == pytest.approx(truth, rel=0.1)
    assert found.sd_left < 0.15 * truth
    assert found.worst < -2 * truth
    assert found.best > 2 * truth

    blind = calibrate(made.responses, "2pl", schedule_effect="none", standard_errors=False)
    assert measure_luck(blind.parameters, made.responses).sd_left == pytest.approx(truth, rel=0.1)


def test_a_calibrations_own_records_do_not_hide_its_error():
    bank, forms = domc_paper_design(1)
    bank = bank.only(forms[0][:30])
    own, new = (simulate(bank, n, seed).responses for n, seed in ((400, 1), (4000, 2)))
    fitted = calibrate(own, "2pl", schedule_effect="free", standard_errors=False).parameters
    found = measure_luck(fitted, own, {item.id: 400 for item in bank.items})
    assert found.sd_left == pytest.approx(measure_luck(fitted, new).sd_left, rel=0.25)


def test_standard_items_have_none():
    bank = standard_bank("rasch", 5, 1)
    assert measure_luck(bank, simulate(bank, 30, 1).responses) is None
