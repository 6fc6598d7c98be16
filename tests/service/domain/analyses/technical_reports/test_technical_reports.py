"""The technical report, against the other routes and the records themselves."""

import numpy as np
import pytest

from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.pool import PoolContent
from ogive.engine.simulation import standard_bank
from ogive.service.cli.simulated import as_records
from ogive.service.console import technical_report
from ogive.service.domain.analyses.technical_reports.schemas import TechnicalReport
from tests.support import exam
from tests.support.api import BANK, places, right
from tests.support.databases import on_sqlite
from tests.support.pools import adaptive_form, as_bank, ids_of

CSV = {"Accept": "text/csv"}

HOSTILE = "<img src=x>"


def page_of(job):
    """Without the helper process that the route would start."""
    job = TechnicalReport.model_validate(job)
    return technical_report.page(job, job.result)


@on_sqlite
def test_a_report_on_two_forms_with_a_correction(api):
    sent = exam.store(api, 400, miskeyed=["m3"], site=HOSTILE)
    exam.publish(api)
    before = exam.issue(api)
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["m9"], "activate": True})
    api.post(f"{BANK}/records/r399/void", {})
    job = api.run_job("technical-reports", {"title": HOSTILE})
    report = job["result"]
    api.run_job("scoring-runs", {"rescore": True})
    after = {record: score for record, score in exam.issue(api).items() if score}

    moved = sum(score["level"] != before[record]["level"] for record, score in after.items())
    counts = [
        report["sample"][n] for n in ("records", "examinees", "voided", "issued_another_level")
    ]
    assert counts == [399, 360, 1, moved]
    assert report["scores"] == api.get(f"{BANK}/scores/summary")["items"][0]
    assert [each["by"] for each in report["breakdowns"]] == ["form", "attempt", "site"]
    assert report["breakdowns"][2]["groups"] == api.get(f"{BANK}/scores/summary?by=site")["items"]

    for form in report["forms"]:
        path = f"{BANK}/forms/{form['form_id']}"
        assert form["conversion"] == api.get(f"{path}/conversion-table")
        assert form["cuts"][0]["raw_score"] == api.get(path)["cuts"][0]["raw_score"]
    marks = [[r.get("answer") in ("a", "A") for r in each["responses"][1:10]] for each in sent[::2]]
    covariance = np.cov(np.transpose(marks))
    alpha = 9 / 8 * (1 - np.trace(covariance) / covariance.sum())
    first, second = report["forms"]
    assert (first["alpha"], first["raw_mean"]) == pytest.approx((alpha, np.sum(marks) / 200 + 1))
    assert first["cuts"][0]["se"] == pytest.approx((9 / 4) ** -0.5)
    assert second["max_score"] == 11
    (cut,) = report["precision"]["cuts"]
    by_form = [form["cuts"][0]["accuracy"] for form in (first, second)]
    assert cut["accuracy"] == pytest.approx(np.mean(by_form), abs=0.001)
    assert cut["sample_accuracy"] == pytest.approx(cut["accuracy"], abs=0.04)
    assert [(d["domain"], d["records"]) for d in report["domains"]] == [
        ("Practice", 199),
        ("Theory", 399),
    ]

    statuses = {item["item_id"]: item["status"] for item in report["items"]}
    assert (statuses["s1"], statuses["m9"], len(statuses)) == ("pretest", "credited", 13)
    assert [report["warnings"][0][name] for name in ("item_id", "better_key")] == ["m3", "C"]
    worst = report["dif"][0]["result"]["items"][0]
    assert (worst["item_id"], worst["group"], worst["severity"]) == ("m5", HOSTILE, "C")
    assert report["luck"]["sd_in_raw_scores"] > report["luck"]["sd_left"]
    assert [len(step["changes"]) for step in report["history"]] == [0, 1]

    page = page_of(job)
    assert "m9: status changed from scored to credited." in page
    assert "C may be a key" in page
    assert "&lt;img src=x&gt;" in page
    assert HOSTILE not in page


def test_a_report_with_no_common_form_and_no_scale_names_nobody(api):
    rng, ids = np.random.default_rng(0), [f"q{number}" for number in range(12)]
    api.create_bank(ids)
    records = [
        {
            "id": f"r{number}",
            "attributes": {"name": f"Name {number}"},
            "responses": right(number % 7, rng.permutation(ids)[:6].tolist()),
        }
        for number in range(70)
    ]
    api.post(f"{BANK}/records", {"records": records})
    reporting = {"cuts": [{"label": "pass", "theta": 0}], "min_items": 6}
    api.import_version(dict.fromkeys(ids, 0), "rasch", reporting=reporting)
    api.post(f"{BANK}/technical-reports", {"by": ["nome"]}, status=422)

    job = api.run_job("technical-reports", {"by": ["name"], "without_zero_scores": True})
    report, page = job["result"], page_of(job)
    assert (report["sample"]["records"], report["sample"]["left_out"]) == (60, 10)
    assert (report["forms"], report["precision"]["alpha"], report["luck"]) == ([], None, None)
    (cut,) = report["precision"]["cuts"]
    assert cut["accuracy"] == pytest.approx(cut["sample_accuracy"], abs=0.01)
    assert "Not tested. DIF needs two groups" in page
    assert "Name " not in str(report) + page


