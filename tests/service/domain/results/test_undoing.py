"""An upload is listed, and can be taken back."""

import pytest

from tests.support.api import BANK, right
from tests.support.records import DIFFICULTIES, PASS_AT_520


@pytest.fixture(autouse=True)
def bank(api):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520)


def upload(api, query="", **raw_scores):
    sent = [{"id": name, "responses": right(n, DIFFICULTIES)} for name, n in raw_scores.items()]
    return api.post(f"{BANK}/records?replace=true{query}", {"records": sent}).get("upload_id")


def undo(api, upload_id, query="", status=200):
    return api.post(f"{BANK}/uploads/{upload_id}/undo{query}", status=status)


def scores(api):
    return {entry["record_id"]: entry["score"] for entry in api.get(f"{BANK}/scores")["items"]}


def stored(api):
    listed = api.get(f"{BANK}/records")["items"]
    return {each["id"]: sum(r["correct"] for r in each["responses"]) for each in listed}


def test_its_new_records_go_and_those_that_it_replaced_come_back(api):
    upload(api, passed=5, same=3)
    api.run_job("scoring-runs", {})
    harder = {"cuts": [{"label": "pass", "scale_score": 600}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "reporting": harder, "activate": True})
    api.run_job("scoring-runs", {"rescore": True, "keep_passes": True})
    upload(api, waiting=2)
    before, cursor = (scores(api), stored(api)), api.get(f"{BANK}/scores")["cursor"]

    wrong = upload(api, passed=1, same=3, waiting=6, new=6, mended=1)
    api.run_job("scoring-runs", {})
    api.put(f"{BANK}/records/mended?replace=true", {"responses": right(2, DIFFICULTIES)})
    after, foreseen = scores(api), undo(api, wrong, "?dry_run=true")
    assert (foreseen.pop("dry_run"), scores(api)) == (True, after)
    assert undo(api, wrong) == foreseen
    counts = [
        foreseen[name] for name in ("deleted", "scores_deleted", "restored", "replaced_since")
    ]
    assert counts == [1, 1, 2, 1]

    api.delete(f"{BANK}/records/mended")
    assert (scores(api), stored(api)) == before
    assert api.get(BANK)["outstanding"] == {"unscored": 1, "held": 0, "outdated": 0}
    told = api.get(f"{BANK}/scores?after={cursor}")["items"]
    assert sorted((entry["reason"], bool(entry["score"])) for entry in told) == [
        ("deleted", False),
        ("deleted", False),
        ("restored", False),
        ("restored", True),
    ]
    undo(api, wrong, status=409)
    undo(api, "unknown", status=404)


def test_it_takes_back_the_holds_that_it_placed(api):
    upload(api, r=5, s=5)
    api.run_job("scoring-runs", {})
    before = scores(api)
    wrong = upload(api, "&hold_reason=centre", r=1, s=5)
    assert scores(api) == {}
    undo(api, wrong)
    assert scores(api) == before


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_uploads_can_be_undone_in_any_order(api, order):
    uploads = [upload(api, a=1), upload(api, a=2, b=2), upload(api, a=3, b=3)]
    for position in order:
        undo(api, uploads[position])
    assert (stored(api), api.get(BANK)["record_count"]) == ({"a": 1}, 1)


def test_the_list_has_each_upload_that_changed_something(api):
    first = upload(api, a=1, b=1)
    assert upload(api, a=1, b=1) == first
    assert upload(api, "&dry_run=true", c=1) is None
    second = upload(api, a=2, c=1)
    undo(api, second)
    listed = api.get(f"{BANK}/uploads")["items"]
    assert [(u["id"], u["created"], u["replaced"], bool(u["undone_at"])) for u in listed] == [
        (first, 2, 0, False),
        (second, 1, 1, True),
    ]
