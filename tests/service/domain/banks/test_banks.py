import pytest

from tests.support.api import BANK, answered, places

DOMC = {"id": "d", "domc": {"keys": 1, "options": 4}}


def test_a_bank_is_created_renamed_and_deleted(api):
    api.create_bank(["a", DOMC])
    api.post("/v1/banks", {"id": "exam"}, status=409)
    assert api.call("PATCH", BANK, {"title": "Prüfung <b>"})["title"] == "Prüfung <b>"
    bank = api.get(BANK)
    assert (bank["item_count"], bank["record_count"], bank["active_version"]) == (2, 0, None)
    assert "uuid" not in bank
    api.delete(BANK, status=204)
    api.get(BANK, status=404)
    api.create_bank([], "caf\xe9")
    assert api.get("/v1/banks/cafe\u0301")["id"] == "caf\xe9"


def test_deleting_records_with_a_bank_needs_its_id(api):
    api.create_bank(["a"])
    api.post(f"{BANK}/records", {"records": [{"id": "r", "responses": answered(a=1)}]})
    api.delete(BANK, status=409)
    api.delete(f"{BANK}?confirm=other", status=409)
    api.delete(f"{BANK}?confirm=exam")


def test_a_bank_made_again_under_its_id_starts_empty(api):
    api.create_bank(["a"])
    api.import_version({"a": 0})
    first = api.post(f"{BANK}/score", {"responses": answered(a=1)})
    api.delete(BANK)
    api.create_bank(["a"])
    api.post(f"{BANK}/score", {"responses": answered(a=1)}, status=409)
    api.import_version({"a": 2})
    assert api.post(f"{BANK}/score", {"responses": answered(a=1)})["theta"] > first["theta"]


def test_an_update_changes_only_the_fields_that_it_states(api):
    api.create_bank([DOMC | {"status": "pretest"}, "a"])
    changes = [{"id": "d", "domain": "Networks"}, {"id": "a"}, {"id": "new"}]
    assert api.post(f"{BANK}/items", {"items": changes}).items() >= {
        ("created", 1),
        ("updated", 1),
        ("unchanged", 1),
    }
    item = api.get(f"{BANK}/items")["items"][0]
    unstated = dict.fromkeys(["answer_keys", "option_ids", "scores", "enemies"]) | {
        "marking": "any",
        "max_score": 1,
    }
    assert item == DOMC | {"status": "pretest", "domain": "Networks"} | unstated


def test_what_stored_responses_rest_on_cannot_change(api):
    api.create_bank([DOMC, {"id": "m", "answer_keys": ["B"]}, "unused"])
    responses = [
        {"item_id": "d", "correct": True, "scheduled_options": 4},
        {"item_id": "m", "answer": "B"},
    ]
    api.post(f"{BANK}/records", {"records": [{"id": "r", "responses": responses}]})
    changes = [{"id": "d", "domc": None}, {"id": "m", "answer_keys": None}]
    problem = api.post(f"{BANK}/items", {"items": changes}, status=409)
    assert [path for _, path in places(problem)] == ["items[0].domc", "items[1].answer_keys"]
    assert api.post(f"{BANK}/items", {"items": [DOMC | {"id": "unused"}]})["updated"] == 1


@pytest.mark.parametrize(
    ("items", "path"),
    [
        ([{"id": "a"}, {"id": "a"}], "items[1].id"),
        ([{"id": "a/b"}], "items[0].id"),
        ([{"id": "a\n"}], "items[0].id"),
        ([{"id": 7}], "items[0].id"),
        ([{"id": "."}], "items[0].id"),
        ([{"id": "\N{DEVANAGARI LETTER QA}" * 200}], "items[0].id"),  # twice as long in NFC
        ([{"id": "a", "domc": {"keys": 5, "options": 4}}], "items[0].domc"),
        ([{"id": "a", "domc": {"keys": True, "options": 4}}], "items[0].domc.keys"),
        ([DOMC | {"answer_keys": ["A"]}], "items[0].answer_keys"),
        ([{"id": "a", "colour": "red"}], "items[0].colour"),
    ],
)
def test_a_bad_item_is_named_and_no_bank_is_made(api, items, path):
    problem = api.post("/v1/banks", {"id": "exam", "items": items}, status=422)
    assert [place for _, place in places(problem)] == [path]
    assert api.get("/v1/banks")["items"] == []


def test_a_path_holds_only_what_was_sent(api):
    api.create_bank([])
    request = {"model": "rasch", "where": {"year": 2028}}
    problem = api.post(f"{BANK}/calibrations", request, status=422)
    assert {path for _, path in places(problem)} == {"where.year"}


def test_pages_cover_a_list_once(api):
    api.create_bank([f"i{n}" for n in range(25)])
    seen, query = [], {"limit": 10}
    while True:
        page = api.get(f"{BANK}/items", params=query)
        seen += [item["id"] for item in page["items"]]
        if page["next"] is None:
            break
        query["after"] = page["next"]
    assert seen == [f"i{n}" for n in range(25)]
    assert places(api.get(f"{BANK}/items?after=x", status=422)) == [("bad_cursor", "query.after")]
