import numpy as np
import pytest

from studies import advice, domc_replay
from tests.shared_data import DATA, needs_shared_data


@needs_shared_data
def test_a_replay_marks_as_domc_does():
    data, rng = domc_replay.Decisions.read(DATA / "as-found"), np.random.default_rng(0)
    positions = data.shuffles(3, rng)
    replayed = data.replay(np.arange(3), positions)
    for entry, (candidate, item) in enumerate(np.ndindex(3, len(data.items))):
        order = positions[candidate, item].argsort().tolist()
        while not data.is_key[item, order[-1]]:
            order.pop()
        assert replayed.scheduled[entry] == len(order)
        assert replayed.points[entry] == (not data.is_wrong[candidate, item, order].any())


def test_luck_is_the_part_of_a_shuffle_that_a_band_shares():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, (40, 1, 20)) + rng.normal(0, 0.3, (40, 30, 1))
    scores = scores + rng.normal(size=scores.shape)
    found = np.array(domc_replay.spreads(scores)) * scores.std()
    assert found == pytest.approx([0.3, 1.09**0.5], rel=0.06)


@needs_shared_data
def test_advice_for_the_2pl_holds_on_the_other_records():
    advised, lead = advice.trial(advice.read(DATA / "sat12.csv"), 300, np.random.default_rng(0))
    assert advised
    assert lead > 0
