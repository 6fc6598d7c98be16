"""Adaptive forms, against catR, plain quadrature, and sittings that are run to their end."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare, norm

from ogive.engine import MODELS, Domc, Item, Scorer, score
from ogive.engine.adaptive import draws, exposure
from ogive.engine.adaptive.form import PoolExhausted
from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.adaptive.stopping import STOPS
from ogive.engine.adaptive.study import study
from ogive.engine.analysis.precision import item_profiles
from ogive.engine.pool import PoolContent
from ogive.engine.simulation import standard_bank
from tests.shared_data import needs_shared_data
from tests.support.pools import (
    adaptive_form,
    catr_sittings,
    ids_of,
    mixed_pool,
    pool500,
    sitting_of,
)

POOL, CONTENT = mixed_pool()
SHARES = {"X": 0.5, "Y": 0.3, "Z": 0.2}


def sit(form, parameters, key, rng):
    """Random answers until the stop."""
    answers = {}
    while not (step := form.next_item(sitting_of(parameters, answers), key)).stop:
        assert step.item.id not in answers
        answers[step.item.id] = rng.choice(step.item.scores), step.scheduled_options
    return answers, step.stop


@needs_shared_data
def test_the_items_and_scores_are_those_of_catr():
    parameters, _ = pool500()
    form, scorer = adaptive_form(parameters, Rules(30, 30)), Scorer(parameters, parameters.items)
    for reference in catr_sittings():
        answers = {}
        for item_id, correct in zip(reference["items"], reference["correct"], strict=True):
            assert form.next_item(sitting_of(parameters, answers), b"").item.id == item_id
            answers[item_id] = correct, None
        whole = sitting_of(parameters, answers)
        assert form.next_item(whole, b"").stop == "max_items"
        assert scorer.score(whole).theta[0] == pytest.approx(reference["theta"], abs=1e-6)


@pytest.mark.parametrize("model", [*MODELS, "mixed"])
def test_with_no_constraints_each_item_has_the_most_information_at_the_eap(model):
    parameters = POOL if model == "mixed" else standard_bank(model, 40, seed=1)
    answers, _ = sit(
        adaptive_form(parameters, Rules(8, 8)), parameters, b"k", np.random.default_rng(1)
    )
    for given, item_id in enumerate(answers):
        before = dict(list(answers.items())[:given])
        theta = score(parameters, sitting_of(parameters, before)).theta[0] if before else 0
        profiles = item_profiles(parameters, theta)
        left = profiles.keys() - before.keys()
        assert item_id == max(left, key=lambda name: profiles[name].average.information[0])


def test_it_stops_at_the_first_item_that_makes_the_score_precise():
    form, rng = adaptive_form(POOL, Rules(3, 40, se=0.4)), np.random.default_rng(2)
    for key in b"abc":
        answers, stop = sit(form, POOL, bytes([key]), rng)
        last, before = (dict(list(answers.items())[:end]) for end in (None, -1))
        assert stop == "precise"
        assert (
            score(POOL, sitting_of(POOL, last)).se <= 0.4 < score(POOL, sitting_of(POOL, before)).se
        )


@pytest.mark.parametrize("cuts", [[0.3], [-0.5, 0.8]])
def test_a_settled_decision_is_the_one_that_the_whole_test_gives(cuts):
    parameters, theta = standard_bank("2pl", 100, 3), norm.ppf(np.arange(0.5, 1200) / 1200)
    early, whole = (
        administer(adaptive_form(parameters, rules, cuts=cuts), theta, np.random.default_rng(1))
        for rules in (Rules(4, 30, confidence=0.95), Rules(30, 30))
    )
    began = early.rows >= 0
    assert np.array_equal(early.rows[began], whole.rows[began])
    first, final = (
        np.searchsorted(cuts, score(parameters, each.responses(parameters)).theta)
        for each in (early, whole)
    )
    decided = early.stops == STOPS.index("decided")
    assert 0.005 < np.mean(first[decided] != final[decided]) <= 0.05
    assert early.lengths.min() >= 4
    assert early.lengths.mean() < 22


@pytest.mark.parametrize(
    "rules", [Rules(10, 10, blueprint=SHARES), Rules(5, 20, se=0.4, blueprint={"X": 0.6})]
)
def test_a_simulated_sitting_is_the_one_that_single_steps_give(rules):
    form = adaptive_form(POOL, rules, CONTENT)
    sittings = administer(form, np.linspace(-2, 2, 8), np.random.default_rng(1))
    index = POOL.index
    for rows, stop in zip(sittings.rows, sittings.stops, strict=True):
        answers = {}
        for row in rows[rows >= 0]:
            item = POOL.items[index.row_item[row]]
            assert form.next_item(sitting_of(POOL, answers), b"").item == item
            answers[item.id] = index.row_points[row], index.scheduled[index.categories.curve[row]]
        assert form.next_item(sitting_of(POOL, answers), b"").stop == STOPS[stop]


def test_simulated_answers_follow_the_curves():
    pool, count = POOL.only(ids_of(POOL)[:4]), 20_000
    sittings = administer(
        adaptive_form(pool, Rules(4, 4)), np.full(count, 0.3), np.random.default_rng(1)
    )
    chances = np.exp(pool.functions.logs(np.array([0.3])))[:, 0]
    expected = count * chances * pool.index.probability[pool.index.categories.curve]
    assert chisquare(np.bincount(sittings.rows.ravel()), expected).pvalue > 0.01


def test_no_rule_is_broken_wherever_a_sitting_stops():
    rules = Rules(6, 16, se=0.42, blueprint=SHARES, max_exposure=0.4, pretest_items=2)
    seeds = ids_of(POOL)[:5]
    form, rng = adaptive_form(POOL, rules, CONTENT, pretest=seeds), np.random.default_rng(1)
    form.eligibility[:] = 0.4
    places, lengths = set(), set()
    for key in range(60):
        answers, _ = sit(form, POOL, bytes([key]), rng)
        counted = [name for name in answers if name not in seeds]
        assert len(answers) - len(counted) == 2
        assert not any({*pair} <= answers.keys() for pair in CONTENT.enemies)
        by_domain = Counter(map(CONTENT.domains.get, counted))
        assert all(abs(by_domain[d] - share * len(counted)) < 1 for d, share in SHARES.items())
        places |= {at for at, name in enumerate(answers) if name in seeds}
        lengths.add(len(counted))
    assert places == set(range(7))
    assert len(lengths) > 3


def test_exposure_is_held_to_its_limit():
    rules = Rules(10, 10, blueprint=SHARES, max_exposure=0.25)
    form = adaptive_form(POOL, rules, CONTENT)
    free = study(form, 500, seed=1)
    exposure.set_eligibility(form)
    held = study(form, 4000, seed=1)
    assert free.exposure.max() == 1
    assert 0.24 < held.exposure.max() <= 0.275
    assert held.overlap < 0.25 < free.overlap
    assert held.off_blueprint == 0
    assert held.overall.rmse == pytest.approx(held.overall.se, rel=0.05)
    # Real sittings draw from their keys, and not from the simulation's generator.
    firsts = Counter(form.next_item(sitting_of(POOL, {}), b"%d" % key).item for key in range(2000))
    assert max(firsts.values()) / 2000 < 0.28


def test_counts_follow_their_chances_and_differ_between_items():
    one, other = Item("a", Domc(2, 5)), Item("b", Domc(2, 5))
    pairs = Counter(
        (draws.scheduled_count(key, one), draws.scheduled_count(key, other))
        for key in (b"%d" % number for number in range(4000))
    )
    expected = [4000 * (j - 1) * (k - 1) / 100 for j, k in sorted(pairs)]
    assert chisquare([pairs[pair] for pair in sorted(pairs)], expected).pvalue > 0.01


def test_enemies_are_kept_apart_even_at_the_cost_of_the_blueprint():
    pool = standard_bank("2pl", 4, 1)
    content = PoolContent(
        dict(zip(ids_of(pool), "XXYY", strict=True)), [("q1", "q3"), ("q1", "q4")]
    )
    form = adaptive_form(pool, Rules(3, 3, blueprint={"X": 0.34, "Y": 0.66}), content)
    assert form.next_item(sitting_of(pool, {"q1": (1, None)}), b"").item.id == "q2"
    with pytest.raises(PoolExhausted):
        form.next_item(sitting_of(pool, {"q1": (1, None), "q2": (1, None)}), b"")


@pytest.mark.parametrize(
    ("rules", "short"),
    [
        (Rules(30, 30, blueprint={"X": 1}), []),
        (Rules(5, 33, blueprint={"X": 1}), [("blueprint", 3)]),
        (Rules(10, 10, blueprint={"X": 0.5, "typo": 0.5}), [("blueprint", 5)]),
        (Rules(85, 85), [("max_items", 5)]),  # for the ten pairs of enemies
        (Rules(20, 40, max_exposure=0.2), [("max_exposure", 10)]),
    ],
)
def test_a_small_pool_says_what_it_lacks(rules, short):
    assert [found[:2] for found in rules.shortfalls(ids_of(POOL), CONTENT)] == short


def test_with_no_shrinking_a_borderline_examinee_has_an_even_chance_and_early_stops_hold():
    pool, cut = standard_bank("rasch", 120, 1), -1.0
    early, whole = Rules(min_items=3, max_items=25, confidence=0.975), Rules(25, 25)

    def passes(rules, theta, method):
        form = adaptive_form(pool, rules, cuts=[cut], is_shrunk=method == "eap")
        sat = administer(form, theta, np.random.default_rng(1)).responses(pool)
        return Scorer(pool, pool.items).score(sat, method).theta >= cut

    borderline, everyone = np.full(1500, cut), np.random.default_rng(0).normal(size=1500)
    assert passes(early, borderline, "eap").mean() > 0.6
    assert passes(early, borderline, "wle").mean() == pytest.approx(0.5, abs=0.05)
    assert (passes(early, everyone, "wle") != passes(whole, everyone, "wle")).mean() < 0.015
