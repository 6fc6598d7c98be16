"""A large run lets go of its bank between parts, and still issues all or nothing."""

from types import SimpleNamespace

import pytest

from ogive.service.domain.jobs import running
from ogive.service.domain.results import runs
from ogive.service.kit.database_errors import Outage
from tests.support.api import BANK, answered
from tests.support.records import DIFFICULTIES, PASS_AT_520

PASSING = {"responses": answered(a=1, b=1, c=1, d=1, e=1, f=0)}


@pytest.fixture
def rescore(api, monkeypatch):
    """Fails five who had passed, two at a time, and calls `between` after the first two."""
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, "rasch", reporting=PASS_AT_520)
    for name in "vwxyz":
        api.put(f"{BANK}/records/{name}", PASSING | {"examinee_id": name})
    raised = {"cuts": [{"label": "pass", "scale_score": 600}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "activate": True, "reporting": raised})
    monkeypatch.setattr(runs, "PART", 2)
    monkeypatch.setattr(running, "RETRY_SECONDS", 0)

    def run(between, **request):
        job = (
            "/v1/scoring-runs/"
            + api.post(f"{BANK}/scoring-runs", {"rescore": True} | request)["id"]
        )
        steps = [between]
        clock = SimpleNamespace(monotonic=float, sleep=lambda _: steps and steps.pop()(job))
        monkeypatch.setattr(runs, "time", clock)
        api.run_jobs()
        assert not steps
        return api.get(job)

    return run


def changed(job):
    return "".join(change["record_id"] for change in job["result"]["level_changes"])


def test_the_bank_takes_changes_between_parts_but_no_cancel(api, rescore):
    def between(job):
        api.put(f"{BANK}/records/late", PASSING, status=201)
        api.post(f"{BANK}/records/z/void")
        api.delete(f"{BANK}/examinees/v")
        api.post(f"{job}/cancel", status=409)

    job = rescore(between)
    assert (changed(job), job["result"]["passed_over"]["changed_meanwhile"]) == ("wxy", 1)
    assert [entry["score"]["version"] for entry in api.get(f"{BANK}/scores")["items"]] == [2] * 4


def test_a_run_that_starts_again_finishes_and_reports_the_whole(api, rescore):
    def fail(_):
        raise Outage("The database is unavailable.")

    expected = rescore(lambda _: None, dry_run=True)["result"]
    job = rescore(fail)
    assert (job["result"], changed(job)) == (expected, "vwxyz")
    assert len(api.get(f"{BANK}/records/v/scores")["items"]) == 2


def test_a_dry_run_can_be_cancelled_to_the_last(api, rescore):
    assert rescore(lambda job: api.post(f"{job}/cancel"), dry_run=True)["status"] == "cancelled"
