import numpy as np
import pytest

from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs import work
from tests.support.api import BANK, answered, places
from tests.support.records import DIFFICULTIES, simulated


@pytest.fixture
def bank(api):
    api.create_bank(DIFFICULTIES)
    api.post(f"{BANK}/records", {"records": simulated(300)})


def test_calibrate_publish_and_score(api, bank):
    calibration = api.calibrate("cllm")
    assert calibration["request"].items() >= {("estimator", "map"), ("schedule_effect", "ordered")}
    result = calibration["result"]
    assert (result["records"], result["fit"]["parameter_count"]) == (300, 7)
    for curve in result["curves"]:
        assert abs(curve["b"] - DIFFICULTIES[curve["item_id"]]) < 3 * curve["b_se"] < 0.5
    assert api.calibrate("cllm")["result"] == result

    version = api.publish(calibration)
    assert (version["curves"], version["population"]) == (result["curves"], result["population"])
    assert api.post(f"{BANK}/score", {"responses": answered(a=1, f=1)})["theta"] > 0


def test_items_and_records_can_be_selected(api, bank):
    api.post(f"{BANK}/records", {"records": simulated(60, "x", attributes={"größe": "M"})})
    api.post(f"{BANK}/items", {"items": [{"id": "f", "status": "retired"}]})
    assert [curve["item_id"] for curve in api.calibrate("cllm")["result"]["curves"]] == list(
        "abcde"
    )
    result = api.calibrate("cllm", items=list("fcba"), where={"größe": ["M", "L"]})["result"]
    assert (result["records"], len(result["curves"])) == (60, 4)


def test_a_request_that_cannot_succeed_is_refused_at_once(api, bank):
    start = f"{BANK}/calibrations"
    problem = api.post(start, {"model": "cllm", "items": ["a", "typo"]}, status=422)
    assert places(problem) == [("unknown_item", "items[1]")]
    assert (
        "must be one of"
        in api.post(start, {"model": "cllm", "schedule_effect": "linear"}, status=422)["detail"]
    )
    assert api.get(start)["items"] == []


def test_too_little_data_fails_and_cannot_be_published(api):
    api.create_bank(DIFFICULTIES)
    assert "20" in api.calibrate("cllm", ending="failed")["error"]["message"]
    api.post(f"{BANK}/records", {"records": simulated(19)})
    api.publish(api.calibrate("cllm", ending="failed"), status=409)


def test_forms_with_no_common_items_need_a_declaration(api):
    api.create_bank(DIFFICULTIES)
    api.post(f"{BANK}/records", {"records": simulated(99, "x", "abc") + simulated(98, "y", "def")})
    assert "equivalent_groups" in api.calibrate("cllm", ending="failed")["error"]["message"]
    api.calibrate("cllm", equivalent_groups=True)


def test_a_replay_starts_no_second_job(api, bank):
    start, headers = f"{BANK}/calibrations", {"Idempotency-Key": "once"}
    first = api.client.post(start, json={"model": "cllm"}, headers=headers)
    api.run_jobs()
    second = api.client.post(start, json={"model": "cllm"}, headers=headers)
    assert (second.status_code, second.json()) == (202, first.json())
    assert api.get(second.headers["location"])["status"] == "succeeded"
    assert len(api.get(start)["items"]) == 1


def test_a_cancel_stops_a_running_fit(api, bank, monkeypatch):
    path = "/v1/calibrations/" + api.post(f"{BANK}/calibrations", {"model": "cllm"})["id"]
    assert api.get(f"{path}?wait=0.05")["status"] == "queued"
    reports, report = [], work.Work.progress

    def cancel_at_the_third(self, fraction):
        reports.append(fraction)
        if len(reports) == 3:
            assert api.get(path)["status"] == "running"
            api.post(f"{path}/cancel")
        report(self, fraction)

    monkeypatch.setattr(work, "REPORT_EVERY_SECONDS", 0)
    monkeypatch.setattr(work.Work, "progress", cancel_at_the_third)
    api.run_jobs()
    job = api.get(path)
    assert (len(reports), job["status"], job["result"]) == (3, "cancelled", None)
    api.post(f"/v1/calibrations/{api.calibrate('cllm')['id']}/cancel", status=409)


def test_a_fit_that_runs_out_of_memory_fails_as_a_job(api, bank, monkeypatch):
    calibration = KINDS["calibration"]._replace(run=lambda *_: np.empty(2**50))
    monkeypatch.setitem(KINDS, "calibration", calibration)
    assert api.calibrate("cllm", ending="failed")["error"]["code"] == "out_of_memory"


def test_another_banks_calibration_cannot_be_published(api, bank):
    api.create_bank(DIFFICULTIES, "other")
    api.publish(api.calibrate("cllm"), "/v1/banks/other", status=404)
