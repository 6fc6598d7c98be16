"""The security check as a job: what it finds, who may know of it, and its erasure."""

import json

import numpy as np
import pytest

from ogive.service.domain.jobs import running
from tests.support import copied, exam
from tests.support.api import BANK, answered, places
from tests.support.copied import DIFFICULTIES, EXPOSED, ITEMS
from tests.support.databases import on_sqlite

PAIRS = [["r0", "r1"], ["r2", "r3"], ["r2", "r4"], ["r3", "r4"]]


def pairs_of(job):
    return sorted(pair["record_ids"] for pair in job["result"]["pairs"])


def again(api, job):
    return api.get(f"/v1/security-checks/{job['id']}")


def test_it_finds_what_was_planted_and_changes_no_score(api):
    copied.store(api)
    copied.publish(api)
    issued = exam.issue(api)
    job = copied.check(api)
    result = job["result"]
    assert pairs_of(job) == PAIRS
    assert [each["record_ids"] for each in result["clusters"]] == [["r2", "r3", "r4"]]
    assert [each["label"] for each in result["groups"] if each["stands_out"]] == ["Annex"]
    (knew,) = result["leak"]["candidates"]
    assert (knew["record_id"], knew["exposed_points"], knew["number"]) == ("r79", 34, 7)
    assert (knew["score"]["reaches"], knew["rest_score"]["reaches"]) == ("pass", "below")

    rest = [r for r in copied.records()[79]["responses"] if r["item_id"] not in EXPOSED]
    assert knew["rest_score"]["theta"] == api.post(f"{BANK}/score", {"responses": rest})["theta"]
    assert knew["score"]["scale_score"] == issued["r79"]["scale_score"]
    assert exam.issue(api) == issued
    assert api.get(BANK)["outstanding"]["held"] == 0


@on_sqlite
def test_it_checks_held_records_but_not_voided_ones_or_a_persons_own_retake(api):
    sent = copied.records()
    sent[1]["examinee_id"] = sent[0]["examinee_id"]
    copied.store(api, sent)
    api.post(f"{BANK}/records/r2/hold", {"reason": "proctor"})
    api.post(f"{BANK}/records/r3/void", {})
    job = api.run_job("security-checks", {})
    assert (pairs_of(job), job["result"]["records"]) == ([["r2", "r4"]], 79)
    assert (job["result"]["groups"], job["result"]["leak"]) == ([], None)
    assert pairs_of(api.run_job("security-checks", {"without_record_ids": ["r4"]})) == []


@on_sqlite
def test_an_answer_matches_however_it_is_written(api):
    sent = copied.records()
    for response in sent[1]["responses"]:
        response["answer"] = response["answer"].lower()
    copied.store(api, sent)
    assert pairs_of(api.run_job("security-checks", {})) == PAIRS


@on_sqlite
def test_an_honest_exam_of_every_kind_of_item_names_nobody_and_admits_its_reach(api):
    first, *_ = exam.store(api, 80)
    waiting = [{"item_id": "e1", "pending": True}, {"item_id": "m2", "answer": "B"}]
    api.put(f"{BANK}/records/late", {"form_id": "B", "responses": waiting})
    result = api.run_job("security-checks", {"exposed_items": ["m2", "d1"]})["result"]
    assert (result["pairs"], result["leak"]["candidates"], result["reach"] < 0.5) == ([], [], True)
    alone = api.run_job("security-checks", {"record_ids": [first["id"]]}, ending="failed")
    assert alone["error"]["code"] == "too_little_data"


@on_sqlite
def test_unknown_attributes_items_and_versions_are_refused_at_once(api):
    copied.store(api)
    for request, place in (
        ({"by": "center"}, ("unknown_attribute", "by")),
        ({"exposed_items": ["q1", "q100"]}, ("unknown_item", "exposed_items[1]")),
    ):
        assert places(api.post(f"{BANK}/security-checks", request, status=422)) == [place]
    api.post(f"{BANK}/security-checks", {"version": 3}, status=404)
    assert api.get(f"{BANK}/security-checks")["items"] == []


@on_sqlite
@pytest.mark.parametrize("case", ["no version", "an older form", "excluded"])
def test_exposed_items_are_tested_even_where_the_version_lacks_curves(api, case):
    copied.store(api)
    if case == "an older form":
        copied.publish(api, {item: DIFFICULTIES[item] for item in ITEMS[:30]})
    elif case == "excluded":
        copied.publish(api)
        api.post(
            f"{BANK}/versions", {"from_version": 1, "exclude_items": EXPOSED, "activate": True}
        )
    leak = copied.check(api)["result"]["leak"]
    assert (leak["records_tested"], leak["records_on_fitted_curves"]) == (80, 80)
    (knew,) = leak["candidates"]
    assert (knew["record_id"], knew["exposed_max"], knew["rest_max"]) == ("r79", 34, 66)
    assert (knew["score"] is not None) == (case == "excluded")


@on_sqlite
def test_a_new_cohort_is_tested_on_all_its_items_beside_a_much_larger_old_one(api):
    sent = copied.records()
    for old in sent[:76]:
        old |= {"form_id": None, "responses": old["responses"][:90]}
    for new in sent[76:]:
        del new["responses"][:10]
    copied.store(api, sent)
    copied.publish(api, {item: DIFFICULTIES[item] for item in ITEMS[:90]})
    leak = copied.check(api)["result"]["leak"]
    assert (leak["records_tested"], leak["records_on_fitted_curves"]) == (80, 4)
    assert [(each["record_id"], each["rest_max"]) for each in leak["candidates"]] == [("r79", 60)]


