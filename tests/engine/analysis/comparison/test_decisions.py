import numpy as np

from ogive.engine.analysis.comparison.decisions import changed_decisions


def test_a_change_of_scale_changes_nothing_and_a_swap_changes_two():
    scores = np.arange(10.0)
    assert changed_decisions(scores, np.exp(scores), {"pass": 0.3})[0].changed == 0
    swapped = scores[[0, 1, 2, 3, 4, 5, 7, 6, 8, 9]]
    found = changed_decisions(scores, swapped, {"merit": 0.3, "pass": 0.5, "none": 0})
    assert [(each.pass_rate, each.changed) for each in found] == [(0.3, 2), (0.5, 0), (0, 0)]


def test_tied_scores_are_not_split():
    tied, distinct = np.array([0.0, 0, 1, 1, 1, 1, 2, 2]), np.arange(8.0)
    for pair in ((tied, distinct), (distinct, tied)):
        (found,) = changed_decisions(*pair, {"pass": 0.6})
        assert (found.pass_rate, found.changed) == (0.75, 0)
