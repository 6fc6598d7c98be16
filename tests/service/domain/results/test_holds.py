"""Holds with reasons, and changes to many records at once."""

import json

import pytest
import sqlalchemy as sa

from ogive.service.kit.database import metadata
from tests.support.api import BANK, places, right
from tests.support.records import DIFFICULTIES, PASS_AT_520, simulated

PASSING, FAILING = ({"responses": right(count, DIFFICULTIES)} for count in (5, 1))
HOOKS = {"webhook_urls": "http://127.0.0.1:9/unused", "webhook_secret": "A" * 32}


@pytest.fixture(autouse=True)
def bank(api):
    api.create_bank(DIFFICULTIES)


def publish(api):
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520)


def run(api, **request):
    return api.run_job("scoring-runs", request)["result"]


def change(api, action, status=200, **fields):
    return api.post(f"{BANK}/record-changes", {"action": action} | fields, status=status)


def scored(api):
    return [entry["record_id"] for entry in api.get(f"{BANK}/scores?limit=1000")["items"]]


@pytest.mark.parametrize("settings", [HOOKS])
@pytest.mark.parametrize(
    "hold",
    [
        lambda api: api.post(f"{BANK}/records/r/hold", {"reason": "proctor"}),
        lambda api: api.put(f"{BANK}/records/r?hold=true", PASSING),
        lambda api: api.post(
            f"{BANK}/records?hold=true&replace=true",
            {"records": [PASSING | {"id": "r", "examinee_id": "e"}]},
        ),
    ],
    ids=["hold", "put", "upload"],
)
def test_a_hold_withdraws_a_score_everywhere_until_it_is_released(api, hold):
    publish(api)
    first = api.put(f"{BANK}/records/r", PASSING)["score"]
    cursor = api.get(f"{BANK}/scores")["cursor"]
    link = api.post(f"{BANK}/records/r/report-links", {})["url"]
    hold(api)
    (entry,) = api.get(f"{BANK}/scores?after={cursor}")["items"]
    assert (entry["reason"], entry["score"], scored(api)) == ("held", None, [])
    assert (
        "pass" not in api.get(f"{BANK}/scores", headers={"Accept": "text/csv"}).partition("\n")[2]
    )
    assert api.client.get(link).status_code == 404
    assert api.get(BANK)["outstanding"] == {"unscored": 0, "held": 1, "outdated": 0}

    assert api.post(f"{BANK}/records/r/release")["score"] == first
    assert scored(api) == ["r"]
    with api.services.database.read() as connection:
        events = metadata.tables["webhook_deliveries"]
        bodies = connection.scalars(sa.select(events.c.body).order_by(events.c.number)).all()
    kinds = [json.loads(body)["type"] for body in bodies[1:]]
    assert kinds == ["score.issued", "score.voided", "score.issued"]


def test_releasing_a_beta_exam_leaves_a_proctors_hold(api):
    api.post(f"{BANK}/records?hold=true", {"records": simulated(40)})
    for name in ("r0", "r1"):
        assert api.post(f"{BANK}/records/{name}/hold", {"reason": "proctor"})["hold_reason"]
    assert api.calibrate("cllm")["result"]["records"] == 38
    cleared = api.post(f"{BANK}/records/r1/release", {"hold_reason": "proctor"})
    assert cleared == {"id": "r1", "score": None, "held": True}
    publish(api)
    assert run(api, release=True)["issued"] == 39
    assert run(api, record_ids=["r0"])["passed_over"]["held"] == 1
    assert run(api, hold_reason="proctor", release=True)["issued"] == 1
    assert api.get(BANK)["outstanding"] == {"unscored": 0, "held": 0, "outdated": 0}
    failed = api.run_job("scoring-runs", {"hold_reason": "procter"}, ending="failed")
    assert "spelling" in failed["error"]["message"]


def test_a_retry_does_not_hold_again_what_was_released(api):
    publish(api)
    path = f"{BANK}/records/r?hold_reason=proctor"
    assert api.put(path, PASSING) == {"id": "r", "score": None, "held": True}
    released = api.post(f"{BANK}/records/r/release")
    assert api.put(path, PASSING) == released
    assert api.put(f"{path}&replace=true", FAILING)["held"]


def test_any_choice_of_records_is_held_released_voided_and_reinstated(api):
    publish(api)
    api.put(f"{BANK}/records/other", PASSING)
    upload = api.post(f"{BANK}/records", {"records": simulated(10)})["upload_id"]
    run(api)
    which = {"upload_id": upload, "without_record_ids": ["r0"]}
    tried = change(api, "hold", reason="centre", dry_run=True, **which)
    assert (tried.pop("dry_run"), len(scored(api))) == (True, 11)
    assert change(api, "hold", reason="centre", **which) == tried
    assert (tried["changed"], tried["withdrawn"], scored(api)) == (9, 9, ["other", "r0"])
    assert change(api, "release")["changed"] == 0
    assert change(api, "void", hold_reason="centre", record_ids=["r1", "other"])["changed"] == 1
    assert change(api, "release", hold_reason="centre")["issued"] == 8
    assert change(api, "reinstate")["issued"] == 1
    assert len(scored(api)) == 11
    actions = [entry["action"] for entry in api.get("/v1/audit-log")["items"]]
    assert actions[-4:] == [f"records.{x}" for x in ("held", "voided", "released", "reinstated")]


def test_a_slip_in_the_choice_changes_nothing(api):
    api.put(f"{BANK}/records/r", PASSING)
    assert "Choose the records" in change(api, "void", 422)["detail"]
    for field, value, place in (
        ("without_record_ids", ["typo"], ("unknown_record", "without_record_ids[0]")),
        ("upload_id", "typo", ("unknown_upload", "upload_id")),
    ):
        assert places(change(api, "void", 422, **{field: value})) == [place]
        request = {"model": "cllm", field: value}
        assert places(api.post(f"{BANK}/calibrations", request, status=422)) == [place]
    assert not api.get(f"{BANK}/records/r")["voided"]
