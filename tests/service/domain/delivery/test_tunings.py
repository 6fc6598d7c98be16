"""Exposure is tuned once, by a job, and no sitting waits for it."""

from collections import Counter

import numpy as np
import pytest

from ogive.engine.adaptive import exposure
from ogive.engine.adaptive.form import PoolExhausted
from ogive.service.domain.analyses.technical_reports import precision
from ogive.service.domain.delivery import actions, starts, tunings
from ogive.service.domain.forms import forms
from ogive.service.domain.scoring.cache import Scorers
from tests.support.api import BANK
from tests.support.databases import on_sqlite
from tests.support.live import eventually
from tests.support.pools import as_bank, ids_of, mixed_pool
from tests.support.sittings import sit_adaptive

POOL, CONTENT = mixed_pool(40)
FORM = {"items": ids_of(POOL), "adaptive": {"max_items": 3, "max_exposure": 0.25}}


@pytest.fixture
def tuned(monkeypatch):
    """Each form that has been tuned in this process."""
    found, control = [], exposure.set_eligibility
    monkeypatch.setattr(exposure, "set_eligibility", lambda *a: found.append(a[0]) or control(*a))
    monkeypatch.setattr(forms, "token_bytes", np.random.default_rng(1).bytes)
    return found


@pytest.fixture
def work(api, tuned):
    """Does a worker's part, on a bank with the form `cat`. Says how many jobs it started."""
    set_up(api)
    settled = set()

    def once(run=True):
        nonlocal settled
        before = len(jobs(api))
        settled = actions.request_due_tunings(api.services, settled)
        if run:
            api.run_jobs()
        return len(jobs(api)) - before

    return once


def set_up(api):
    items, version = as_bank(POOL, CONTENT)
    api.create_bank(items)
    api.put(f"{BANK}/forms/cat", FORM)
    api.post(f"{BANK}/versions", version)


def jobs(api):
    return api.get(f"{BANK}/tunings")["items"]


def firsts(api, count=40, cohort="r", **more):
    asked = ({"record_id": f"{cohort}{at}"} | more for at in range(count))
    return [api.post(f"{BANK}/forms/cat/next-item", body)["item_id"] for body in asked]


def stored(api, version=1, form_id="cat"):
    with api.services.reading("exam") as (connection, bank):
        return tunings.latest(connection, bank.uuid, version, form_id)


def edit(api, item_id, **fields):
    api.post(f"{BANK}/items", {"items": [{"id": item_id, **fields}]})


@on_sqlite
def test_no_request_tunes_and_an_untuned_form_keeps_its_limit(api, tuned):
    set_up(api)
    (most_given, times), *_ = Counter(firsts(api, 200)).most_common()
    assert times / 200 < 0.25 + 3 * (0.25 * 0.75 / 200) ** 0.5
    edit(api, most_given, status="retired")
    assert most_given not in firsts(api, cohort="later")
    assert tuned == []


def test_one_job_tunes_for_every_process_and_for_simulations(api, work, tuned):
    untuned = firsts(api)
    assert [work(), work()] == [1, 0]
    assert api.get(f"/v1/tunings/{jobs(api)[0]['id']}")["result"] == {"forms": ["cat"]}
    assert list(stored(api).eligibility.values()) == tuned[0].eligibility.tolist()
    assert firsts(api) == untuned
    with api.services.changing("exam") as (connection, bank):
        starts.delete(connection, bank, "cat")
    given = firsts(api)
    assert given != untuned
    with api.services.changing("exam") as (connection, bank):
        starts.delete(connection, bank, "cat")
    api.services.scorers = Scorers()
    assert firsts(api) == given
    found = api.run_job("simulations", {"form_id": "cat", "examinees": 2000})["result"]
    assert found["max_exposure"] == pytest.approx(0.25, abs=0.04)
    assert len(tuned) == 1


