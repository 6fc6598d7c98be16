"""Option statistics against their definitions and R, and the search for a better key."""

import numpy as np
import pytest

from ogive.engine import Item, Outcome, Responses
from ogive.engine.analysis import options
from ogive.engine.analysis.options import Answer, better_key, option_statistics
from studies import miskeys
from tests.shared_data import DATA, needs_shared_data


def test_each_figure_is_its_definition_with_gaps_omissions_and_partial_credit():
    rng = np.random.default_rng(0)
    chosen, essay = rng.integers(0, 4, (5000, 3)), rng.integers(0, 4, 5000)  # 3 is an omission
    points = np.column_stack([chosen == 0, essay]).astype(float)
    points[rng.random(5000) < 0.2, 1] = np.nan
    responses = Responses.from_matrix(points, items=["a", "b", "c", Item("e", max_score=3)])
    given = np.column_stack(
        [np.where(chosen < 3, chosen + 3 * np.arange(3), -1), np.full(5000, -1)]
    )
    given = given[~np.isnan(points)]
    responses.outcome[(given < 0) & (responses.item < 3)] = Outcome.OMITTED
    answers = [Answer(item, [name]) for item in range(3) for name in "ABC"]

    found = option_statistics(responses, answers, given, {"a": ["A"], "b": ["A", "Z"]})

    rest = np.nansum(points[:, 1:], axis=1) / (5 - np.isnan(points[:, 1]))
    assert list(found) == ["a", "b", "c"]
    assert [(each.option, each.key) for each in found["a"]] == [
        *(("A", True), ("B", False), ("C", False), (None, False))
    ]
    for code, each in enumerate(found["a"]):
        picked = chosen[:, 0] == code
        assert (each.n, each.shown, each.share) == (picked.sum(), 5000, picked.mean())
        assert each.item_rest == pytest.approx(np.corrcoef(picked, rest)[0, 1])
    assert np.sum([each.by_ability for each in found["a"]], axis=0) == pytest.approx(1, abs=1e-3)
    unchosen = found["b"][3]
    assert (unchosen.option, unchosen.key, unchosen.n, unchosen.item_rest) == ("Z", True, 0, None)


def test_an_option_shown_to_some_is_judged_among_them():
    responses = Responses.from_matrix([[1, 1], [0, 0], [1, 1], [0, 1]])
    answers = [Answer(0, "a", "a"), Answer(0, "b", "b"), Answer(0, "a", "ba"), Answer(0, "", "a")]
    given = np.array([0, -1, 1, -1, 2, -1, 3, -1])
    key, distractor = option_statistics(responses, answers, given, {"1": ["a"]})["1"]
    assert (key.n, key.shown, key.share, key.item_rest) == (2, 3, 2 / 3, None)
    assert (distractor.n, distractor.shown, distractor.item_rest) == (1, 2, pytest.approx(-1))


def test_rare_typed_answers_are_pooled(monkeypatch):
    monkeypatch.setattr(options, "MOST_OPTIONS", 2)
    _, found = miskeys.analyse(np.array([[x, x] for x in "aaabbcdk"]), np.array(["k", "k"]))
    counts = {each.option: each.n for each in found["1"]}
    assert counts == {"a": 3, "b": 2, "k": 1, "(other)": 2}


@needs_shared_data
def test_sat12_agrees_with_r_and_its_last_item_has_a_better_key():
    test = miskeys.read(DATA)["SAT12"]
    _, found = miskeys.analyse(test.chosen, test.keys)
    assert [each.n for each in found["32"]] == [75, 110, 266, 45, 97, 7]
    in_r = [-0.03913255, -0.17615294, 0.20264137, -0.06148241, 0.03706526, -0.15847308]
    assert [each.item_rest for each in found["32"]] == pytest.approx(in_r, abs=1e-8)
    rivals = {item: rival.option for item, own in found.items() if (rival := better_key(own))}
    assert rivals == {"32": "3"}


@needs_shared_data
def test_planted_miskeys_are_found_in_samples_of_150():
    rng = np.random.default_rng(0)
    found, _, false_alarms = miskeys.rates(miskeys.read(DATA)["SAT12"], 150, 30, rng)
    assert found >= 85
    assert false_alarms <= 1
