"""EAPs from the weighted raw score, against brute force."""

from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import EngineError, Item, Outcome, Population, Responses, score, simulate
from ogive.engine.curves import RowFinder
from ogive.engine.scoring.assessment import Assessor
from ogive.engine.scoring.scorer import Scorer
from ogive.engine.simulation import standard_bank

GRID = np.linspace(-25, 40, 13_001)


def quick(bank, responses):
    return Scorer(bank, responses.items)._expansion(responses)


def assert_exact(bank, responses, found):
    some = np.r_[:150, found.theta.argmin(), found.theta.argmax()]
    rows = RowFinder(bank.index, responses.items).rows(responses.take(some)).reshape(len(some), -1)
    table = bank.index.table(bank.functions.logs(GRID))
    logs = np.array([table[own].sum(axis=0) for own in rows]) + bank.population.log_density(GRID)
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    theta = weights @ GRID
    assert found.theta[some] == pytest.approx(theta, abs=1e-8)
    assert found.se[some] == pytest.approx(np.sqrt(weights @ GRID**2 - theta**2), abs=1e-7)


@pytest.mark.parametrize("family", ["normal", "gumbel"])
@pytest.mark.parametrize(("model", "length"), [("rasch", 3), ("2pl", 30), ("pcm", 8), ("gpcm", 12)])
def test_the_series_gives_the_integral(model, length, family):
    bank = replace(standard_bank(model, length, 1), population=Population(family, 0.3, 1.2))
    responses = simulate(bank, 12_000, 2).responses
    assert quick(bank, responses)
    assert_exact(bank, responses, score(bank, responses))


def test_unanswered_items_earn_nothing_and_unknown_ones_are_ignored():
    bank = standard_bank("2pl", 20, 1)
    responses = simulate(bank, 3000, 2).responses
    responses.outcome[::7], responses.outcome[::11] = Outcome.OMITTED, Outcome.NOT_REACHED
    fewer = bank.only(item.id for item in bank.items[3:])
    assert quick(fewer, responses)
    found = score(fewer, responses)
    assert_exact(fewer, responses, found)
    assert (found.items_scored == 17).all()
    assert (found.raw_score == (responses.outcome.reshape(3000, 20)[:, 3:] == 1).sum(1)).all()


@pytest.mark.parametrize("shift", [0, 12])
def test_steep_or_remote_items_are_still_scored_exactly(shift):
    bank = standard_bank("2pl", 15, 1)
    responses = simulate(bank, 3000, 2).responses
    bank = bank.rescaled(0.2, shift)
    assert_exact(bank, responses, score(bank, responses))


@pytest.mark.parametrize(
    ("model", "length", "slope"),
    [("rasch", 40, 1), ("2pl", 60, 1), ("2pl", 20, 0.6), ("gpcm", 12, 1)],
)
def test_a_large_batch_is_assessed_as_small_ones_are(model, length, slope):
    bank = standard_bank(model, length, 1).rescaled(slope, 0)
    responses = simulate(bank, 4000, 2).responses
    assert quick(bank, responses)
    assessor = Assessor(bank, bank.items, [-0.5, 0.8])
    together = assessor.assess(responses)
    apart = [found for part in responses.chunks(500) for found in assessor.assess(part)]
    ours, theirs = (np.array([np.hstack(each) for each in found]) for found in (together, apart))
    assert np.abs(ours - theirs).max() < 1e-10
    assert length > 20 or 0 < theirs[:, -1].mean() < 1  # some have an influential response


def test_a_score_that_an_item_lacks_is_refused():
    bank = standard_bank("2pl", 4, 1)
    items = [Item(item.id, max_score=2) for item in bank.items]
    with pytest.raises(EngineError, match="no category for a score of 2"):
        score(bank, Responses.from_matrix(np.full((3000, 4), 2), items=items))
