"""Which job a real worker takes next."""

from types import SimpleNamespace

import pytest

from ogive.service.domain.jobs import running
from ogive.service.domain.jobs.queue import QUEUES
from ogive.service.worker import worker
from tests.support.api import BANK
from tests.support.live import Deployment
from tests.support.odd_worker import start_odd_worker
from tests.support.records import DIFFICULTIES, simulated

OTHER = "/v1/banks/other"


@pytest.mark.slow
def test_short_jobs_pass_an_mcmc_and_banks_take_turns(api, database_url, tmp_path):
    pytest.importorskip("nutpie")
    for bank_id in ("exam", "other"):
        api.create_bank(DIFFICULTIES, bank_id)
        api.import_version(DIFFICULTIES, bank=f"/v1/banks/{bank_id}")
        api.post(f"/v1/banks/{bank_id}/records", {"records": simulated(30)})
    mcmc = api.post(f"{BANK}/calibrations", {"model": "rasch", "estimator": "mcmc"})
    crowd = [api.post(f"{BANK}/scoring-runs") for _ in range(30)]
    run, fit = api.post(f"{OTHER}/scoring-runs"), api.post(f"{OTHER}/item-fits")

    def wait(plural, job):
        return api.get(f"/v1/{plural}/{job['id']}?wait=60")

    with Deployment(database_url, tmp_path) as deployment:
        start_odd_worker(deployment, stall=True)
        assert wait("item-fits", fit)["finished_at"]
        started = wait("scoring-runs", run)["started_at"]
        assert api.get(f"/v1/calibrations/{mcmc['id']}")["status"] == "running"
    # Banks are drawn at random, so it comes last once in a billion times.
    assert started < (api.get(f"/v1/scoring-runs/{crowd[-1]['id']}")["started_at"] or "never")


def test_the_queues_are_woken_only_for_a_while_after_a_job_comes_or_goes(monkeypatch):
    glances, woken = [[]] * 2 + [["job"]] * 6 + [None] + [[]] * 6, []
    total = len(glances)

    def unfinished_ids(_):
        if (found := glances.pop(0)) is None:
            raise OSError("the database is down")
        return found

    monkeypatch.setattr(running, "unfinished_ids", unfinished_ids)
    monkeypatch.setattr(
        worker.DBOS, "wake_queue", lambda name: woken.append((total - len(glances), name))
    )
    stopping = SimpleNamespace(wait=lambda _: not glances)
    worker.Worker._wake_queues(SimpleNamespace(_stopping=stopping, _services=None))
    assert woken == [(glance, name) for glance in (3, 4, 5, 10, 11, 12) for name in QUEUES]
