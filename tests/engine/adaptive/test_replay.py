"""Sittings that are made one item at a time pass the replay, and altered ones do not."""

import numpy as np
import pytest

from ogive.engine.adaptive import replay
from ogive.engine.adaptive.rules import Rules
from tests.support.pools import adaptive_form, ids_of, mixed_pool, sitting_of

POOL, CONTENT = mixed_pool(90)
IDS = ids_of(POOL)
SHARES = {"X": 0.5, "Y": 0.3}
RULES = [
    Rules(12, 12),
    Rules(4, 20, se=0.45, max_exposure=0.4),
    Rules(5, 20, confidence=0.95, blueprint=SHARES, max_exposure=0.5, pretest_items=2),
]


def form_with(rules):
    form = adaptive_form(POOL, rules, CONTENT, cuts=[-0.5, 0.5], pretest=IDS[-6:])
    form.eligibility[:] = rules.max_exposure or 1
    return form


def sit(form, lot, rng):
    answers = {}
    while (step := form.next_with(sitting_of(POOL, answers), lot)).item:
        answers[step.item.id] = rng.integers(step.item.max_score + 1), step.scheduled_options
    return answers


def fault(form, lot, answers):
    shown = np.argsort(np.argsort(list(answers))).astype(np.intp)
    return replay.fault(form, sitting_of(POOL, answers), shown, lot)


@pytest.mark.parametrize("rules", RULES)
def test_honest_sittings_pass_in_any_order_and_altered_ones_fail(rules, monkeypatch):
    form, rng = form_with(rules), np.random.default_rng(1)
    for at in range(25):
        lot = form.lot(bytes([at]), IDS[: 3 * at])
        answers = sit(form, lot, rng)
        with monkeypatch.context() as patch:
            patch.delattr(replay, "_one_by_one")  # in order, the quick way is enough
            assert fault(form, lot, answers) is None
        pairs, counted = list(answers.items()), [name for name in answers if name in IDS[:-6]]
        assert fault(form, lot, dict(reversed(pairs))) is None
        assert fault(form, lot, dict(pairs[: at % len(pairs)])) is None

        dropped = counted[at % (len(counted) - 1)]
        assert fault(form, lot, {k: v for k, v in pairs if k != dropped}) == "items"
        spare = next(name for name in IDS[2:-6:4] if name not in answers)
        assert fault(form, lot, answers | {spare: (1, None)}) == "length"
        for name, (points, count) in pairs:
            if count and name == counted[-1]:
                assert fault(form, lot, answers | {name: (points, count % 4 + 1)}) == "schedule"


def test_the_item_that_would_have_come_after_the_stop_is_past_it():
    form, rng = form_with(RULES[2]), np.random.default_rng(2)
    longer = form_with(Rules(5, 20, blueprint=SHARES, max_exposure=0.5, pretest_items=2))
    found = set()
    for at in range(20):
        lot = form.lot(bytes([at]))
        answers = sit(longer, lot, np.random.default_rng(seed := rng.integers(2**30)))
        stopped = sit(form, lot, np.random.default_rng(seed))
        assert fault(form, lot, answers) == (None if answers == stopped else "length")
        found.add(answers == stopped)
    assert False in found


def test_a_retake_repeats_an_item_only_when_its_domain_has_no_other():
    rules, rng = Rules(12, 12, blueprint={"X": 0.5}, max_exposure=0.3), np.random.default_rng(3)
    form = form_with(rules)
    in_x = [name for name in IDS[20:-6] if CONTENT.domains[name] == "X"]
    earlier = {name for name in IDS if CONTENT.domains[name] == "X"} - {*in_x[:4]} | {*IDS[:40]}
    for at in range(10):
        given = set(sit(form, form.lot(bytes([at]), earlier), rng))
        unseen_in_x = set(in_x) - earlier
        assert unseen_in_x <= given
        assert [CONTENT.domains[name] for name in given & earlier] == ["X"] * (6 - len(unseen_in_x))
