"""Real exports, and their makers' test files, each read in at most two tries."""

from collections import Counter

import pytest

from tests.shared_data import DATA, needs_shared_data
from tests.support.api import BANK
from tests.support.console import HOME
from tests.support.databases import on_sqlite

pytestmark = [needs_shared_data, pytest.mark.slow]


def upload(api, what, name, zone=None):
    """Send a file as it is, and then with the first cure of each fault if it is refused."""
    path, content = f"{BANK}/{what}", (DATA / "qti" / name).read_bytes()
    if (reply := api.client.post(path, content=content)).is_error:
        offered = [fault["cures"][0] for fault in reply.json()["errors"]]
        api.post(path, content=content, params={c["option"]: c["value"] or zone for c in offered})


def stored(api, what):
    return {each["id"]: each for each in api.get(f"{BANK}/{what}?limit=1000")["items"]}


@pytest.fixture(autouse=True)
def _bank(api):
    api.create_bank([])


def test_opal(api):
    upload(api, "records", "opal-100-sittings.zip", "Europe/Berlin")
    records = stored(api, "records")
    responses = [each for record in records.values() for each in record["responses"]]
    assert (len(records), len(responses), len(stored(api, "items"))) == (100, 200, 40)
    assert Counter(each.get("unanswered") for each in responses) == {None: 159, "omitted": 41}
    assert sum(each.get("score", each.get("correct", 0)) for each in responses) == 204
    assert "1691029715285521006v1699414432302723005" in records


def test_taos_result(api):
    upload(api, "records", "tao-result.xml", "UTC")
    (record,) = stored(api, "records").values()
    assert [each["seconds"] for each in record["responses"]] == [1, 10, 5]
    assert [each.get("score", each.get("correct")) for each in record["responses"]] == [0, 0, 0]
    assert [each["max_score"] for each in stored(api, "items").values()] == [1, 2, 3]


def test_taos_package(api):
    upload(api, "items", "tao-package.zip")
    items = stored(api, "items")
    assert {name: each["answer_keys"] for name, each in items.items()} == {
        "item-1": ["A"],
        "item-2": ["M C"],
    }
    assert items["item-1"]["option_ids"] == ["A", "B", "C"]
    assert stored(api, "forms")["unit"]["items"] == ["item-1", "item-2"]


@on_sqlite
@pytest.mark.parametrize(
    ("name", "what", "items", "records"),
    [
        ("opal-100-sittings.zip", "records", 40, 100),
        ("tao-result.xml", "records", 3, 1),
        ("tao-package.zip", "items", 2, 0),
        ("cito-test-and-result.zip", "records", 4, 1),
        ("cito-mapped-item.xml", "items", 1, 0),
        ("cito-qti3-item.xml", "items", 1, 0),
        ("cito-qti3-result.xml", "records", 1, 1),
    ],
)
def test_the_console_reads_each_at_the_second_try(api, admin, name, what, items, records):
    path, content, fields = f"{HOME}/upload/{what}", (DATA / "qti" / name).read_bytes(), {}
    page = admin.post(path, status=422 if what == "records" else 200, file=content)
    if what == "records":
        assert "add_items=true" in page.values(r"answer\.\d+")
        fields = {"answer.1": "add_items=true"}
        fields |= {"time_zone": "UTC"} if "Fill in “Time zone”" in page.text else {}
        page = admin.post(path, fields, file=content)
    admin.post(path, fields | page.confirmation, file=content)
    assert (len(stored(api, "items")), len(stored(api, "records"))) == (items, records)


@pytest.mark.parametrize("first", ["items", "records"])
def test_citos_test_and_result(api, first):
    for what in (first, "records"):
        upload(api, what, "cito-test-and-result.zip")
    items = stored(api, "items")
    assert [each["max_score"] for each in items.values()] == [1, 2, 1, 3]
    assert [each["domain"] for each in items.values()] == ["aftrekken"] * 2 + ["optellen"] * 2
    curves = [{"item_id": name, "model": "pcm", "steps": [0]} for name in items]
    api.import_version({}, "rasch", curves=curves, activate=True)
    api.run_job("scoring-runs", {})
    assert [each["score"]["raw_score"] for each in api.get(f"{BANK}/scores")["items"]] == [7]


def test_citos_items_are_worth_what_they_award(api):
    upload(api, "items", "cito-mapped-item.xml")
    upload(api, "items", "cito-qti3-item.xml")
    upload(api, "records", "cito-qti3-result.xml")
    found = [(each["scores"], each["answer_keys"]) for each in stored(api, "items").values()]
    assert found == [([0, 1, 2], None), ([0, 1], None)]
    (record,) = stored(api, "records").values()
    assert record["responses"] == [{"item_id": "_sum", "correct": True, "seconds": 132.387}]
