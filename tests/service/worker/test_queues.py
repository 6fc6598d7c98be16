"""Which job a real worker takes next."""

import pytest

from tests.support.api import BANK
from tests.support.live import Deployment
from tests.support.odd_worker import start_odd_worker
from tests.support.records import DIFFICULTIES, simulated

OTHER = "/v1/banks/other"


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
