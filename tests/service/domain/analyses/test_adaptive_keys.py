"""Doubts about keys in a simulated adaptive exam, whose records hold the chosen answers."""

import numpy as np
import pytest

from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.pool import PoolContent
from ogive.engine.simulation import standard_bank
from ogive.service.cli.simulated import as_records
from tests.support.api import BANK
from tests.support.databases import on_sqlite
from tests.support.pools import adaptive_form, as_bank, ids_of

ABOUT_KEYS = ("possible_miskey", "low_discrimination", "all_wrong")
POOL = standard_bank("2pl", 150, 1)


def sit(api, planted=0):
    """Every item's key is A. In the miskeyed ones, which are returned, it should be C."""
    items, version = as_bank(POOL, PoolContent())
    api.create_bank([item | {"answer_keys": ["A"]} for item in items])
    rules = {"min_items": 25, "max_items": 25}
    api.put(f"{BANK}/forms/cat", {"items": ids_of(POOL), "adaptive": rules})

    rng, form = np.random.default_rng(0), adaptive_form(POOL, Rules(25, 25))
    theta = rng.normal(size=500)
    sittings = administer(form, theta, rng)
    uses = sittings.given.sum(axis=0)
    miskeyed = [ids_of(POOL)[at] for at in rng.permutation(np.flatnonzero(uses > 150))[:planted]]
    records = as_records(sittings.responses(POOL))
    for response in (each for record in records for each in record["responses"]):
        right, *wrong = "CABD" if response["item_id"] in miskeyed else "ABCD"
        response["answer"] = right if response.pop("correct") else str(rng.choice(wrong))
    api.post(f"{BANK}/records?form_id=cat", {"records": records})
    api.post(f"{BANK}/versions", version)  # only now, since another engine chose their items
    return miskeyed


def doubted(job):
    return {w["item_id"]: w for w in job["result"]["warnings"] if w["code"] in ABOUT_KEYS}


@on_sqlite
def test_sound_items_are_left_alone(api):
    sit(api)
    report, statistics = api.run_job("technical-reports", {}), api.get(f"{BANK}/statistics")
    most = 0.01 * len(statistics["items"])
    jobs = api.run_job("item-fits", {}), api.calibrate("2pl", link={}), api.calibrate("2pl")
    for job in (report, *jobs):
        assert len(doubted(job)) <= most, doubted(job)
    for items in (report["result"]["items"], statistics["items"]):
        assert sum(bool(item["better_key"]) for item in items) <= most
        assert min(item["item_rest"] for item in items if item["n"] >= 100) > 0


@on_sqlite
@pytest.mark.parametrize("plural", ["item-fits", "technical-reports"])
def test_planted_miskeys_are_found_with_their_true_keys(api, plural):
    miskeyed = sit(api, planted=4)
    found = doubted(api.run_job(plural, {}))
    assert len(found) <= 5
    for item_id in miskeyed:
        assert (found[item_id]["code"], found[item_id]["better_key"]) == ("possible_miskey", "C")
