from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import Domc, Item, Outcome, Responses
from ogive.engine.analysis.classical import classical_statistics, parameter_by_keys
from ogive.engine.simulation import domc_paper_design, standard_bank

FIGURES = ("n", "p_value", "item_total", "item_rest")


def test_statistics_match_those_of_a_plain_matrix():
    rng = np.random.default_rng(0)
    items = [Item("a", Domc(1, 3)), Item("b", Domc(1, 2)), Item("c", Domc(2, 3)), "d", "e"]
    marks = (rng.normal(size=(5000, 1)) > rng.normal(size=(5000, 5))).astype(float)
    marks[:, :3][rng.random((5000, 3)) < 0.3] = np.nan
    counts = rng.integers([1, 1, 2, 0, 0], [4, 3, 4, 1, 1], marks.shape)
    found = classical_statistics(Responses.from_matrix(marks, counts, items))

    def figures(item, count=None):
        own = marks[~np.isnan(marks[:, item]) & (count is None or counts[:, item] == count)]
        scores = np.nanmean(own, axis=1), np.nanmean(np.delete(own, item, axis=1), axis=1)
        return [len(own), own[:, item].mean(), *np.corrcoef(own[:, item], scores)[0, 1:]]

    for position, item in enumerate(found.items):
        for row in (item, *item["by_count"]):
            expected = figures(position, row.get("scheduled_options"))
            assert [row[name] for name in FIGURES] == pytest.approx(expected)
    groups = [(row["keys"], row["scheduled_options"], row["items"]) for row in found.by_keys]
    assert groups == [(1, 1, 2), (1, 2, 2), (1, 3, 1), (2, 2, 1), (2, 3, 1)]
    expected = np.mean([figures(0, 2), figures(1, 2)], axis=0) * [2, 1, 1, 1]
    assert [found.by_keys[1][name] for name in FIGURES] == pytest.approx(expected)


def test_omitted_is_wrong_and_not_reached_is_left_out():
    responses = Responses.from_matrix([[1], [1], [1]], [[1], [2], [2]])
    outcome = np.array([Outcome.RIGHT, Outcome.OMITTED, Outcome.NOT_REACHED], np.uint8)
    found = classical_statistics(
        replace(responses, outcome=outcome, scheduled=np.array([1, 0, 2], np.uint8))
    )
    (item,) = found.items
    assert (found.records, *(item[name] for name in FIGURES)) == (2, 2, 0.5, 1, None)
    assert [(row["n"], row["p_value"]) for row in item["by_count"]] == [(1, 1), (0, None)]


def test_xi_by_keys():
    bank = domc_paper_design(0)[0]
    rows = parameter_by_keys(bank)
    assert [row["items"] for row in rows] == [54] * 4 + [24] * 3 + [5] * 3
    last = [curve["xi"] for curve in bank.curves() if curve["scheduled_options"] == 5]
    assert (rows[-1]["mean"], rows[-1]["sd"]) == pytest.approx(
        (np.mean(last), np.std(last, ddof=1))
    )
    assert parameter_by_keys(bank.only(["q01"]))[0]["sd"] is None
    assert parameter_by_keys(standard_bank("lpe", 3, 0)) == []
