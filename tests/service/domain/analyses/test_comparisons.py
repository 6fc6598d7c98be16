import pytest

from ogive.engine.analysis.comparison import vuong
from ogive.service.domain.analyses.comparisons import comparing
from ogive.service.domain.analyses.comparisons.schemas import ComparisonRequest
from ogive.service.domain.jobs.work import JobEnded, Work
from tests.shared_data import DATA, needs_shared_data, read_rows
from tests.support import exam
from tests.support.api import BANK, answered, places
from tests.support.records import DIFFICULTIES, simulated

TWO = {"models": [{"model": "rasch"}, {"model": "cllm", "estimator": "ml"}]}


@pytest.fixture
def bank(api):
    api.create_bank(DIFFICULTIES)
    api.post(f"{BANK}/records", {"records": simulated(300)})


def calibration_ids(api):
    return [job["id"] for job in api.get(f"{BANK}/calibrations")["items"]]


def test_the_page_gives_no_verdict_on_a_pair_too_large_to_test(api, bank, monkeypatch):
    monkeypatch.setattr(vuong, "MAX_PARAMETERS", 1)
    job = api.run_job("comparisons", TWO)
    page = api.get(f"/v1/comparisons/{job['id']}/report")
    assert "too large to test" in page
    assert "neither" not in page


def test_each_model_is_a_calibration_that_can_be_published(api, bank):
    result = api.run_job("comparisons", TWO | {"items": list("abcde")})["result"]
    rasch, cllm = result["models"]
    assert (rasch["nominal"], cllm["nominal"], result["records"]) == (True, False, 300)
    assert calibration_ids(api) == [rasch["calibration_id"], cllm["calibration_id"]]
    assert api.get(BANK)["active_version"] is None

    stored = api.get(f"/v1/calibrations/{cllm['calibration_id']}")
    alone = api.calibrate("cllm", estimator="ml", items=list("abcde"))
    assert (stored["request"], stored["result"]) == (alone["request"], alone["result"])
    assert (stored["status"], stored["result"]["fit"]) == ("succeeded", cllm["fit"])
    assert stored["result"]["snapshot_digest"] == result["snapshot_digest"]

    advice = result["recommendation"]
    assert api.publish({"id": advice["calibration_id"]})["model"] == advice["model"]
    (pair,) = result["pairs"]
    ratio = 2 * (rasch["fit"]["log_likelihood"] - cllm["fit"]["log_likelihood"])
    assert pair["vuong"]["likelihood_ratio"] == pytest.approx(ratio, abs=0.01)
    assert (pair["relation"], pair["score_correlation"] > 0.95) == ("non_nested", True)


def test_a_model_that_fails_does_not_sink_the_rest(api):
    api.create_bank([*DIFFICULTIES, "easy"])
    assert api.run_job("comparisons", TWO, ending="failed")["error"]["code"] == "too_little_data"
    records = [r | {"responses": r["responses"] + answered(easy=1)} for r in simulated(100)]
    api.post(f"{BANK}/records", {"records": records})
    result = api.run_job("comparisons", TWO)["result"]
    rasch, cllm = result["models"]
    assert (cllm["error"]["code"], cllm["calibration_id"]) == ("no_finite_estimate", None)
    assert "easy" in cllm["error"]["message"]
    assert (calibration_ids(api), result["pairs"]) == ([rasch["calibration_id"]], [])
    assert "a fit failed: cllm" in result["recommendation"]["text"]


def test_a_request_that_cannot_succeed_is_refused_at_once(api, bank):
    start = f"{BANK}/comparisons"
    problem = api.post(start, TWO | {"items": ["a", "typo"]}, status=422)
    assert places(problem) == [("unknown_item", "items[1]")]
    twice = [{"model": "lpe"}, {"model": "lpe", "schedule_effect": "ordered"}]
    assert "twice" in api.post(start, {"models": twice}, status=422)["detail"]
    assert places(api.post(start, {"models": twice[:1]}, status=422)) == [("too_short", "models")]
    assert api.get(start)["items"] == []


@pytest.mark.parametrize("ending", ["cancelled", "succeeded"])
def test_a_run_that_ends_too_late_leaves_no_calibrations(api, bank, monkeypatch, ending):
    path = "/v1/comparisons/" + (job_id := api.post(f"{BANK}/comparisons", TWO)["id"])
    if ending == "cancelled":
        api.post(f"{path}/cancel")
    api.run_jobs()
    job, before = api.get(path), calibration_ids(api)
    assert (job["status"], len(before)) == (ending, 2 * (ending == "succeeded"))

    monkeypatch.setattr(Work, "progress", lambda *_: None)  # so it learns only as it ends
    with api.services.reading("exam") as (_, found):
        late = Work(api.services.database, api.services.outbox, job_id, found.uuid)
    with pytest.raises(JobEnded):
        comparing.compare(late, ComparisonRequest(**TWO))
    assert (api.get(path), calibration_ids(api)) == (job, before)


@needs_shared_data
@pytest.mark.parametrize("booklet", [1, 2, 5, 6])
def test_timss_prefers_the_cllm_for_multiple_choice_alone(api, booklet):
    name = f"timss2011_g8_us_booklet{booklet}"
    formats = {row["item_id"]: row["format"] for row in read_rows(f"{name}.items")}
    api.create_bank(formats)
    file = (DATA / f"{name}.csv").read_bytes()
    api.post(f"{BANK}/records?not_given=", content=file, headers={"Content-Type": "text/csv"})
    for item_format, winner, side in [("MC", "cllm", "first"), ("CR", "rasch", "second")]:
        request = {
            "models": [{"model": "cllm"}, {"model": "rasch"}],
            "items": [item for item in formats if formats[item] == item_format],
        }
        result = api.run_job("comparisons", request)["result"]
        advice = result["recommendation"]
        assert (advice["model"], advice["tied_with"]) == (winner, [])
        assert advice["text"].startswith(f"Use {winner}.")
        assert result["pairs"][0]["vuong"]["preferred"] == side
        for criterion in ("aic", "bic", "aicc", "caic"):
            assert min(result["models"], key=lambda m: m["fit"][criterion])["name"] == winner


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_comparison_counts_the_decisions_that_the_choice_would_change(api):
    exam.store(api, 100)
    request = {"models": [{"model": "rasch"}, {"model": "2pl"}], "folds": 2}
    (pair,) = api.run_job("comparisons", request)["result"]["pairs"]
    assert [each["cut"] for each in pair["decisions"]] == [
        "lower quartile",
        "median",
        "upper quartile",
    ]

    exam.publish(api)
    passed = sum(score["level"] == "pass" for score in exam.issue(api).values())
    job = api.run_job("comparisons", request)
    (found,) = job["result"]["pairs"][0]["decisions"]
    assert (found["cut"], found["pass_rate"]) == ("pass", pytest.approx(passed / 100, abs=0.03))
    assert f"{found['changed']} of the records" in job["result"]["recommendation"]["text"]
    assert "would change level" in api.get(f"/v1/comparisons/{job['id']}/report")
