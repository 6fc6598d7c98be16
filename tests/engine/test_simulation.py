import numpy as np
import pytest

from ogive.engine import EngineError, simulate
from ogive.engine.curves import RowFinder
from ogive.engine.simulation import domc_paper_design
from studies.option_bank import OptionBank


def test_the_paper_design_has_its_items_and_forms():
    parameters, (first, second) = domc_paper_design(seed=0)
    assert (len(parameters.items), len(parameters.index)) == (83, 54 * 4 + 24 * 3 + 5 * 3)
    assert (len(first), len(second), len(set(first) & set(second))) == (59, 59, 35)
    responses = simulate(parameters, 4, seed=0, forms=[first, second]).responses
    assert [responses.items[item].id for item in responses.take([3]).item] == second
    with pytest.raises(EngineError, match="lacks: nope"):
        simulate(parameters, 4, seed=0, forms=[["nope"]])


@pytest.mark.parametrize("by_option", [False, True])
def test_counts_and_answers_follow_their_chances(by_option):
    parameters = domc_paper_design(seed=0)[0].only(["q01", "q60", "q83"])
    if by_option:
        options = OptionBank.random(parameters.items, seed=0)
        simulated = options.simulate(40_000, seed=0)
        chances = options.probabilities(simulated.theta)
    else:
        simulated = simulate(parameters, 40_000, seed=0)
        chances = parameters.expected_scores(simulated.theta)
    rows = RowFinder(parameters.index, parameters.items).rows(simulated.responses)
    p = chances.mean(axis=1)
    expected = np.stack([1 - p, p]) * parameters.index.probability
    assert np.bincount(rows) / 40_000 == pytest.approx(expected.ravel(), abs=0.008)