@on_sqlite
def test_a_report_on_an_adaptive_form(api):
    pool, rng = standard_bank("2pl", 80, 1), np.random.default_rng(0)
    items, version = as_bank(pool, PoolContent())
    api.create_bank(items)
    rules = {"min_items": 4, "max_items": 20, "stop": {"confidence": 0.95}, "max_exposure": 1}
    api.put(f"{BANK}/forms/cat", {"items": ids_of(pool), "adaptive": rules})
    reporting = {"cuts": [{"label": "pass", "theta": 0.8}]}
    api.post(f"{BANK}/versions", version | {"reporting": reporting})
    form = adaptive_form(pool, Rules(4, 20, confidence=0.95), cuts=[0.8])
    sittings = administer(form, rng.normal(size=400), rng)
    assert np.unique(sittings.given, axis=0, return_counts=True)[1].max() > 20  # on one path
    records = as_records(sittings.responses(pool))
    for at, record in enumerate(records):
        record["attributes"] = {"site": "Leeds" if at else "Only hers"}
    api.post(f"{BANK}/records?form_id=cat", {"records": records})

    job = api.run_job("technical-reports", {"by": ["site"]})
    report, (cut,) = job["result"], job["result"]["precision"]["cuts"]
    assert (report["forms"], report["precision"]["alpha"]) == ([], None)
    assert [group["n"] for group in report["breakdowns"][0]["groups"]] == [399]
    simulated = api.run_job("simulations", {"form_id": "cat", "examinees": 20_000})["result"]
    assert cut["accuracy"] == pytest.approx(simulated["cuts"][0]["accuracy"], abs=0.012)
    assert 2 * cut["accuracy"] - 1 < cut["consistency"] < cut["accuracy"]
    assert f"{cut['se']:.2f}" in page_of(job)
    problem = api.post(f"{BANK}/impact-table", {"metric": "raw_score"}, status=422)
    assert places(problem) == [("adaptive_form", "metric")]


@on_sqlite
def test_a_report_in_which_nobody_has_a_level_or_everything_is_credited(api):
    ids = [f"q{number}" for number in range(6)]
    api.create_bank([*ids, "unused"])
    sent = [{"id": f"r{at}", "responses": right(at % 7, ids)} for at in range(30)]
    api.post(f"{BANK}/records", {"records": sent})
    reporting = {"cuts": [{"label": "pass", "theta": 0}], "min_items": 7}
    api.import_version(dict.fromkeys([*ids, "unused"], 0), "rasch", reporting=reporting)
    incomplete = api.run_job("technical-reports", {})
    assert incomplete["result"]["precision"]["cuts"][0]["sample_accuracy"] is None
    assert "for these examinees and" in page_of(incomplete)
    del incomplete["result"]["rates_own_examinees"]  # as release 0.2.0 stored it
    assert "for the version&#39;s population and" in page_of(incomplete)

    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ids})
    credited = api.run_job("technical-reports", {"version": 2})["result"]["precision"]
    assert (credited["marginal_reliability"], credited["cuts"][0]["consistency"]) == (None, 1)


@on_sqlite
def test_each_record_is_reported_with_its_due_score_unless_it_is_held_for_a_reason(api):
    exam.store(api, 200)
    exam.publish(api)
    exam.issue(api)
    harder = {"cuts": [{"label": "pass", "scale_score": 580}]}
    change = {"from_version": 1, "reporting": harder, "retroactive": False, "activate": True}
    api.post(f"{BANK}/versions", change)
    api.run_job("scoring-runs", {"rescore": True, "version": 2, "form_id": "B"})
    api.post(
        f"{BANK}/record-changes", {"action": "hold", "reason": "x", "where": {"site": "South"}}
    )
    for form_id, versions in (("A", [1]), (None, [1, 2])):
        report = api.run_job("technical-reports", {"form_id": form_id})["result"]
        (issued,) = api.get(f"{BANK}/scores/summary" + "?form_id=A" * bool(form_id))["items"]
        assert report["scores"]["levels"] == issued["levels"]
        sample = report["sample"]
        assert (sample["versions"], sample["issued_another_level"]) == (versions, 0)
    assert (sample["records"], sample["held"]) == (133, 67)
    raw_cuts = [form["cuts"][0]["raw_score"] for form in report["forms"]]
    assert raw_cuts == [
        api.get(f"{BANK}/forms/{form}")["cuts"][0]["raw_score"] for form in ("A?version=1", "B")
    ]
