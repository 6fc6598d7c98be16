"""Points in halves, thirds and quarters, against sums over every pattern in exact fractions."""

from collections import defaultdict
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

from ogive.engine import (
    MODELS,
    Domc,
    EngineError,
    Item,
    Parameters,
    Population,
    Responses,
    Scorer,
    calibrate,
    score,
    simulate,
)
from ogive.engine.analysis.dif.mantel_haenszel import mantel_haenszel
from ogive.engine.points import SCORES, as_score, written
from ogive.engine.responses import codes_of, is_score, points_of
from ogive.engine.scoring.classification import classification
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.domains import domain_scores
from ogive.engine.scoring.reporting import Cuts, Scale
from ogive.engine.scoring.scorer import METHODS
from ogive.engine.simulation import standard_bank
from tests.engine.brute_force import bank, described, integrate, log_chances

THETA = np.linspace(-10, 10, 2001)
HALVES = {"a": 1.6, "steps": [-0.8, 0.1, 0.9], "scores": (0, 0.5, 1, 1.5)}
THIRDS = {"a": 2.1, "steps": [-0.5, 0.2, 0.6], "scores": (0, 1 / 3, 2 / 3, 1)}
QUARTERS = {"a": 1.2, "steps": [-1.0, 0.4], "scores": (0, 0.25, 0.75)}
WHOLE = {"a": 0.9, "steps": [0.3], "scores": (0, 2)}


def mixed(model):
    """Return a form with every kind of fraction, and a DOMC item worth half a point."""
    own = MODELS[model]
    partial = model if own.gives_partial_credit else "gpcm"
    form = bank(partial, [HALVES, THIRDS, QUARTERS, WHOLE])
    first = "2pl" if own.gives_partial_credit else model
    shape = {
        name: {"a": 1.3, "c": 0.2, "xi": 1.5}.get(name) for name in MODELS[first].parameter_names
    }
    rows = [
        shape | {"item_id": item, "model": first, "scheduled_options": count, "b": b}
        for item, count, b in (("domc", 1, -0.4), ("domc", 2, 0.5), ("plain", None, 0.1))
    ]
    items = [*form.items, Item("domc", Domc(1, 2), scores=(0, 0.5)), Item("plain")]
    return Parameters.from_curves(model, Population(), items, [*form.curves(), *rows])


def every_pattern(parameters, count):
    """Return the curves at this DOMC count, and each pattern's points, total and likelihood."""
    curves = [row for row in described(parameters) if row["scheduled_options"] in (None, count)]
    chances = [np.exp(log_chances(row["model"], row, THETA)) for row in curves]
    found = []
    for ranks in product(*(range(len(row["scores"])) for row in curves)):
        points = [row["scores"][rank] for row, rank in zip(curves, ranks, strict=True)]
        total = sum(Fraction(each).limit_denominator(4) for each in points)
        found.append(
            (points, total, np.prod([c[r] for c, r in zip(chances, ranks, strict=True)], 0))
        )
    return curves, found


def mean_of(likelihood):
    return np.average(THETA, weights=likelihood * stats.norm.pdf(THETA))


