"""Mantel-Haenszel against R's mantelhaen.test, and on designs that R's would not match on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from ogive.engine import Responses, calibrate, simulate
from ogive.engine.analysis import dif
from ogive.engine.analysis.dif.mantel_haenszel import MantelHaenszel, from_table, mantel_haenszel
from ogive.engine.models.base import B
from ogive.engine.simulation import domc_paper_design, standard_bank
from tests.shared_data import needs_shared_data, read_matrix


def two_groups(bank, harder, forms=None, size=1500):
    """The second group is half an SD weaker, and finds the items in `harder` so by that much."""
    shifts = np.array([harder.get(item.id, 0) for item in bank.items])[bank.index.step_item]
    values = bank.values.copy()
    values[B] += shifts
    theta = norm.ppf((np.random.default_rng(1).permutation(size) + 0.5) / size)
    first = simulate(bank, size, 1, forms, theta).responses
    second = simulate(replace(bank, values=values), size, 2, forms, theta - 0.5).responses
    columns = (np.append(getattr(first, n), getattr(second, n)) for n in COLUMNS)
    offsets = np.append(first.offsets, first.offsets[-1] + second.offsets[1:])
    return Responses(first.items, offsets, *columns), ["ref"] * size + ["focal"] * size


COLUMNS = "item", "scheduled", "outcome"


@needs_shared_data
def test_delta_its_error_and_its_test_are_those_of_r():
    responses = Responses.from_matrix(read_matrix("sat12")[1])
    bank = calibrate(responses, "3pl", standard_errors=False).parameters
    found = mantel_haenszel(bank, responses, np.arange(600) % 2 == 1, {i.id for i in bank.items})
    assert found["1"] == pytest.approx((-0.1905732313, 0.4694788646, 0.7616579147))
    assert found["6"] == pytest.approx((-0.1723518735, 0.6120108793, 0.8803233365))
    assert found["12"] == pytest.approx((0.4457150764, 0.4026202917, 0.3075530679))


def test_an_item_that_is_no_anchor_is_added_to_the_matching_score():
    bank = standard_bank("2pl", 8, 1, [(0, 1), (0, 1, 3)])
    responses, groups = two_groups(bank, {}, size=200)
    is_focal, points = np.array(groups) == "focal", responses.points.reshape(400, 8).astype(int)
    found = mantel_haenszel(bank, responses, is_focal, [item.id for item in bank.items[:5]])
    totals, sums = points[:, :5].sum(axis=1) + points[:, 7], np.zeros(2)
    for total in set(totals):
        for least in (1, 3):
            own = totals == total
            high, focal = points[own, 7] >= least, is_focal[own]
            a, b, c, d = ((x & y).sum() for x in (~focal, focal) for y in (high, ~high))
            sums += np.array([a * d, b * c]) / own.sum()
    assert found[bank.items[7].id].delta == pytest.approx(-2.35 * np.log(sums[0] / sums[1]))


@pytest.mark.parametrize(
    ("delta", "se", "p_value", "severity"),
    [
        (0.9, 0.1, 0.001, "A"),
        (-2.0, 1.2, 0.1, "A"),
        (1.0, 0.1, 0.001, "B"),
        (-1.4, 0.1, 0.001, "B"),
        (1.6, 0.4, 0.001, "B"),
        (-1.5, 0.3, 0.001, "C"),
    ],
)
def test_ets_classes(delta, se, p_value, severity):
    assert MantelHaenszel(delta, se, p_value).severity == severity


def test_an_infinite_odds_ratio_has_no_delta():
    assert from_table(np.array([[[0.0, 30], [0, 30]]])) == (None, None, 1)
    lopsided = from_table(np.array([[[0.0, 30], [15, 15]]]))
    assert (lopsided.delta, lopsided.severity) == (None, "B")


def test_on_two_forms_of_domc_items_only_the_shifted_item_is_classed():
    bank, forms = domc_paper_design(1)
    shifted = next(item_id for item_id in forms[0] if item_id in forms[1])
    found = dif(bank, *two_groups(bank, {shifted: 1.0}, forms), "ref")
    first, *others = found.items
    assert (first.item_id, first.severity) == (shifted, "C")
    assert first.mh_delta < -1.5
    assert {each.severity for each in others} == {"A"}
    assert np.mean([each.mh_delta for each in others]) == pytest.approx(0, abs=0.08)
    assert shifted not in found.anchors
    assert len(found.anchors) > 75
    assert found.warnings == []


def test_when_many_items_differ_the_gap_is_in_doubt():
    bank = standard_bank("rasch", 20, 1)
    harder = {item.id: 0.8 for item in bank.items[:7]}
    found = dif(bank, *two_groups(bank, harder), "ref")
    reference, focal = found.groups
    assert [each.code for each in found.warnings] == ["uncertain_gap"]
    assert focal.mean - reference.mean == pytest.approx(-0.5, abs=0.07)
    assert focal.mean_on_all_items - reference.mean == pytest.approx(-0.5 - 0.8 * 7 / 20, abs=0.07)
