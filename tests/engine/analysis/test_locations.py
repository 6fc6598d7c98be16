import numpy as np
import pytest

from ogive.engine import Item, Parameters, Population
from ogive.engine.analysis.locations import item_locations
from ogive.engine.analysis.precision import item_profiles
from ogive.engine.simulation import domc_paper_design


def test_locations_have_their_closed_forms():
    items = [Item("a"), Item("g"), Item("e", scores=(0, 1, 3))]
    curves = [
        {"item_id": "a", "a": 2, "b": 0.5, "c": 0.2},
        {"item_id": "g", "a": 1, "b": 0, "c": 0.5},
        {"item_id": "e", "model": "graded", "a": 1.5, "steps": [-1, 1]},
    ]
    bank = Parameters.from_curves("3pl", Population(), items, curves)
    labels, theta = item_locations(bank, 0.67)
    odds = np.log(0.67 / 0.33)
    assert labels == [("a", 1), ("g", 1), ("e", 1), ("e", 3)]
    assert theta == pytest.approx(
        [0.5 + np.log(0.47 / 0.33) / 2, np.log(0.17 / 0.33), odds / 1.5 - 1, odds / 1.5 + 1]
    )
    assert np.isnan(item_locations(bank, 0.4).theta).tolist() == [False, True, False, False]


def test_a_domc_item_is_averaged_over_its_counts():
    bank = domc_paper_design(1)[0].only(["q01", "q60", "q83"])
    for (item_id, _), theta in zip(*item_locations(bank, 0.67), strict=True):
        assert item_profiles(bank, theta)[item_id].average.expected_score == pytest.approx(0.67)
