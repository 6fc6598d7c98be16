"""Whatever changes a score is previewed first, and the confirmation does what was previewed."""

import tempfile

import pytest

from tests.support import exam
from tests.support.api import BANK, right
from tests.support.console import HOME
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, simulated

UPLOAD = f"{HOME}/upload/records"
MESSY = b"examinee_id,site,a,b,c\n7001,North,1,0,9\n7002,South,1,,1\n7003,North,0,1,1\n"


def levels(api):
    return {e["record_id"]: e["score"]["level"] for e in api.get(f"{BANK}/scores")["items"]}


def previewed(api, admin, **fields):
    path = admin.post(f"{HOME}/start/scoring", fields).path
    api.run_jobs()
    return admin.get(path)


@on_sqlite
def test_a_file_is_asked_about_and_stored_only_as_it_was_previewed(
    api, admin, monkeypatch, tmp_path
):
    (spools := tmp_path / "spools").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spools))
    api.create_bank(["a", "b", "c"])
    asked = admin.post(UPLOAD, status=422, file=MESSY)
    assert asked.values(r"answer\.\d") == [
        *("ignore=site", "attributes=site"),
        *("omitted=9", "not_given=9", "not_reached=9"),
        *("omitted=", "not_given="),
    ]
    assert "?omitted" not in asked.text
    answers = {"answer.1": "attributes=site", "answer.2": "not_given=9", "answer.3": "omitted="}
    preview = admin.post(UPLOAD, answers, file=MESSY)
    assert "New records 3 Responses 8" in preview.text
    assert "b skipped" in preview.text.replace("\xa0", " ")

    confirmed = answers | preview.confirmation
    for data, content in (
        (confirmed, MESSY + b"7004,East,1,1,1\n"),
        (confirmed | {"hold": "on"}, MESSY),
    ):
        assert "Something has changed" in admin.post(UPLOAD, data, file=content).text
    assert (api.get(BANK)["record_count"], list(spools.iterdir())) == (0, [])
    assert "Records stored: 3." in admin.post(UPLOAD, confirmed, file=MESSY).text
    stored = api.get(f"{BANK}/records/7001")
    assert (stored["attributes"], len(stored["responses"])) == ({"site": "North"}, 2)


@on_sqlite
def test_an_answer_cannot_turn_a_preview_into_an_upload(api, admin):
    api.create_bank(["a"])
    page = admin.post(UPLOAD, {"answer.1": "dry_run=false"}, file=b"examinee_id,a\n7001,1\n")
    assert ("This is a preview" in page.text, api.get(BANK)["record_count"]) == (True, 0)


@on_sqlite
def test_many_unknown_items_are_one_question(api, admin):
    api.create_bank(["a"])
    content = b"examinee_id,a,%b\n7001,1%b\n" % (
        b",".join(b"n%d" % n for n in range(30)),
        b",0" * 30,
    )
    page = admin.post(UPLOAD, status=422, file=content)
    assert page.values(r"answer\.\d+") == ["add_items=true"]
    assert "30 columns are not items" in page.text


@on_sqlite
def test_cells_with_one_cure_are_one_question(api, admin):
    api.create_bank([{"id": "a", "answer_keys": ["1"]}])
    page = admin.post(UPLOAD, status=422, file=b"examinee_id,a\n7001,1\n7002,2\n7003,3\n")
    assert page.values(r"answer\.\d+") == ["cells=answers", "cells=scores"]


@on_sqlite
@pytest.mark.parametrize("settings", [{"max_upload_bytes": 2000}])
def test_an_upload_has_the_limit_of_the_api(api, admin):
    api.create_bank(["a"])
    assert "at most 2,000 bytes" in admin.post(UPLOAD, status=413, file=b"x" * 3000).text


@on_sqlite
def test_items_and_parameters_are_uploaded_as_records_are(api, admin):
    api.create_bank([])
    for kind, content, fields in (
        ("items", b"item_id,key\na,B\nb,C\n", {}),
        ("parameters", b"item,b\na,0\nb,1\n", {"answer.1": "model=rasch&mean=0&sd=1"}),
    ):
        preview = admin.post(f"{HOME}/upload/{kind}", fields, file=content)
        page = admin.post(f"{HOME}/upload/{kind}", fields | preview.confirmation, file=content)
    assert "Version 1 Draft" in page.text
    assert api.get(f"{BANK}/versions/1")["items"][1]["answer_keys"] == ["C"]
    admin.post(f"{HOME}/versions/1/activate", admin.get(f"{HOME}/versions/1/activate").confirmation)
    assert api.get(BANK)["active_version"] == 1


