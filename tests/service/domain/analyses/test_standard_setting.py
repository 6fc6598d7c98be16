"""Item locations, and the impact of candidate cuts."""

import csv
import io

import numpy as np
import pytest
from scipy.special import expit, softmax

from tests.support import exam
from tests.support.api import BANK
from tests.support.databases import on_sqlite

CSV = {"Accept": "text/csv"}

IMPACT = f"{BANK}/impact-table"


@on_sqlite
def test_the_impact_table_foretells_each_cuts_dry_run(api):
    exam.store(api, 60)
    exam.publish(api, {"scale": exam.SCALE})
    table = api.post(IMPACT, {"by": "site"})
    rates = [row["pass_rate"] for row in table["items"]]
    assert (table["metric"], rates[0], rates[-1]) == ("scale_score", 1, 0)
    row = table["items"][len(rates) // 2]
    assert [(g["group"], g["records"]) for g in row["groups"]] == [("North", 40), ("South", 20)]
    assert sum(group["passed"] for group in row["groups"]) == row["passed"]
    cuts = {"cuts": [{"label": "pass", "scale_score": row["cut"]}]}
    tried = api.post(f"{BANK}/versions?dry_run=true", {"from_version": 1, "reporting": cuts})
    assert tried["impact"]["levels"]["pass"] == row["passed"]

    on_b = [score["raw_score"] for record, score in exam.issue(api).items() if int(record[1:]) % 2]
    request = {"metric": "raw_score", "form_id": "B", "cuts": [7, 5]}
    rows = list(csv.DictReader(io.StringIO(api.post(IMPACT, request, headers=CSV))))
    assert {int(row["raw_score"]): int(row["passed"]) for row in rows} == {
        cut: sum(raw >= cut for raw in on_b) for cut in (5, 7)
    }
    mixed = api.post(IMPACT, {"metric": "raw_score"})
    assert (mixed["form_id"], mixed["records"], mixed["records_left_out"]) == ("A", 30, 30)


@on_sqlite
def test_an_ordered_item_booklet(api):
    exam.store(api, 10)
    exam.publish(api)
    path = f"{BANK}/versions/1/item-locations"
    rows = api.get(f"{path}?form_id=B")["items"]
    assert [(row["item_id"], row["score"]) for row in (rows[0], rows[-1])] == [("e1", 1), ("e1", 2)]
    assert rows[1] == {
        "rp50_raw_score": 5.5,
        "rp67_raw_score": 7.33,
        **{"item_id": "m2", "domain": "Theory", "score": 1, "rp50": 0, "rp50_scale_score": 500},
        **{"rp67": pytest.approx(np.log(0.67 / 0.33), abs=1e-6), "rp67_scale_score": 571},
    }
    assert len(api.get(path, headers=CSV).splitlines()) == 1 + 13
    api.get(f"{path}?form_id=Z", status=404)


@on_sqlite
def test_a_bookmark_has_the_raw_score_that_is_expected_there(api):
    exam.store(api, 10)
    exam.publish(api)
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["m2"]})
    found = api.get(f"{BANK}/versions/2/item-locations?form_id=B")
    assert found["max_score"] == 11
    for row in found["items"]:
        for name in ("rp50", "rp67"):
            theta = row[name]
            essay = softmax([0, theta + 0.8, 2 * theta]) @ [0, 1, 2]
            expected = 1 + 7 * expit(theta) + expit(theta - np.array([-1, 0, 1])).mean() + essay
            assert row[f"{name}_raw_score"] == pytest.approx(expected, abs=0.0051)
