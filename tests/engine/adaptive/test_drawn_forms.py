"""Drawn forms, judged by plain counting and by the models' formulas."""

from collections import Counter

import numpy as np
import pytest

from ogive.engine import Domc, Item, Parameters, Population
from ogive.engine.adaptive.drawn import DrawnForm
from ogive.engine.adaptive.form import PoolExhausted
from ogive.engine.adaptive.rules import Rules
from ogive.engine.models import MODELS
from ogive.engine.pool import PoolContent
from tests.engine.brute_force import any_bank
from tests.shared_data import needs_shared_data
from tests.support.pools import QUOTAS, ids_of, mixed_pool, pool500

THIRDS = dict.fromkeys("XYZ", 1 / 3)


def rules(length, **others):
    return Rules(length, length, **others)


def draw_many(form, count, seen=()):
    return [dict(form.draw(b"sitting %d" % at, seen)) for at in range(count)]


def exposures(forms):
    return {item: n / len(forms) for item, n in Counter(i for f in forms for i in f).items()}


def has_enemies(form, content):
    return any(one in form and other in form for one, other in content.enemies)


def spread(pool, forms, theta):
    by_curve = dict(zip(pool.index.labels(), pool.expected_scores(np.array(theta)), strict=True))
    return np.ptp([sum(by_curve[given] for given in form.items()) for form in forms], axis=0)


def two_pl(locations, domc=None):
    items = [Item(f"q{at:03}", domc) for at in range(len(locations))]
    curves = [
        {"item_id": item.id, "scheduled_options": k, "a": 1.2, "b": b + (k or 2) / 2 - 1}
        for item, b in zip(items, locations, strict=True)
        for k in (domc.counts if domc else [None])
    ]
    return Parameters.from_curves("2pl", Population(), items, curves)


@needs_shared_data
def test_two_thousand_forms_of_sixty_break_no_rule_and_are_equally_hard():
    pool, content = pool500()
    shares = {domain: count / 30 for domain, count in QUOTAS.items()}
    form = DrawnForm(pool, rules(60, blueprint=shares, max_exposure=0.25), content, [0.5])
    forms = draw_many(form, 2000)
    for each in forms:
        assert Counter(map(content.domains.get, each)) == {d: 2 * n for d, n in QUOTAS.items()}
        assert not has_enemies(each, content)
    chances = {
        c["item_id"]: c["c"] + (1 - c["c"]) / (1 + np.exp(-c["a"] * (0.5 - c["b"])))
        for c in pool.curves()
    }
    assert np.ptp([sum(map(chances.get, each)) for each in forms]) < 0.25
    assert len(given := exposures(forms)) == 500
    assert max(given.values()) <= 0.25
    assert len({frozenset(each) for each in forms}) == 2000


@pytest.mark.parametrize("model", MODELS)
def test_forms_are_equally_hard_at_two_cuts_under_every_model(model):
    pool, cuts = any_bank(model, 240, 5), [-0.4, 0.7]
    forms = draw_many(DrawnForm(pool, rules(40), PoolContent(), cuts), 100)
    assert spread(pool, forms, cuts).max() < 0.25
    points = {item.id: item.max_score for item in pool.items}
    assert len({sum(map(points.get, form)) for form in forms}) == 1


def test_the_limit_holds_on_an_item_that_every_form_would_like():
    # Most forms lack the few very hard items, and only those can bring them to the average.
    pool = two_pl([-2.0] * 47 + [3.0] * 3)
    free, limited = (
        exposures(draw_many(DrawnForm(pool, rules(10, max_exposure=limit), PoolContent()), 1500))
        for limit in (None, 0.22)
    )
    assert max(free.values()) > 0.3
    assert max(limited.values()) < 0.22 + 0.035  # three standard errors


def test_key_positions_are_balanced_and_keep_their_chances():
    pool = two_pl(np.random.default_rng(3).normal(size=200), Domc(2, 5))
    forms = draw_many(DrawnForm(pool, rules(50), PoolContent(), [0.3]), 400)
    assert spread(pool, forms, [0.3]) < 0.25
    counts = Counter(count for form in forms for count in form.values())
    assert [counts[k] / 20_000 for k in (2, 3, 4, 5)] == pytest.approx(
        [0.1, 0.2, 0.3, 0.4], abs=0.02
    )


def test_a_lone_domc_item_is_not_given_a_predictable_key():
    pool = mixed_pool()[0].only(["m000", "m001", "m002", "m003"])
    forms = draw_many(DrawnForm(pool, rules(4), PoolContent(), [0.0]), 1200)
    counts = Counter(form["m000"] for form in forms)
    assert [counts[k] / 1200 for k in (1, 2, 3, 4)] == pytest.approx([0.25] * 4, abs=0.04)


def test_a_retake_repeats_an_item_only_when_its_domain_has_no_other():
    pool, content = mixed_pool(60)
    form = DrawnForm(pool, rules(24, blueprint=THIRDS), PoolContent(content.domains), [0.0])
    for candidate in range(30):
        seen = set()
        for attempt, repeats in enumerate((0, 0, 12, 24)):
            given = dict(form.draw(b"%d %d" % (candidate, attempt), seen))
            assert (len(given), len(seen & given.keys())) == (24, repeats)
            seen |= given.keys()


def test_seeds_are_spread_through_the_form_and_change_nothing_that_counts():
    pool, content = mixed_pool()
    pretest = [Item("new 1", Domc(1, 3)), Item("new 2"), Item("new 3"), Item("new 4")]
    content = PoolContent(
        content.domains, [*content.enemies, ("new 2", "m001"), ("new 3", "new 4")]
    )
    plain = DrawnForm(pool, rules(18, blueprint=THIRDS), content)
    seeded = DrawnForm(pool, rules(18, blueprint=THIRDS, pretest_items=2), content, (), pretest)
    places, counts = set(), set()
    for at, form in enumerate(draw_many(seeded, 300)):
        seeds = [item for item in form if item.startswith("new")]
        assert len(seeds) == 2
        assert not has_enemies(form, content)
        assert {i: k for i, k in form.items() if i not in seeds} == plain.counted(
            b"sitting %d" % at
        )
        places.add([*form].index(seeds[0]))
        counts.add(form.get("new 1"))
    assert len(places) > 15
    assert counts == {None, 1, 2, 3}
    assert all("new 1" not in form for form in draw_many(seeded, 20, {"new 1", "m001"}))


def test_a_small_domain_is_filled_though_another_has_all_its_enemies():
    pool = two_pl(np.linspace(-1, 1, 42))
    ids = ids_of(pool)
    domains = dict.fromkeys(ids[:2], "small") | dict.fromkeys(ids[2:], "large")
    content = PoolContent(domains, [(one, other) for one in ids[:2] for other in ids[2:32]])
    form = DrawnForm(pool, rules(10, blueprint={"small": 0.2, "large": 0.8}), content)
    for each in draw_many(form, 50):
        assert len(each) == 10
        assert not has_enemies(each, content)


def test_a_pool_that_enemies_make_too_small_is_refused():
    pool = two_pl([0.0, 1.0])
    content = PoolContent({"q000": "a", "q001": "b"}, [("q000", "q001")])
    with pytest.raises(PoolExhausted):
        DrawnForm(pool, rules(2, blueprint={"a": 0.5, "b": 0.5}), content).draw(b"key")
