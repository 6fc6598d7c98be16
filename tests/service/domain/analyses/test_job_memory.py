"""A job's memory follows the items that were taken. The bank's other items are only read."""

import tracemalloc

import pytest

from ogive.engine import simulate
from ogive.engine.pool import PoolContent
from ogive.engine.scoring.assessment import Assessor
from ogive.engine.simulation import standard_bank
from ogive.service.cli.simulated import as_records
from tests.support.api import BANK, answered
from tests.support.databases import on_sqlite
from tests.support.pools import as_bank, ids_of

FORM, LARGE = 30, 2500
BYTES_TO_READ_AN_ITEM = 8000
JOBS = {
    "technical-reports": {},
    "item-fits": {},
    "dif-runs": {"attribute": "site"},
    "scoring-runs": {"dry_run": True},
}


def peaks(api, size):
    parameters, bank = standard_bank("2pl", size, 1), f"/v1/banks/of-{size}"
    items, version = as_bank(parameters, PoolContent())
    api.create_bank(items, f"of-{size}")
    api.post(f"{bank}/versions", version)
    records = as_records(simulate(parameters.only(ids_of(parameters)[:FORM]), 60, 1).responses)
    sent = [each | {"attributes": {"site": "NS"[at % 2]}} for at, each in enumerate(records)]
    api.post(f"{bank}/records", {"records": sent})
    for plural, request in JOBS.items():
        job = api.post(f"{bank}/{plural}", request)
        tracemalloc.start()
        api.run_jobs()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert api.get(f"/v1/{plural}/{job['id']}")["status"] == "succeeded"
        yield peak


@on_sqlite
@pytest.mark.slow
def test_items_that_nobody_took_are_laid_out_on_no_grid(api):
    pairs = zip(JOBS, list(peaks(api, FORM)), peaks(api, LARGE), strict=True)
    per_item = {plural: (large - small) // LARGE for plural, small, large in pairs}
    assert max(per_item.values()) < BYTES_TO_READ_AN_ITEM, per_item


@pytest.mark.parametrize("method", ["eap", "tcc"])
def test_a_batch_in_a_large_bank_is_assessed_as_each_record_alone_is(method):
    bank = standard_bank("2pl", LARGE, 1)
    sat = simulate(bank, 25, 1, [ids_of(bank)[:FORM], ids_of(bank)[-FORM:]]).responses
    assessor = Assessor(bank, bank.items, [0.3])
    together = assessor.assess(sat, method)
    assert assessor.table_bytes == 0
    for at, found in enumerate(together):
        (alone,) = assessor.assess(sat.take([at]), method)
        assert found[:4] == pytest.approx(alone[:4], abs=1e-7)
        assert found.above == pytest.approx(alone.above, abs=1e-5)


@on_sqlite
def test_a_version_with_none_of_the_items_taken_says_so(api):
    api.create_bank(["old", "new", "newer"])
    api.import_version({"old": 0})
    sent = [{"id": f"r{at}", "responses": answered(new=at % 2 == 0)} for at in range(30)]
    sent[0]["responses"] = answered(newer=True)
    api.post(f"{BANK}/records", {"records": sent})
    assert len(api.get(f"{BANK}/statistics")["items"]) == 2
    for plural in ("item-fits", "dif-runs"):
        assert api.run_job(plural, {}, ending="failed")["error"]["code"] == "too_little_data"