@on_sqlite
def test_a_cut_is_published_as_its_impact_was_shown(api, admin):
    api.create_bank(DIFFICULTIES)
    api.post(f"{BANK}/records", {"records": (records := simulated(100))})
    raw_scores = [sum(each["correct"] for each in record["responses"]) for record in records]
    path = f"{HOME}/jobs/{api.calibrate('rasch')['id']}/publish"
    assert admin.get(path).values("reporting.min_items") == ["6"]
    fields = {"label.0": "pass", "reporting.cuts.0": "4", "reporting.min_items": "6"}
    fields |= {"reporting.scale.slope": "50", "reporting.scale.pin": "700", "activate": "on"}

    refused = admin.post(path, fields | {"reporting.cuts.0": "7"}, status=422)
    assert 'href="#field-reporting.cuts.0"' in refused.html
    assert refused.values("reporting.scale.pin") == ["700"]
    shown = admin.post(path, fields)
    for cut in (3, 4, 5):
        passed = sum(score >= cut for score in raw_scores)
        assert f" {cut} {passed} {passed}.0%" in shown.text
    moved = admin.post(path, fields | shown.confirmation | {"reporting.cuts.0": "5"})
    assert ("Something has changed" in moved.text, api.get(BANK)["active_version"]) == (True, None)

    for status in (200, 409):  # a second click makes no second version
        admin.post(path, fields | shown.confirmation, status)
    (version,) = api.get(f"{BANK}/versions")["items"]
    (cut,) = version["reporting"]["cuts"]
    assert (version["active"], cut["raw_score"], cut["scale_score"]) == (True, 4, 700)


@pytest.mark.usefixtures("scored")
def test_a_correction_and_its_rescore_name_who_is_affected_first(api, admin):
    before, path = levels(api), f"{HOME}/versions/1/correct"
    fields = {"credit_items": "f", "activate": "on", "retroactive": "on"}
    shown = admin.post(path, fields)
    assert (
        "1 would go from “Below the cut” to “pass”. Record Candidate Issued Would be r3"
        in shown.text
    )
    admin.post(path, fields | shown.confirmation)
    preview = previewed(api, admin, rescore="on", note="f had no right answer")
    assert ("This is a preview" in preview.text, f"{HOME}/records/r3" in preview.links) == (
        True,
        True,
    )
    assert ",r3,e3," in admin.get(f"{preview.path}/level-changes.csv").html.replace('"', "")
    assert levels(api) == before

    api.post(f"{BANK}/records", {"records": simulated(1, "late")})
    api.put(f"{BANK}/records/live", {"responses": right(0, DIFFICULTIES)})
    run, again = (admin.post(f"{preview.path}/confirm").path for _ in range(2))
    api.run_jobs()
    assert run == again
    assert levels(api) == before | {"r3": "pass", "live": "below"}
    text = admin.get(run).text
    assert ("Scores issued 7" in text, "This is a preview" in text) == (True, False)
    admin.post(f"{run}/confirm", status=409)


@pytest.mark.usefixtures("scored")
@pytest.mark.parametrize("meanwhile", ["reinstated", "another run", "went back"])
def test_a_preview_that_is_out_of_date_is_not_confirmed(api, admin, meanwhile):
    api.post(f"{BANK}/records/r3/void", {})
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["f"], "activate": True})
    preview = previewed(api, admin, rescore="on")
    if meanwhile == "reinstated":
        api.post(f"{BANK}/records/r3/reinstate", {})
    elif meanwhile == "went back":
        api.put(f"{BANK}/active-version", {"version": 1})
    else:
        api.post(f"{BANK}/scoring-runs", {})
    refused = admin.post(f"{preview.path}/confirm", status=409)
    assert "Issue 6 scores" not in refused.text
    fresh = admin.post(f"{preview.path}/preview-again").path
    api.run_jobs()
    assert "Rescore" in admin.post(f"{fresh}/confirm").text
    api.run_jobs()
    by = {entry["score"]["version"] for entry in api.get(f"{BANK}/scores")["items"]}
    assert by == {api.get(BANK)["active_version"]}