@on_sqlite
def test_retiring_an_item_changes_none_that_a_sitting_waits_on(api, work):
    work()
    before, first = firsts(api), stored(api)
    edit(api, retired := before[0], status="retired")
    assert firsts(api) == before
    assert work() == 1
    assert firsts(api) == before
    assert (stored(api).number, retired in stored(api).pool.offered) == (2, False)
    with api.services.database.read() as connection:
        kept = connection.execute(tunings.tunings.select().order_by("number")).first()
    assert (tunings.Pool(**kept.pool), kept.eligibility) == first[1:]


@on_sqlite
def test_only_what_bears_on_the_choice_of_items_starts_a_job(api, work):
    work()
    edit(api, "m020", domain="Outside any blueprint")
    api.put(f"{BANK}/forms/open", FORM | {"adaptive": {"max_items": 3, "max_exposure": 1}})
    assert work() == 0
    edit(api, "m020", enemies=["m021"])
    assert work() == 1
    api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": ["m001"], "activate": True})
    assert work() == 1
    assert "m001" not in stored(api, 2).pool.offered
    api.delete(f"{BANK}/forms/cat")
    assert (work(), stored(api)) == (0, None)


@on_sqlite
def test_a_tuning_for_a_looser_limit_is_not_used(api, work):
    api.put(f"{BANK}/forms/cat", FORM | {"adaptive": {"max_items": 3, "max_exposure": 0.9}})
    work()
    api.put(f"{BANK}/forms/cat", FORM)
    assert Counter(firsts(api)).most_common()[0][1] < 20


@on_sqlite
def test_a_pool_that_is_edited_during_the_job_gets_another(api, work, monkeypatch):
    def edit_meanwhile(*_):
        edit(api, "m020", status="retired")
        assert work(run=False) == 0

    with monkeypatch.context() as patch:
        patch.setattr(exposure, "set_eligibility", edit_meanwhile)
        assert (work(), stored(api)) == (1, None)
    assert work() == 1
    assert "m020" not in stored(api).pool.offered


@on_sqlite
def test_a_form_that_cannot_be_tuned_holds_up_no_other_and_is_not_tried_for_ever(
    api, work, monkeypatch
):
    def run_out(form, _):
        if form.rules.max_items == 3:
            raise PoolExhausted("Enlarge the pool.")

    monkeypatch.setattr(exposure, "set_eligibility", run_out)
    api.put(f"{BANK}/forms/other", FORM | {"adaptive": {"max_items": 2, "max_exposure": 0.5}})
    assert [work(), work()] == [1, 0]
    assert "'cat' could not be tuned" in jobs(api)[0]["error"]["message"]
    assert stored(api, form_id="other")
    assert all(firsts(api, 2))


@on_sqlite
def test_a_version_that_is_not_active_is_tuned_once_a_sitting_begins_on_it(api, work):
    api.post(f"{BANK}/versions", {"from_version": 1, "activate": False})
    firsts(api, 5, version=2)
    assert [job["request"] for job in eventually(lambda: jobs(api))] == [{"version": 2}]
    api.run_jobs()
    assert stored(api, 2)


@pytest.mark.slow
def test_a_worker_tunes_by_itself(deployment):
    set_up(server := deployment.serve())
    eventually(lambda: [job for job in jobs(server) if job["status"] == "succeeded"])
    assert all(firsts(server, 2))
    assert len(jobs(server)) == 1


@on_sqlite
def test_a_technical_report_rates_the_form_under_its_stored_tuning(api, work, tuned, monkeypatch):
    reporting = {"cuts": [{"label": "pass", "theta": 0}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "reporting": reporting, "activate": True})
    rng, rated, retest = np.random.default_rng(0), [], precision.retest
    monkeypatch.setattr(precision, "retest", lambda *a: rated.append(a[0]) or retest(*a))
    work()
    for record_id in map(str, range(30)):
        responses = sit_adaptive(api, "cat", record_id, lambda *_: rng.random() < 0.5)
        api.put(f"{BANK}/records/{record_id}", {"form_id": "cat", "responses": responses})
    edit(api, "m020", status="retired")  # so that a tuning is due
    api.run_job("technical-reports", {})
    assert len(tuned) == 1
    assert rated[0].eligibility.tolist() == list(stored(api, 2).eligibility.values())
