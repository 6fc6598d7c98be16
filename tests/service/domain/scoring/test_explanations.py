"""Explanations are of the score that is shown, whatever its method."""

import numpy as np
import pytest
from scipy.special import expit

from ogive.engine import simulate
from ogive.engine.pool import PoolContent
from ogive.engine.simulation import standard_bank
from ogive.service.cli.simulated import as_records
from tests.support.api import BANK, right
from tests.support.databases import on_sqlite
from tests.support.pools import as_bank, ids_of


def publish(api, length, method):
    form = standard_bank("2pl", length, 1)
    items, version = as_bank(form, PoolContent())
    api.create_bank(items)
    api.post(f"{BANK}/versions", version | {"reporting": {"method": method}})
    return form


def scores(api, sittings, query=""):
    records = [{"id": f"r{at}", "responses": each} for at, each in enumerate(sittings)]
    return api.post(f"{BANK}/score/batch{query}", {"records": records})["scores"]


@on_sqlite
@pytest.mark.parametrize("length", [20, 210])
@pytest.mark.parametrize("method", ["summed_eap", "tcc", "wle"])
def test_items_explain_the_score_by_its_own_method(api, method, length):
    """The first two have one raw score, from the steepest items and from the flattest."""
    form = publish(api, length, method)
    by_slope = [ids_of(form)[at] for at in form.functions.a.argsort()]
    sittings = [right(length // 2, ids) for ids in (by_slope, by_slope[::-1])]
    sittings += [each["responses"] for each in as_records(simulate(form, 2, 1).responses)]
    for sitting, found in zip(sittings, scores(api, sittings, "?include=items"), strict=True):
        chances = expit(form.functions.a * (found["theta"] - form.functions.b))
        assert [each["probability"] for each in found["items"]] == pytest.approx(chances, abs=1e-4)
        some = found["items"][:: length // 10]
        rests = [[r for r in sitting if r["item_id"] != each["item_id"]] for each in some]
        moves = [found["theta"] - rest["theta"] for rest in scores(api, rests)]
        close = pytest.approx(moves, abs=1e-4 if length == 20 else 1e-3)
        assert [each["contribution"] for each in some] == close


@on_sqlite
@pytest.mark.parametrize("method", ["summed_eap", "tcc", "wle", "ml"])
def test_the_shortest_and_the_most_extreme_records_are_explained(api, method):
    ids = ids_of(publish(api, 5, method))
    sittings = [right(1, ids[:1]), right(0, ids), right(5, ids)]
    for sitting, found in zip(sittings, scores(api, sittings, "?include=items,luck"), strict=True):
        assert len(found["items"]) == len(sitting)
        assert all(np.isfinite(each["contribution"]) for each in found["items"])


@on_sqlite
def test_a_score_report_makes_no_claim_of_an_average(api):
    """With the total held at the top of the scale, no average of these domains could give it."""
    ids = [f"q{number}" for number in range(24)]
    api.create_bank([{"id": name, "domain": "AB"[at >= 20]} for at, name in enumerate(ids)])
    scale = {"slope": 100, "intercept": 500, "max": 650}
    api.import_version(dict.fromkeys(ids, 0), "rasch", reporting={"scale": scale})
    api.put(f"{BANK}/records/r", {"responses": right(22, ids)})
    found = api.get(f"{BANK}/records/r/score?include=domains")["score"]
    assert found["scale_score"] == 650 > found["domains"][1]["scale_score"]
    assert "is the average" not in api.get(f"{BANK}/records/r/report")
