"""Nothing that an administrator decided is undone, or seems done, unless they asked."""

import pytest

from tests.support.api import BANK, places
from tests.support.records import DIFFICULTIES, PASS_AT_520


@pytest.fixture(autouse=True)
def bank(api):
    keyed = [{"id": item, "answer_keys": ["A"]} for item in DIFFICULTIES]
    api.create_bank([*keyed, {"id": "seed", "status": "pretest", "answer_keys": ["A"]}])
    api.import_version(DIFFICULTIES | {"seed": 0}, reporting=PASS_AT_520)


def correct(api, version, status=201, **changes):
    request = {"from_version": version, "activate": True} | changes
    return api.post(f"{BANK}/versions", request, status=status)


def rekey(api, item_id, status=200):
    return api.post(
        f"{BANK}/items", {"items": [{"id": item_id, "answer_keys": ["B"]}]}, status=status
    )


@pytest.mark.parametrize(
    "first",
    [
        {"exclude_items": ["a"]},
        {"answer_keys": {"a": ["B"]}},
        {"reporting": {"cuts": [{"label": "pass", "scale_score": 560}]}},
    ],
)
def test_a_second_correction_of_one_version_does_not_undo_the_first(api, first):
    correct(api, 1, credit_items=["b"], activate=False)
    correct(api, 1, **first)
    assert api.put(f"{BANK}/active-version", {"version": 2}, status=409)["type"].endswith(
        "stale-version"
    )
    assert api.get(BANK)["active_version"] == 3
    second, before = correct(api, 1, credit_items=["b"]), api.get(f"{BANK}/versions/3")
    assert (second["source"]["from_version"], second["credited_items"]) == (3, ["b"])
    assert all(second[part] == before[part] for part in ("excluded_items", "items", "reporting"))
    for version in (1, 2, 3):
        api.put(f"{BANK}/active-version", {"version": version})


def test_nor_does_a_draft_from_before_the_correction(api):
    api.import_version(DIFFICULTIES, same_scale_as=1)
    correct(api, 1, exclude_items=["a"])
    assert "status of a" in api.put(f"{BANK}/active-version", {"version": 2}, status=409)["detail"]
    assert api.import_version(DIFFICULTIES, same_scale_as=1, activate=True)["excluded_items"] == [
        "a"
    ]


def test_the_keys_of_a_counted_item_are_changed_only_by_a_correction(api):
    assert places(rekey(api, "a", 409)) == [("keys_in_use", "items[0].answer_keys")]
    api.post(f"{BANK}/items", {"items": [{"id": "a", "answer_keys": ["a"], "domain": "x"}]})
    rekey(api, "seed")
    assert "seed" in correct(api, 1, 409, promote_items=["seed"])["detail"]
    correct(api, 1, promote_items=["seed"], answer_keys={"seed": ["B"]})
    assert places(correct(api, 2, 422, promote_items=["a"])) == [
        ("unknown_item", "promote_items[0]")
    ]


def test_a_partial_update_has_no_defaults_for_a_client_to_send(api):
    schemas = api.get("/openapi.json")["components"]["schemas"]
    for name in ("Item", "BankChange", "NewReporting", "PopulationRequest"):
        assert not any("default" in field for field in schemas[name]["properties"].values())
