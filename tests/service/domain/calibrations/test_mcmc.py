import sys

import pytest

from ogive.engine.calibration.mcmc import diagnostics
from ogive.service.domain.jobs import work
from tests.support.api import BANK, answered, places
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, simulated

START = f"{BANK}/calibrations"
SHORT = {"estimator": "mcmc", "mcmc": {"chains": 2, "warmup": 50, "draws": 200}}


@pytest.fixture(autouse=True)
def bank(api):
    api.create_bank(DIFFICULTIES)
    api.post(f"{BANK}/records", {"records": simulated(200)})


@on_sqlite
def test_sample_publish_and_score(api):
    calibration = api.calibrate("cllm", **SHORT, seed=1)
    assert calibration["request"]["mcmc"] == SHORT["mcmc"] | {"target_accept": 0.8}
    result = calibration["result"]
    found = result["mcmc"]
    assert (found["max_r_hat"] < 1.05, found["min_ess"] > 100, found["divergences"]) == (1, 1, 0)
    assert found["dic"] == pytest.approx(found["d_hat"] + 2 * found["p_d"])
    assert found["waic"] == pytest.approx(result["fit"]["aic"], abs=3)
    for curve in result["curves"]:
        assert curve["b_lower"] < curve["b"] < curve["b_upper"]
        assert "a_lower" not in curve

    version = api.publish(calibration)
    assert [curve["b"] for curve in version["curves"]] == [c["b"] for c in result["curves"]]
    assert api.post(f"{BANK}/score", {"responses": answered(a=1, f=1)})["theta"] > 0
    assert api.calibrate("cllm", **SHORT, seed=2)["result"]["curves"] != result["curves"]
    assert api.calibrate("cllm")["result"]["mcmc"] is None


@on_sqlite
def test_chains_that_have_not_converged_fail_the_job(api, monkeypatch):
    monkeypatch.setattr(diagnostics, "_ESS", (10_000, 10_000))
    assert api.calibrate("cllm", ending="failed", **SHORT)["error"]["code"] == "not_converged"


@on_sqlite
def test_a_cancel_stops_the_sampler(api, monkeypatch):
    request = {"model": "cllm", "estimator": "mcmc", "mcmc": {"draws": 20_000}}
    path, report = "/v1/calibrations/" + api.post(START, request)["id"], work.Work.progress

    def cancel_once_sampling(self, fraction):
        if fraction > 0.021:
            api.post(f"{path}/cancel")
        report(self, fraction)

    monkeypatch.setattr(work.Work, "progress", cancel_once_sampling)
    api.run_jobs()
    job = api.get(path)
    assert (job["status"], job["progress"] < 0.5) == ("cancelled", True)


@on_sqlite
def test_bad_settings_are_refused(api):
    request = {"model": "cllm", "estimator": "mcmc", "mcmc": {"chains": 1}}
    assert places(api.post(START, request, status=422))[0][1] == "mcmc.chains"
    problem = api.post(START, {"model": "cllm", "mcmc": {}}, status=422)
    assert "need the estimator mcmc" in problem["detail"]


@on_sqlite
def test_without_the_extra_the_reply_says_how_to_install_it(api, monkeypatch):
    request = {"model": "cllm", "estimator": "mcmc"}
    earlier = api.post(START, request)
    monkeypatch.setitem(sys.modules, "nutpie", None)
    problem = api.post(START, request, status=422)
    assert "pip install '.[mcmc]'" in problem["detail"]
    assert places(problem)[0][1] == "estimator"
    api.run_jobs()
    job = api.get(f"/v1/calibrations/{earlier['id']}")
    assert job["request"]["mcmc"]["chains"] == 4
    assert "pip install" in job["error"]["message"]