@on_sqlite
@pytest.mark.slow
def test_it_takes_the_items_that_a_link_found_before_and_after_that_is_published(api):
    rng, anchors = np.random.default_rng(0), ITEMS[:30]
    is_right = rng.normal(size=(300, 1)) + rng.logistic(size=(300, 100)) > [*DIFFICULTIES.values()]
    is_right[:75, :24] = True
    sent = [
        {
            "id": f"r{at}",
            "form_id": "A",
            "responses": answered(**dict(zip(ITEMS, own, strict=True))),
        }
        for at, own in enumerate(is_right.tolist())
    ]
    api.create_bank(ITEMS)
    api.put(f"{BANK}/forms/A", {"items": ITEMS})
    copied.publish(api, {item: DIFFICULTIES[item] for item in anchors})
    api.post(f"{BANK}/records", {"records": sent})
    link = api.calibrate("rasch", link={})
    before = api.run_job("security-checks", {})["result"]["leak"]
    api.publish(link, activate=True)
    after = api.run_job("security-checks", {})["result"]["leak"]

    for leak, fitted in (before, 300), (after, 0):
        assert set(leak["exposed_items"]) == set(link["result"]["link"]["leak"]["items"])
        named = [int(each["record_id"][1:]) for each in leak["candidates"]]
        assert (len(named) >= 15, max(named) < 75) == (True, True)
        assert leak["records_on_fitted_curves"] == fitted
    assert all(x["rest_score"]["theta"] < x["score"]["theta"] for x in after["candidates"])
    assert api.run_job("security-checks", {"exposed_items": []})["result"]["leak"] is None


def test_only_an_administrator_can_know_of_a_check(api):
    copied.store(api)
    copied.publish(api)
    exam.issue(api)
    api.post(f"{BANK}/webhooks", {"url": "https://hooks.example.com/all"})
    seen = [f"{BANK}/records/r0{path}" for path in ("", "/report", "/scores")]
    seen += [f"{BANK}/examinees/person-0", f"{BANK}/scores", "/v1/audit-log", BANK]
    api.create_bank([], "x")
    key, elsewhere = api.create_key("read", "score", "report"), api.create_key("admin", banks=["x"])
    before = [api.get(path, key=key) for path in seen]
    job = copied.check(api)
    assert [api.get(path, key=key) for path in seen] == before
    assert "security_check.started" in json.dumps(api.get("/v1/audit-log"))
    with api.services.database.read() as connection:
        assert not connection.exec_driver_sql("SELECT * FROM webhook_deliveries").all()

    path = f"/v1/security-checks/{job['id']}"
    for each in (path, f"{path}/report", f"{path}/findings/1"):
        api.get(each, key=key, status=403)
        api.get(each, key=elsewhere, status=404)
    api.get(f"{BANK}/security-checks", key=key, status=403)
    api.post(f"{BANK}/security-checks", {}, key=key, status=403)
    assert [each["id"] for each in api.get(f"{BANK}/security-checks")["items"]] == [job["id"]]


@on_sqlite
def test_a_persons_export_has_their_findings_and_nothing_of_anyone_else(api):
    copied.store(api)
    job = copied.check(api)
    copier, knew, honest = (
        api.get(f"{BANK}/examinees/person-{at}")["security_findings"] for at in (2, 79, 40)
    )
    (own,) = copier
    assert (own["security_check_id"], own["record_id"]) == (job["id"], "r2")
    assert (len(own["pairs"]), own["cluster_size"], own["group"]) == (2, 3, "Annex")
    assert not any(other in json.dumps(own) for other in ('"r3"', '"r4"', "person-"))
    assert (knew[0]["leak"]["exposed_points"], honest) == (34, [])


def test_erasure_removes_a_persons_findings_and_leaves_the_rest(api):
    copied.store(api)
    job = copied.check(api)
    numbers = {tuple(each["record_ids"]): each["number"] for each in job["result"]["pairs"]}
    for at in (2, 79):
        api.delete(f"{BANK}/examinees/person-{at}")
    after = again(api, job)
    assert not any(x in json.dumps(after) for x in ('"r2"', '"r79"', '"person-2"', "person-79"))
    assert (pairs_of(after), after["result"]["clusters"]) == ([["r0", "r1"], ["r3", "r4"]], [])
    findings = f"/v1/security-checks/{job['id']}/findings"
    api.get(f"{findings}/{numbers['r2', 'r3']}", status=404)
    assert "person-4" in api.get(f"{findings}/{numbers['r3', 'r4']}")

    for at in (0, 1, 3, 4, 5, 6, 7):
        api.delete(f"{BANK}/records/r{at}")
    assert "Annex" not in json.dumps(again(api, job))


@on_sqlite
def test_someone_who_is_erased_while_a_check_runs_is_not_in_its_result(api, monkeypatch):
    copied.store(api)
    end = running.end

    def erase_and_end(*given):
        api.delete(f"{BANK}/examinees/person-0")
        end(*given)

    monkeypatch.setattr(running, "end", erase_and_end)
    job = copied.check(api)
    assert (pairs_of(job), '"r0"' in json.dumps(job)) == (PAIRS[1:], False)


@on_sqlite
def test_undoing_an_upload_removes_its_findings(api):
    upload = copied.store(api)
    job = copied.check(api)
    api.post(f"{BANK}/uploads/{upload['upload_id']}/undo")
    result = again(api, job)["result"]
    assert result["pairs"] == result["groups"] == result["sittings"] == []
