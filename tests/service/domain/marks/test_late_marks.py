"""A sitting with pending responses waits for its marks, and the last one issues its score."""

import pytest

from tests.support.api import BANK, places, right
from tests.support.records import DIFFICULTIES, SCALE

ESSAYS = "essay", "lab"
RECORD = f"{BANK}/records/r"
PENDING = {"pending": True}
CSV = {"Accept": "text/csv"}


def version(api, shift=0.0, **options):
    curves = [{"item_id": item, "steps": [b + shift]} for item, b in DIFFICULTIES.items()]
    curves += [{"item_id": item, "steps": [shift - 1, shift, shift + 1]} for item in ESSAYS]
    request = {"model": "pcm", "population": {"mean": 0, "sd": 1}, "curves": curves}
    return api.post(f"{BANK}/versions", request | options)


@pytest.fixture(autouse=True)
def bank(api):
    api.create_bank([*DIFFICULTIES, *({"id": item, "max_score": 3} for item in ESSAYS)])
    api.put(f"{BANK}/forms/A", {"items": [*DIFFICULTIES, *ESSAYS]})
    version(api, reporting={"scale": SCALE, "cuts": [{"label": "pass", "scale_score": 520}]})


def sitting(**marks):
    late = [
        {"item_id": item, "seconds": 900} | ({"score": marks[item]} if item in marks else PENDING)
        for item in ESSAYS
    ]
    return {"form_id": "A", "responses": late + right(3, DIFFICULTIES)}


def mark(api, path=RECORD, status=200, key=None, **marks):
    responses = [{"item_id": item, "score": score} for item, score in marks.items()]
    return api.call("PATCH", path, {"responses": responses}, status=status, key=key)


def upload(api, text, query="", status=200):
    headers = {"Content-Type": "text/csv"}
    return api.call("PATCH", f"{BANK}/records{query}", content=text, headers=headers, status=status)


def issued(api):
    return {entry["record_id"]: entry["score"] for entry in api.get(f"{BANK}/scores")["items"]}


def due(api, query="", **marks):
    return api.post(f"{BANK}/score{query}", sitting(**marks))


def test_two_raters_mark_in_turn_and_no_retry_changes_anything(api):
    platform, first, second = (api.create_key("submit") for _ in range(3))
    waiting = {"id": "r", "score": None, "pending": True}
    assert api.put(RECORD, sitting(), status=201, key=platform) == waiting
    assert api.get(BANK)["outstanding"] == {"unscored": 1, "pending": 1, "held": 0, "outdated": 0}
    assert api.run_job("scoring-runs", {})["result"]["passed_over"]["pending"] == 1
    assert mark(api, key=first, essay=3) == waiting
    assert "waiting for a mark" in api.get(f"{RECORD}/score", key=platform, status=404)["detail"]
    assert issued(api) == {}

    receipt = mark(api, key=second, lab=2)
    assert receipt == {"id": "r", "score": due(api, essay=3, lab=2)}
    assert receipt["score"]["level"] == "pass"
    before = api.get(RECORD)
    assert api.put(RECORD, sitting(), status=200, key=platform) == receipt
    assert api.put(f"{RECORD}?replace=true", sitting(), status=200) == receipt
    assert mark(api, key=first, essay=3) == receipt
    assert api.get(f"{RECORD}/score", key=platform)["score"] == receipt["score"]
    assert api.get(RECORD) == before
    assert before["responses"] == sitting(essay=3, lab=2)["responses"]
    assert [entry["reason"] for entry in api.get(f"{RECORD}/scores")["items"]] == ["marked"]


def test_a_mark_is_changed_only_on_purpose(api):
    rater = api.create_key("submit")
    api.put(RECORD, sitting())
    mark(api, key=rater, essay=3, lab=2)
    assert places(mark(api, key=rater, essay=0, status=409)) == [("already_marked", "responses")]
    mark(api, f"{RECORD}?replace=true", key=rater, essay=0, status=403)
    assert mark(api, f"{RECORD}?replace=true", essay=0)["score"] == due(api, essay=0, lab=2)
    # Mending something else, from the platform's own copy, keeps the marks.
    mended = api.put(f"{RECORD}?replace=true", sitting() | {"examinee_id": "e"})
    assert mended["score"] == due(api, essay=0, lab=2)


def test_faulty_marks_store_nothing(api):
    api.put(RECORD, {"responses": sitting()["responses"][1:]})
    assert places(mark(api, lab=4, status=422)) == [("impossible_score", "responses[0].score")]
    assert places(mark(api, lab=1, essay=1, status=422)) == [("not_in_record", "responses")]
    mark(api, f"{BANK}/records/other", lab=1, status=404)
    assert api.get(RECORD)["revision"] == 1
    problem = api.post(f"{BANK}/score", sitting(essay=1), status=422)
    assert places(problem) == [("pending_mark", "responses[1].pending")]
    both = {"responses": [{"item_id": "lab", "score": 1, **PENDING}]}
    assert places(api.put(f"{BANK}/records/s", both, status=422))[0][0] == "conflicting_fields"


