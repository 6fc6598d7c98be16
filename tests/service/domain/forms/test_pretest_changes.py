"""What a platform may do with its form, and changing the pretest items of one that is in use."""

import pytest

from tests.support.api import BANK, answered, places, right

ITEMS = {f"q{at}": at / 4 - 1 for at in range(8)}
FORM, CSV = f"{BANK}/forms/A", {"Content-Type": "text/csv"}


@pytest.fixture
def exam(api):
    api.create_bank([*ITEMS, *({"id": seed, "status": "pretest"} for seed in ("old", "new", "x"))])
    api.put(FORM, {"items": [*ITEMS], "pretest": ["old"]})
    api.import_version(ITEMS, reporting={"cuts": [{"label": "pass", "theta": 0}]})


def sitting(**seeds):
    return {"form_id": "A", "responses": right(6, ITEMS) + answered(**seeds)}


def test_a_used_form_changes_its_pretest_items_and_no_score(api, exam):
    first = api.put(f"{BANK}/records/before", sitting(old=True))
    assert api.put(FORM, {"items": [*ITEMS], "pretest": ["new"]}, status=200)["pretest"] == ["new"]
    api.put(FORM, {"items": [*ITEMS][::-1], "pretest": ["new"]}, status=200)
    assert api.put(f"{BANK}/records/before", sitting(old=True), status=200) == first
    for record_id, seed in (("under way", "old"), ("after", "new")):
        score = api.put(f"{BANK}/records/{record_id}", sitting(**{seed: False}))["score"]
        assert score == first["score"] | {"unscored_items": [seed]}
    refused = api.put(f"{BANK}/records/r", sitting(x=True), status=422)
    assert places(refused) == [("not_on_form", "responses[8].item_id")]
    assert api.run_job("scoring-runs", {"rescore": True})["result"]["issued"] == 0
    api.put(FORM, {"items": [*ITEMS, "new"]}, status=409)
    api.put(FORM, {"items": [*ITEMS], "drawn": {"length": 8}}, status=409)


def test_after_a_change_a_blank_seed_is_no_wrong_answer(api, exam):
    api.put(f"{BANK}/records/before", sitting(old=True))
    api.put(FORM, {"items": [*ITEMS], "pretest": ["new"]})
    rows = [
        f"record_id,form_id,{','.join(ITEMS)},old,new",
        "a,A,1,1,1,0,1,0,1,,1,",
        "b,A,0,1,1,1,0,1,0,1,,0",
    ]
    reply = api.post(f"{BANK}/records", content="\n".join(rows), headers=CSV)
    assert reply["blanks"] == {"not_given": 2, "omitted": 1, "not_reached": 0}


def test_an_adaptive_sitting_outlasts_a_change_of_seeds(api, exam):
    rules = {"items": [*ITEMS], "adaptive": {"max_items": 4}}
    api.put(FORM, rules | {"pretest": ["old"]})

    def step(record_id, responses):
        item = api.post(f"{FORM}/next-item", {"record_id": record_id, "responses": responses})
        return answered(**{item["item_id"]: True}) if item["item_id"] else []

    def finish(record_id, responses):
        while more := step(record_id, responses):
            responses += more
        body = {"form_id": "A", "responses": responses}
        return api.put(f"{BANK}/records/{record_id}", body)["score"]["unscored_items"]

    assert finish("before", []) == ["old"]
    begun = step("under way", [])
    api.put(FORM, rules | {"pretest": ["new", "x"]})
    assert (finish("under way", begun), finish("after", [])) == (["old"], ["new", "x"])


@pytest.mark.parametrize("scope", ["submit", "score"])
def test_a_platform_reads_its_form_and_none_of_its_figures(api, exam, scope):
    key = api.create_key(scope, banks=["exam"])
    for query in ("", "?version=1", "?version=9"):
        assert api.get(FORM + query, key=key) == {"id": "A", "items": [*ITEMS], "pretest": ["old"]}
    assert api.get(FORM)["cuts"]
    for path in (f"{BANK}/forms", f"{FORM}/conversion-table", "/v1/banks/other/forms/A"):
        api.get(path, key=key, status=403)


def test_a_beta_exam_draws_schedules_before_it_has_a_version(api):
    domc = {"keys": 2, "options": 4}
    api.create_bank(["plain", {"id": "d1", "domc": domc}, {"id": "d2", "domc": domc}])
    api.put(FORM, {"items": ["plain", "d1"]})
    key = api.create_key("submit")
    found = api.post(f"{BANK}/schedules", {"form_id": "A", "count": 1000}, key=key)
    counts = [each["scheduled_options"]["d1"] for each in found["schedules"]]
    assert [counts.count(k) / 1000 for k in (2, 3, 4)] == pytest.approx(
        [1 / 6, 1 / 3, 1 / 2], abs=0.08
    )
    assert (found["version"], found["schedules"][0]["luck"]) == (None, None)
    (whole,) = api.post(f"{BANK}/schedules", {}, key=key)["schedules"]
    assert [*whole["scheduled_options"]] == ["d1", "d2"]
    api.post(f"{BANK}/schedules", {"version": 1}, status=404)
