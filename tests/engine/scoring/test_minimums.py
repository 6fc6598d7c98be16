"""A minimum in a section, on its own items and on others."""

from itertools import product

import numpy as np
import pytest

from ogive.engine import Responses
from ogive.engine.scoring.minimums import Minimums, Section, place
from ogive.engine.simulation import standard_bank


def judge(bank, theta, given=None):
    section = Section("Lab", frozenset(item.id for item in bank.items), (theta,))
    form = bank.only(given or section.item_ids)
    return Minimums([section], form, form.items)


@pytest.mark.parametrize("model", ["gpcm", "graded"])
@pytest.mark.parametrize(
    "scores",
    [[(0, 2), (0, 1, 3)], [(0, 0.25, 0.5, 1), (0, 1)], [(0, 1 / 3, 2 / 3, 1), (0, 0.5, 2)]],
)
def test_every_possible_minimum_is_met_by_exactly_those_who_earn_it(model, scores):
    bank = standard_bank(model, 4, seed=3, scores=scores)
    points = np.array(list(product(*(item.scores for item in bank.items))), float)
    responses, twelfths = Responses.from_matrix(points, items=bank.items), (12 * points).round()
    for least in np.unique(twelfths.sum(axis=1))[1:]:
        theta, _ = place(bank, least / 12)
        assert (judge(bank, theta).met(responses)[0] == (twelfths.sum(axis=1) >= least)).all()


def test_no_point_is_needed_on_items_far_too_hard_for_the_standard():
    bank = standard_bank("rasch", 40, seed=0)
    hardest = [bank.items[at].id for at in bank.functions.b.argsort()[-3:]]
    needed = [judge(bank, theta, hardest).on_all_items()[0].needed for theta in (-2, 0, 20)]
    assert needed == [(0,), (1,), (3,)]