def test_an_adaptive_sitting_cannot_wait_for_a_mark(api):
    api.put(f"{BANK}/forms/pool", {"items": [*DIFFICULTIES, *ESSAYS], "adaptive": {"max_items": 2}})
    problem = api.put(RECORD, sitting(essay=1) | {"form_id": "pool"}, status=422)
    assert places(problem) == [("pending_mark", "responses[1].pending")]


def test_another_platforms_key_learns_nothing(api):
    api.put(RECORD, sitting(), key=api.create_key("submit"))
    mark(api, essay=3, lab=2)
    other = api.create_key("submit")
    api.get(f"{RECORD}/score", key=other, status=403)
    api.put(RECORD, sitting(), key=other, status=409)
    assert mark(api, key=other, essay=3, status=409) == mark(api, key=other, essay=1, status=409)
    assert mark(api, key=other)["score"] is None


def test_a_platform_reads_a_score_that_was_released_later(api):
    platform = api.create_key("submit")
    api.put(f"{RECORD}?hold=true", sitting(), key=platform)
    assert mark(api, essay=3, lab=2) == {"id": "r", "score": None, "held": True}
    api.get(f"{RECORD}/score", key=platform, status=404)
    api.post(f"{RECORD}/release")
    assert api.get(f"{RECORD}/score", key=platform)["score"] == due(api, essay=3, lab=2)


@pytest.mark.parametrize("arrival", ["put", "upload and run"])
def test_marks_after_a_link_and_a_correction_score_it_as_its_peers(api, arrival):
    if arrival == "put":
        api.put(RECORD, sitting())
    else:
        api.post(f"{BANK}/records", {"records": [{"id": "r", **sitting()}]})
        api.run_job("scoring-runs", {})
    version(api, 0.8, same_scale_as=1, activate=True)
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["f"], "activate": True})
    assert mark(api, essay=1, lab=1)["score"] == due(api, "?version=3", essay=1, lab=1)


def test_raters_fill_in_a_sheet_and_its_upload_can_be_undone(api):
    for name in "rst":
        api.put(f"{BANK}/records/{name}", sitting())
    mark(api, essay=1)
    sheet = api.get(f"{BANK}/pending-marks", headers=CSV).splitlines()
    assert sheet == [
        "record_id,item_id,score",
        "r,lab,",
        "s,essay,",
        "s,lab,",
        "t,essay,",
        "t,lab,",
    ]
    marks = "", "2", "3", "0", "1", ""
    filled = "\n".join(line + each for line, each in zip(sheet, marks, strict=True))
    foreseen, report = upload(api, filled, "?dry_run=true"), upload(api, filled)
    for each in (foreseen, report):
        assert [each[name] for name in ("marks", "records", "issued", "pending")] == [4, 3, 2, 1]
    assert issued(api) == {"r": due(api, essay=1, lab=2), "s": due(api, essay=3, lab=0)}
    assert api.get(f"{BANK}/pending-marks")["items"] == [{"record_id": "t", "item_ids": ["lab"]}]
    assert upload(api, filled)["marks"] == 0

    api.post(f"{BANK}/uploads/{report['upload_id']}/undo")
    assert (issued(api), api.get(f"{BANK}/pending-marks", headers=CSV).splitlines()) == ({}, sheet)


def test_a_blank_in_a_file_of_marks_is_no_mark_even_on_a_form(api):
    api.put(RECORD, sitting() | {"examinee_id": "e"})
    header = "record_id,examinee_id,form_id,essay,lab\n"
    assert places(upload(api, header + "r,f,A,2,", status=422))[0][0] == "other_examinee"
    problem = upload(api, header + "r,e,A,2,\ns,e,A,1,1", status=422)
    assert places(problem) == [("unknown_record", (3, "record_id"))]
    assert upload(api, header + "r,e,A,2,")["pending"] == 1
    assert api.get(RECORD)["responses"] == sitting(essay=2)["responses"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("record_id,a,essay\nr,1,pending", ""),
        ("record_id,a,essay\nr,1,Requires grading", ""),
        ("record_id,a,essay\nr,1,P", "?pending=P"),
        ("record_id,item_id,score,pending\nr,a,1,FALSE\nr,essay,,TRUE", ""),
        ("record_id,item_id,score,pending\nr,a,1,\nr,essay,0,1", ""),
    ],
)
def test_files_say_that_a_response_is_pending_and_so_does_the_export(api, text, query):
    def store(content, query=""):
        return api.post(
            f"{BANK}/records{query}", content=content, headers={"Content-Type": "text/csv"}
        )

    store(text, query)
    expected = [{"item_id": "a", "correct": True}, {"item_id": "essay", **PENDING}]
    assert api.get(RECORD)["responses"] == expected
    assert store(api.get(f"{BANK}/records", headers=CSV))["unchanged"] == 1


def test_a_pending_response_is_no_zero_in_statistics(api):
    papers = [sitting(essay=3, lab=1), sitting(essay=1, lab=2), sitting()]
    api.post(f"{BANK}/records", {"records": [{"id": str(n), **p} for n, p in enumerate(papers)]})
    essay = next(i for i in api.get(f"{BANK}/statistics")["items"] if i["item_id"] == "essay")
    assert (essay["n"], essay["p_value"]) == (2, pytest.approx(2 / 3, abs=1e-3))
