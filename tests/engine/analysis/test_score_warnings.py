import pytest

from ogive.engine import simulate
from ogive.engine.analysis.score_warnings import zero_score_warnings
from ogive.engine.simulation import standard_bank


@pytest.mark.parametrize(
    ("items", "mean", "absent", "is_warned"),
    [(15, 0, 300, True), (60, 0, 15, True), (60, 0, 2, False), (5, -2, 0, False)],
)
def test_absentees_are_told_from_a_hard_tests_floor(items, mean, absent, is_warned):
    bank = standard_bank("2pl", items, 1)
    responses = simulate(bank, 1000, 1, theta=simulate(bank, 1000, 2).theta + mean).responses
    responses.outcome[: absent * items] = 0
    assert [each.code for each in zero_score_warnings(responses)] == ["zero_scores"] * is_warned