@on_sqlite
@pytest.mark.usefixtures("scored")
@pytest.mark.parametrize(("query", "level"), [("?passes=keep", "pass"), ("", "below")])
def test_wherever_a_pass_would_be_lost_the_console_asks(api, admin, query, level):
    api.put(f"{BANK}/records/many", {"responses": right(4, DIFFICULTIES)})
    api.put(f"{BANK}/records/one", {"responses": right(4, DIFFICULTIES)})
    for name in ("one", "many"):
        api.post(f"{BANK}/records/{name}/void")
    raised = {"cuts": [{"label": "pass", "scale_score": 560}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "reporting": raised, "activate": True})
    for path, fields in (
        ("records/one/reinstate", {}),
        ("change-records", {"action": "reinstate"}),
    ):
        shown = admin.post(f"{HOME}/{path}", fields)
        assert ("and keep 1 pass" in shown.text, "and take away 1 pass" in shown.text) == (
            True,
        ) * 2
        admin.post(f"{HOME}/{path}{query}", fields | {"confirm": shown.values("confirm")[0]})
    preview = previewed(api, admin, rescore="on")
    assert "and keep 1 pass" in preview.text
    admin.post(f"{preview.path}/confirm{query}")
    api.run_jobs()
    assert [levels(api)[name] for name in ("one", "many", "r4")] == [level] * 3


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_a_wrong_upload_is_held_and_then_undone(api, admin):
    before = levels(api)
    wrong = api.post(f"{BANK}/records?replace=true", {"records": simulated(9)})["upload_id"]
    api.run_job("scoring-runs", {})
    fields = {"action": "hold", "reason": "wrong file", "upload_id": wrong}
    shown = admin.post(path := f"{HOME}/change-records", fields)
    assert ("Scores withdrawn 9" in shown.text, len(levels(api))) == (True, 9)
    admin.post(path, fields | shown.confirmation)
    assert "held for the reason “wrong file”" in admin.get(f"{HOME}/records/r8").text
    fields = {"action": "release", "hold_reason": "wrong file"}
    admin.post(path, fields | admin.post(path, fields).confirmation)

    (undo,) = (
        link for link in admin.get(f"{HOME}/uploads").links if link.endswith(f"{wrong}/undo")
    )
    shown = admin.get(undo)
    assert (
        "deletes 2 records that the upload made, with 2 issued scores. It restores 7" in shown.text
    )
    assert "Undone" in admin.post(undo, shown.confirmation).text
    assert levels(api) == before


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_last_years_edition_is_corrected_from_this_years_correction(api, admin):
    api.import_version(DIFFICULTIES, same_scale_as=1, activate=True)
    path, fields = f"{HOME}/versions/2/correct", {"credit_items": "f", "retroactive": "on"}
    shown = admin.post(path, fields | {"activate": "on"})
    assert "does not reach its sittings" in shown.text
    made = admin.post(path, fields | {"activate": "on"} | shown.confirmation)
    path = f"{HOME}/versions/1/correct?credit_items=f"
    assert path in made.links
    assert admin.get(path).values("credit_items") == ["f"]
    draft = admin.post(path, fields | admin.post(path, fields).confirmation)
    path = f"{HOME}/versions/4/put-in-force"
    assert path in draft.links
    assert "7 scores are outdated" in admin.post(path, admin.get(path).confirmation).text
    assert api.get(BANK)["active_version"] == 3
    assert "does not reach" not in admin.get(made.path).text
    assert f"{HOME}/versions/1/put-in-force" in admin.get(f"{HOME}/versions/4").links  # to undo it


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_a_record_is_released_voided_reinstated_and_erased(api, admin):
    sitting = {"examinee_id": "7001", "responses": right(6, DIFFICULTIES)}
    api.put(f"{BANK}/records/h?hold=true", sitting)
    for step, foretold, level in (
        ("release", "Result: pass", "pass"),
        ("void", "Its score is withdrawn", None),
        ("reinstate", "Result: pass", "pass"),
    ):
        shown = admin.get(path := f"{HOME}/records/h/{step}")
        assert foretold in shown.text
        assert step in admin.post(path, {"note": f"to {step}"} | shown.confirmation).text
        assert levels(api).get("h") == level

    for path, typed, record in (("examinees/7001", "7001", "h"), ("records/r1", "r1", "r1")):
        shown = admin.get(path := f"{HOME}/{path}/erase")
        admin.post(path, shown.confirmation | {"typed": "yes"}, status=422)
        api.get(f"{BANK}/records/{record}")
        admin.post(path, shown.confirmation | {"typed": typed})
        api.get(f"{BANK}/records/{record}", status=404)


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_a_release_is_not_confirmed_under_another_version(api, admin):
    api.put(f"{BANK}/records/h?hold=true", {"responses": right(3, DIFFICULTIES)})
    shown = admin.get(path := f"{HOME}/records/h/release")
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["f"], "activate": True})
    again = admin.post(path, shown.confirmation)
    assert ("Result: Below the cut" in shown.text, "Result: pass" in again.text) == (True, True)
    assert "h" not in levels(api)