@pytest.mark.parametrize("model", MODELS)
def test_every_pattern_is_scored_as_by_brute_force(model):
    parameters = mixed(model)
    curves, patterns = every_pattern(parameters, 2)
    points, totals, likelihoods = zip(*patterns, strict=True)
    counts = np.tile([0, 0, 0, 0, 2, 0], (len(points), 1))
    responses = Responses.from_matrix(np.round(points, 2), counts, parameters.items)
    found = {method: score(parameters, responses, method) for method in METHODS}
    for each in found.values():
        assert each.raw_score.tolist() == list(map(float, totals))
    assert found["eap"].theta == pytest.approx(list(map(mean_of, likelihoods)), abs=1e-6)

    by_total = defaultdict(float)
    for total, likelihood in zip(totals, likelihoods, strict=True):
        by_total[total] += likelihood
    means = {total: mean_of(likelihood) for total, likelihood in by_total.items()}
    assert found["summed_eap"].theta == pytest.approx([means[t] for t in totals], abs=1e-6)

    def surplus(at, total):
        logs = (log_chances(row["model"], row, np.array([at])) for row in curves)
        return sum(r["scores"] @ np.exp(p)[:, 0] for r, p in zip(curves, logs, strict=True)) - total

    tcc = dict(zip(totals, found["tcc"].theta, strict=True))
    for total in (Fraction(7, 3), Fraction(7, 2), Fraction(61, 12)):
        assert tcc[total] == pytest.approx(brentq(surplus, -9, 9, (float(total),)), abs=1e-6)
    assert np.diff([tcc[total] for total in sorted(tcc) if total > 0.4]).min() > 0

    table = Conversion(parameters, "summed_eap", Scale()).table
    assert table.raw_score.tolist() == list(map(float, sorted(by_total)))
    for record in (0, 77, 201, len(points) - 1):
        for method in ("eap", "summed_eap"):
            alone = score(parameters, responses.take([record]), method)
            assert alone.raw_score[0] == float(totals[record])
            assert alone.theta[0] == pytest.approx(found[method].theta[record], abs=1e-6)


def test_records_with_different_items_share_a_batch():
    parameters = bank("gpcm", [HALVES, THIRDS, QUARTERS, WHOLE] * 3)
    rng, ids = np.random.default_rng(0), [item.id for item in parameters.items]
    forms = [rng.permutation(ids)[:5].tolist() for _ in range(40)]
    responses = simulate(parameters, 40, 1, forms).responses
    for method in ("summed_eap", "tcc"):
        alone = [
            score(parameters.only(forms[at]), responses.take([at]), method) for at in range(40)
        ]
        together = score(parameters, responses, method)
        assert together.theta == pytest.approx([each.theta[0] for each in alone], abs=1e-6)


def test_a_raw_score_far_from_the_population_is_searched_for():
    parameters = bank("pcm", [THIRDS | {"steps": [14, 15, 16]}] * 30)
    responses = Responses.from_matrix([[1] * 29 + [0.67]], items=parameters.items)
    row = described(parameters)[0]
    mean, _, _ = integrate(Population(), lambda at: [0, 0, 1, 29] @ log_chances("pcm", row, at))
    for method in ("eap", "summed_eap"):  # the raw score is sufficient
        found = score(parameters, responses, method)
        assert (found.theta[0], found.raw_score[0]) == (pytest.approx(mean, abs=1e-6), 89 / 3)


def halved(responses):
    items = [Item(item.id, scores=[x / 2 for x in item.scores]) for item in responses.items]
    return Responses.from_matrix(responses.points.reshape(len(responses), -1) / 2, items=items)


@pytest.mark.parametrize("model", ["gpcm", "graded"])
def test_halving_every_score_changes_no_ability(model):
    whole = simulate(standard_bank(model, 12, 1, [(0, 1, 2), (0, 1, 2, 3, 4)]), 2000, 2).responses
    both = [(calibrate(each, model).parameters, each) for each in (whole, halved(whole))]
    for method in METHODS:
        before, after = (score(*each, method) for each in both)
        assert after.theta == pytest.approx(before.theta, abs=1e-3, nan_ok=True)
        assert after.raw_score.tolist() == (before.raw_score / 2).tolist()
        assert before.raw_score.dtype.kind == "i"
    is_focal, anchors = np.arange(2000) % 2 == 0, [item.id for item in whole.items[1:]]
    before, after = (mantel_haenszel(*each, is_focal, anchors) for each in both)
    assert after == before


def test_domains_add_their_fractions_exactly():
    parameters = bank("gpcm", [THIRDS] * 7 + [HALVES])
    responses = Responses.from_matrix([[0.33] * 7 + [1.5]], items=parameters.items)
    scorer, domains = Scorer(parameters, parameters.items), np.array([0] * 7 + [1])
    found = domain_scores(scorer, responses, domains, np.zeros(1), "eap")
    assert found.raw_score.tolist() == [7 / 3, 1.5]


