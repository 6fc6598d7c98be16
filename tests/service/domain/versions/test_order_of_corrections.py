"""A corrected version depends on its edition and its corrections, and not on their order."""

from itertools import permutations

import numpy as np
import pytest

from ogive.engine import simulate
from ogive.engine.simulation import standard_bank
from tests.support.api import BANK
from tests.support.databases import on_sqlite

pytestmark = on_sqlite
ITEMS, RAW_CUT = 20, 12
PINNED = {"slope": 100, "pin": {"pass": 700}}


def sittings(api, prefix, count, seed):
    """The right answer is always A."""
    truth = standard_bank("2pl", ITEMS, seed=0)
    right = simulate(truth, count, seed=seed).responses.outcome.reshape(count, ITEMS)
    answers = np.where(right, "A", np.random.default_rng(seed).choice(list("BCD"), right.shape))
    lines = [["id", *(item.id for item in truth.items)]]
    lines += ([f"{prefix}{at}", *row] for at, row in enumerate(answers))
    api.post(f"{BANK}/records", content="\n".join(map(",".join, lines)))


def publish_with_two_wrong_keys(api, scale, *cuts):
    ids = [item.id for item in standard_bank("2pl", ITEMS, seed=0).items]
    api.create_bank({"id": id, "answer_keys": ["B" if id in ids[:2] else "A"]} for id in ids)
    sittings(api, "r", 300, seed=0)
    cuts = [{"label": "pass", "raw_score": RAW_CUT}, *cuts]
    api.publish(api.calibrate("2pl"), reporting={"scale": scale, "cuts": cuts, "min_items": ITEMS})


def correct(api, **changes):
    request = {"from_version": api.get(BANK)["active_version"], "activate": True}
    return api.post(f"{BANK}/versions", request | changes)


@pytest.mark.parametrize("scale", [{"slope": 100, "intercept": 500}, PINNED])
@pytest.mark.slow
def test_every_order_of_two_new_keys_and_an_exclusion_gives_one_version(api, scale):
    publish_with_two_wrong_keys(api, scale)
    steps = [{"answer_keys": {"q01": ["A"]}}, {"answer_keys": {"q02": ["A"]}}]
    steps.append({"exclude_items": ["q03"]})
    together = correct(api, answer_keys={"q01": ["A"], "q02": ["A"]}, exclude_items=["q03"])
    for turn, order in enumerate(list(permutations(steps))[::2], 1):
        api.put(f"{BANK}/active-version", {"version": 1})
        # Nor does it matter what became of the records meanwhile.
        sittings(api, f"later{turn}-", 30, seed=turn)
        api.post(f"{BANK}/records/r{turn}/void")
        *_, last = (correct(api, **step) for step in order)
        for part in ("curves", "reporting", "items"):
            assert last[part] == together[part]


def test_putting_a_key_back_gives_the_first_version_again(api):
    publish_with_two_wrong_keys(api, PINNED)
    first = api.get(f"{BANK}/versions/1")
    correct(api, answer_keys={"q01": ["A"]})
    again = correct(api, answer_keys={"q01": ["B"]})
    assert (again["curves"], again["reporting"]) == (first["curves"], first["reporting"])


def test_a_new_key_moves_no_published_number(api):
    publish_with_two_wrong_keys(api, PINNED, {"label": "merit", "scale_score": 800})
    before = api.get(f"{BANK}/versions/1")["reporting"]
    after = correct(api, answer_keys={"q01": ["A"], "q02": ["A"]})["reporting"]
    assert abs(after["cuts"][0]["theta"] - before["cuts"][0]["theta"]) > 0.05
    found = [(cut["scale_score"], cut["raw_score"]) for cut in after["cuts"]]
    assert found == [(700, RAW_CUT), (800, None)]


def test_a_new_raw_cut_is_reported_at_the_pin_too(api):
    publish_with_two_wrong_keys(api, PINNED)
    (cut,) = correct(api, reporting={"cuts": [{"label": "pass", "raw_score": 14}]})["reporting"][
        "cuts"
    ]
    assert (cut["scale_score"], cut["raw_score"]) == (700, 14)
    moved = correct(api, reporting={"cuts": [{"label": "pass", "scale_score": 650}]})
    assert moved["reporting"]["cuts"][0]["scale_score"] == 650


def test_scores_on_a_pinned_scale_are_summed_up_together_after_a_new_key(api):
    publish_with_two_wrong_keys(api, PINNED)
    api.run_job("scoring-runs", {})
    correct(api, answer_keys={"q01": ["A"]})
    sittings(api, "later", 30, seed=1)
    api.run_job("scoring-runs", {})
    (everyone,) = api.get(f"{BANK}/scores/summary")["items"]
    assert sum(everyone["histogram"]["counts"]) == everyone["n"] == 330
    correct(api, reporting={"scale": {"slope": 100, "intercept": 0}})
    sittings(api, "last", 30, seed=2)
    api.run_job("scoring-runs", {})
    assert api.get(f"{BANK}/scores/summary")["items"][0]["mean"] is None
