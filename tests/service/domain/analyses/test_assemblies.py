"""Assembling forms over HTTP."""

import pytest

from tests.support.api import BANK, places
from tests.support.pools import as_bank, ids_of, mixed_pool

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

POOL, CONTENT = mixed_pool(120)
IDS = ids_of(POOL)


@pytest.fixture(autouse=True)
def exam(api):
    items, version = as_bank(POOL, CONTENT)
    items[-1]["status"] = "pretest"
    api.create_bank(items)
    api.put(f"{BANK}/forms/old", {"items": IDS[20:35]})
    api.post(
        f"{BANK}/versions", version | {"reporting": {"cuts": [{"label": "pass", "theta": 0.4}]}}
    )


def test_assembled_forms_can_be_declared_as_they_are(api):
    api.post(f"{BANK}/items", {"items": [{"id": name, "status": "retired"} for name in IDS[40:60]]})
    request = {"forms": ["A", "B"], "like": "old", "anchors": [IDS[20]], "tolerance": 0.3}
    job = api.run_job("assemblies", request | {"exclude_items": IDS[60:70]})
    result, blueprint = job["result"], {"X": 5, "Y": 5, "Z": 5}
    assert (job["request"]["length"], job["request"]["blueprint"]) == (15, blueprint)
    assert (result["overlap"], result["warnings"], result["like"]["id"]) == (1, [], "old")
    for form in result["forms"]:
        assert not {*form["items"]} & {*IDS[21:35], *IDS[40:70], IDS[-1]}
        assert (form["domains"], form["max_score"]) == (blueprint, result["like"]["max_score"])
        assert form["cuts"][0]["expected_score"] == pytest.approx(
            result["like"]["cuts"][0]["expected_score"], abs=0.3
        )
        api.put(f"{BANK}/forms/{form['id']}", form, status=201)
    declared = api.get(f"{BANK}/forms/B")
    assert declared["items"] == form["items"]
    assert declared["cuts"][0]["raw_score"] == form["cuts"][0]["raw_score"]
    assert places(api.put(f"{BANK}/forms/C", form, status=422)) == [("id_mismatch", "id")]
    assert api.get(f"{BANK}/assemblies")["items"][0]["id"] == job["id"]


def test_forms_that_cannot_come_close_enough_say_by_how_much(api):
    request = {"forms": ["A", "B"], "length": 2, "exclude_items": IDS[4:]}
    result = api.run_job("assemblies", request)["result"]
    assert {warning["code"] for warning in result["warnings"]} == {"not_parallel"}
    assert f"{result['information_difference']:.3f}" in result["warnings"][0]["message"]


def test_requests_that_cannot_be_met_say_why(api):
    for request, fault in [
        ({}, ("missing", "length")),
        ({"length": 5, "blueprint": {"X": 6}}, ("conflicting_fields", "blueprint")),
        ({"length": 5, "anchors": [IDS[-1]]}, ("unusable_item", "anchors[0]")),
        ({"length": 5, "exclude_items": ["typo"]}, ("unknown_item", "exclude_items[0]")),
        ({"like": "typo"}, ("unknown_form", "like")),
        ({"blueprint": {"X": 22}}, ("pool_too_small", "blueprint")),
    ]:
        problem = api.post(f"{BANK}/assemblies", {"forms": ["A", "B"]} | request, status=422)
        assert places(problem) == [fault]
    assert "'X' is 4 short" in problem["detail"]
    error = api.run_job("assemblies", {"forms": ["A"], "length": 112}, ending="failed")["error"]
    assert (error["code"], error["message"][:19]) == ("cannot_assemble", "The pool is 3 short")
    hurried = {"forms": ["A"], "length": 9, "time_limit": 1e-9}
    assert api.run_job("assemblies", hurried, ending="failed")["error"]["code"] == "time_limit"
