"""How jobs share the workers, and how callers wait for them."""

import asyncio

import pytest

from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs import running, watch
from ogive.service.domain.jobs.heartbeat import Heartbeat
from tests.support.api import BANK


@pytest.mark.parametrize("settings", [{"max_queued_jobs": 1}])
def test_one_banks_full_queue_refuses_no_other_banks_job(api):
    for bank_id in ("exam", "other"):
        api.create_bank(["a"], bank_id)
        for status in (202, 429):
            api.post(f"/v1/banks/{bank_id}/calibrations", {"model": "cllm"}, status=status)


def test_all_who_wait_share_one_query(api, monkeypatch):
    api.create_bank(["a"])
    job_id = api.post(f"{BANK}/calibrations", {"model": "cllm"})["id"]
    watching, queries = watch.JobWatch(api.services.database), []
    unfinished = watching._unfinished

    def cancel_at_the_third():
        queries.append(None)
        if len(queries) == 3:
            api.post(f"/v1/calibrations/{job_id}/cancel")
        return unfinished()

    async def wait():
        await asyncio.gather(*(watching.wait(job_id, 60) for _ in range(500)))

    monkeypatch.setattr(watching, "_unfinished", cancel_at_the_third)
    asyncio.run(wait())
    assert len(queries) == 3


def test_a_job_has_its_last_chance_alone(api, monkeypatch):
    class Crash(BaseException):
        pass

    def crash(*_):
        taken.append(sum(slot.locked() for slot in running._slots.values()))
        raise Crash

    taken = []
    monkeypatch.setitem(KINDS, "calibration", KINDS["calibration"]._replace(run=crash))
    api.create_bank(["a"])
    job_id = api.post(f"{BANK}/calibrations", {"model": "cllm"})["id"]
    for _ in range(3):
        with pytest.raises(Crash):
            api.run_jobs()
    api.run_jobs()
    assert api.get(f"/v1/calibrations/{job_id}")["error"]["code"] == "worker_crashed"
    assert taken == [1, 1, 3]


def test_only_workers_that_have_started_are_counted(api):
    Heartbeat(api.services.database, "failing").beat(working=False)
    Heartbeat(api.services.database, "working").beat()
    assert "ogive_workers 1.0" in api.get("/metrics")