@on_sqlite
def test_a_form_keeps_ids_that_hold_commas_and_is_never_overwritten(api, admin):
    api.create_bank(["a, b", 'c"', "d"])
    assert "&#34;a, b&#34;, &#34;c&#34;&#34;&#34;, d<" in admin.get(f"{HOME}/new-form").html
    fields = {"id": "A", "items": '"a, b"\n"c"""\td', "adaptive.max_items": "2"}
    admin.post(f"{HOME}/new-form", fields)
    assert api.get(f"{BANK}/forms/A")["items"] == ["a, b", 'c"', "d"]
    assert "with this id already" in admin.post(f"{HOME}/new-form", fields, status=422).text
    assert "has no item 'e'" in admin.post(f"{HOME}/forms/A/edit", {"items": "e"}, status=422).text
    admin.post(f"{HOME}/forms/A/delete")
    assert api.get(f"{BANK}/forms")["items"] == []
    admin.post(f"{HOME}/delete", {"typed": "exam"})
    api.get(BANK, status=404)


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_a_job_says_what_was_asked_and_can_be_cancelled(api, admin):
    fields = {"model": "2pl", "where": "Name = Sitter 1, Sitter 2", "taken_from": "2027-01-31"}
    page = admin.post(f"{HOME}/start/calibration", fields)
    assert (
        "Model 2PL Only these attributes Name: Sitter 1, Sitter 2 Taken on or after 2027-01-31"
        in page.text
    )
    assert "The job was cancelled" in admin.post(f"{page.path}/cancel").text
    refused = admin.post(f"{HOME}/start/calibration", fields | {"where": "North"}, status=422)
    assert "Only these attributes : Write each line as name = value" in refused.text
    failed = api.calibrate("2pl", ending="failed")
    assert failed["error"]["message"] in admin.get(f"{HOME}/jobs/{failed['id']}").text
    assert "Calibration failed." in admin.get(HOME).text


@on_sqlite
def test_a_miskey_goes_from_its_flag_to_a_correction(api, admin):
    exam.store(api, 200, miskeyed=["m3"])
    path = f"{HOME}/jobs/{api.calibrate('rasch')['id']}/publish"
    assert "no cut, so nobody would pass" in (uncut := admin.post(path, {"label.0": "pass"})).text
    assert "Raw score Would pass Pass rate" in uncut.text
    fields = {"metric": "theta", "label.0": "pass", "reporting.cuts.0": "0.29", "activate": "on"}
    shown = admin.post(path, fields)
    admin.post(path, fields | shown.confirmation)
    passed = sum(score["level"] == "pass" for score in exam.issue(api).values())
    assert f" 0.29 {passed} {passed / 200:.1%}" in shown.text
    assert f"{passed} of 200 with a result" in (overview := admin.get(HOME).text)
    assert "possible miskey (1)" in overview
    assert "option C may be a key" in admin.get(f"{HOME}/items/m3").text
    assert "Steps" in admin.get(f"{HOME}/items/e1").text

    refused = admin.post(f"{HOME}/items/m3/edit", {"status": "scored", "answer_keys": "C"}, 409)
    assert "Make a correction instead." in refused.text
    path, fields = f"{HOME}/versions/1/correct", {"answer_keys": "m3 = C", "activate": "on"}
    assert "miskey" not in admin.post(path, fields | admin.post(path, fields).confirmation).text
    assert api.get(f"{BANK}/items/m3")["answer_keys"] == ["C"]