@pytest.mark.parametrize(
    ("curve", "stated", "least", "is_step"),
    [
        (HALVES, 7.5, 7.5, True),
        (HALVES, 7.501, 8, False),
        (HALVES, 7.2, 7.5, False),
        (THIRDS, 7.67, 23 / 3, True),
        (THIRDS, 7.33, 22 / 3, True),
        (THIRDS, 7.34, 23 / 3, False),
        (THIRDS, 7.001, 22 / 3, False),
    ],
)
def test_a_raw_cut_takes_the_least_score_that_reaches_it(curve, stated, least, is_step):
    conversion = Conversion(bank("gpcm", [curve] * 12), "tcc", Scale())
    cut, table = conversion.place(stated), conversion.table
    assert cut.raw_score == least == conversion.raw_cut(cut.score).raw_score
    assert ((table.theta.round(6) >= cut.score) == (table.raw_score >= least)).all()
    row = table.raw_score.tolist().index(least)
    assert (abs(cut.score - table.theta[row - 1 : row + 1].mean()) < 2e-6) == is_step


def test_a_raw_cut_beside_domc_items_is_found_again():
    conversion = Conversion(mixed("2pl"), "eap", Scale())
    assert conversion.raw_cut(conversion.place(3.5).score).raw_score == 3.5


def test_no_raw_cut_is_placed_where_the_summed_score_eap_falls():
    conversion = Conversion(bank("gpcm", [HALVES, THIRDS, QUARTERS, WHOLE]), "summed_eap", Scale())
    fall = np.diff(conversion.table.theta).argmin()
    with pytest.raises(EngineError, match="Use the method tcc"):
        conversion.place(conversion.table.raw_score[fall + 1])
    assert conversion.raw_cut(conversion.table.theta[fall : fall + 2].mean()).disagreement > 0


def test_credit_gives_full_marks_in_place_of_a_fraction():
    parameters = bank("gpcm", [THIRDS] * 4)
    ids = [item.id for item in parameters.items]
    perfect = Conversion(parameters, "eap", Scale()).highest
    found = classification(parameters, Cuts(Scale(), (perfect,)), [ids], "eap", credited=ids)
    assert found.consistency.tolist() == [1]


def test_each_score_has_a_code_of_its_own_that_never_changes():
    scores = sorted(SCORES)
    assert points_of(codes_of(scores)).tolist() == scores
    assert np.flatnonzero(~is_score(np.arange(256))).tolist() == [2, 3, 4, 5, 105]
    assert codes_of([1, 2, 100, 0.25, 1 / 3, 1.5, 49.5]).tolist() == [1, 6, 104, 106, 107, 113, 255]


def test_scores_are_read_as_platforms_write_them():
    numbers = [0.33, 0.66, 0.67, 1.66666666666667, 5.000000000000011, 24.75, 49.5]
    assert list(map(as_score, numbers)) == [1 / 3, 2 / 3, 2 / 3, 5 / 3, 5, 24.75, 49.5]
    for number in (0.3, 0.1, 0.99, 0.17, -0.5, 25.25, 50.5, 101, np.nan, np.inf):
        assert as_score(number) is None
    assert list(map(written, [0, 18.0, 100, 17.5, 2 / 3])) == ["0", "18", "100", "17.5", "0.67"]
    assert repr(Item("essay", max_score=1.5).scores) == "(0, 0.5, 1, 1.5)"
    with pytest.raises(EngineError, match="thirds and quarters"):
        Item("essay", scores=(0, 0.2, 1))
    with pytest.raises(EngineError, match=r"holds 0\.25, but that item's scores are 0, 0\.5, 1"):
        Responses.from_matrix([[0.25]], items=[Item("essay", scores=(0, 0.5, 1))])
