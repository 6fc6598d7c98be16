"""Each page on the way to a result says what it will do, in terms that show a mistake."""

import pytest

from tests.support import exam
from tests.support.api import BANK, right
from tests.support.console import HOME
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, SCALE

IN_FORCE = {"activate": "on", "retroactive": "on"}


def confirm(admin, path, fields):
    """Preview a form and confirm it. Returns the preview."""
    shown = admin.post(f"{HOME}/{path}", fields)
    admin.post(f"{HOME}/{path}", fields | {"confirm": shown.values("confirm")[0]})
    return shown


def level_of(api, count, items=DIFFICULTIES):
    return api.post(f"{BANK}/score", {"responses": right(count, items)})["level"]


@pytest.fixture
def two_cuts(api):
    api.create_bank(DIFFICULTIES)
    cuts = [{"label": "pass", "raw_score": 3}, {"label": "merit", "raw_score": 4.4}]
    reporting = {"scale": SCALE, "cuts": cuts, "min_items": 6}
    return api.import_version(DIFFICULTIES, "rasch", reporting=reporting)["reporting"]["cuts"]


@on_sqlite
def test_one_raw_cut_is_changed_and_the_other_stays_just_as_it_was(api, admin, two_cuts):
    page = admin.get(f"{HOME}/versions/1/cuts")
    assert ("Now 3 of 6" in page.text, "Now 5 of 6" in page.text) == (True, True)
    fields = {"label.0": "pass", "label.1": "merit", "reporting.cuts.0": "2"}
    assert "The same" in confirm(admin, "versions/1/cuts", fields | IN_FORCE).text
    changed, kept = api.get(f"{BANK}/versions/2")["reporting"]["cuts"]
    assert (changed["raw_score"], kept) == (2, two_cuts[1])
    assert [level_of(api, n) for n in (1, 2, 4, 5)] == ["below", "pass", "pass", "merit"]

    unknown = {"from_version": 2, "reporting": {"cuts": [{"label": "honours", "keep": True}]}}
    assert api.post(f"{BANK}/versions", unknown, status=422)["errors"][0]["code"] == "unknown_cut"


@on_sqlite
@pytest.mark.usefixtures("two_cuts")
@pytest.mark.parametrize("item_id", ["a", "f"])
def test_an_exclusion_says_how_many_right_are_then_needed(api, admin, item_id):
    fields = {"treatment": "exclude_items"} | IN_FORCE
    shown = confirm(admin, f"versions/1/correct?item={item_id}", fields)
    in_order = sorted(DIFFICULTIES, key=item_id.__eq__)
    needed = next(n for n in range(6) if level_of(api, n, in_order) == "pass")
    assert needed == {"a": 2, "f": 3}[item_id]
    for page in (shown, admin.get(f"{HOME}/versions/2"), admin.get(HOME)):
        assert f"{needed} of 5" in page.text


def test_only_unused_items_are_deleted_and_those_with_keys_are_not_proposed(api, admin):
    api.create_bank(["sat", "stray", "odd", {"id": "keyed", "answer_keys": ["A"]}])
    api.post(f"{BANK}/records", {"records": [{"id": "r", "responses": right(1, ["sat"])}]})
    text = admin.get(path := f"{HOME}/unused-items").text
    assert ("Items to delete stray, odd The" in text, "unused too: keyed." in text) == (True, True)
    assert "a stored record has it" in admin.post(path, {"items": "stray, sat"}, 409).text
    admin.post(path, {"items": "stray, odd"})
    assert {item["id"] for item in api.get(f"{BANK}/items")["items"]} == {"sat", "keyed"}


@on_sqlite
def test_pass_rates_near_a_cut_are_those_of_the_form_that_was_taken(api, admin):
    api.create_bank(DIFFICULTIES)
    for form_id, items in (("Long", "abcdef"), ("Short", "bcde")):
        api.put(f"{BANK}/forms/{form_id}", {"items": list(items)})
    papers = [{"id": f"r{n}", "form_id": "Short", "responses": right(n, "bcde")} for n in range(5)]
    api.post(f"{BANK}/records", {"records": papers})
    api.import_version(DIFFICULTIES, "rasch")
    fields = {"label.0": "pass", "reporting.cuts.0": "4", "form_id": "Long"}
    shown = admin.post(f"{HOME}/versions/1/cuts", fields | IN_FORCE)
    assert "3 of 4 on form Short" in shown.text
    assert "For the 5 sittings of form Short" in shown.text
    assert 'class="marked"><td class="text">3</td><td>2</td>' in shown.html


@pytest.mark.usefixtures("scored")
def test_a_confirmed_preview_says_so_and_leads_to_its_run(api, admin):
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["f"], "activate": True})
    path = admin.post(f"{HOME}/start/scoring", {"rescore": "on"}).path
    api.run_jobs()
    assert "Below the cut 3 At “pass” 4" in admin.get(path).text
    run = admin.post(f"{path}/confirm").path
    api.run_jobs()
    page = admin.get(path)
    assert ("This preview was confirmed" in page.text, run in page.links) == (True, True)
    assert ("This is a preview" in page.text, "Issue 7" in page.text) == (False, False)
    assert "7 issued scores are settled" in admin.get(f"{HOME}/versions/2").text


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_one_of_several_holds_is_released_alone(api, admin):
    for hold in ({}, {"reason": "proctor"}):
        api.post(f"{BANK}/records/r5/hold", hold)
    page, both = admin.get(f"{HOME}/records/r5"), "with no reason and for the reason “proctor”"
    assert both in page.text
    assert f"{both}, and no hold will be left" in admin.get(f"{HOME}/records/r5/release").text
    first, _ = (link for link in page.links if "change-records" in link)
    assert first == f"{HOME}/change-records?action=release&record_ids=r5"
    confirm(admin, "change-records", {"action": "release", "record_ids": "r5"})
    assert "is held for the reason “proctor”." in admin.get(page.path).text


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_a_record_says_what_became_of_the_items_that_were_not_reached(api, admin):
    unreached = [{"item_id": each, "unanswered": "not_reached"} for each in "ef"]
    api.put(f"{BANK}/records/slow", {"responses": right(4, "abcd") + unreached})
    assert "2 items were not reached. 2 count as wrong" in admin.get(f"{HOME}/records/slow").text


@pytest.mark.slow
def test_a_new_key_is_judged_and_a_corrected_item_is_no_longer_flagged(api, admin):
    exam.store(api, 200, miskeyed=["m3"])
    api.publish(api.calibrate("rasch"), reporting=exam.REPORTING)
    item = f"{HOME}/items/m3"
    assert "Possible miskey" in admin.get(item).text
    wrong = confirm(admin, "versions/1/correct?item=m3", {"keys": "B"} | IN_FORCE)
    assert "The new key of m3 looks wrong" in wrong.text
    assert "option C may be a key" in admin.get(item).text
    mended = confirm(admin, "versions/2/correct?item=m3", {"keys": "C"} | IN_FORCE)
    for page in (mended, admin.get(item), admin.get(f"{HOME}/items"), admin.get(HOME)):
        assert not any(each in page.text for each in ("miskey", "may be a key", "looks wrong"))


@pytest.mark.slow
def test_after_a_comparison_the_recommended_model_is_the_one_offered(api, admin):
    exam.store(api, 200)
    request = {"models": [{"model": "rasch"}, {"model": "2pl"}], "folds": 2}
    result = api.run_job("comparisons", request)["result"]
    best, last = (each["calibration_id"] for each in result["models"])
    assert result["recommendation"]["calibration_id"] == best  # the data are simulated by Rasch
    (offered,) = (link for link in admin.get(HOME).links if link.endswith("/publish"))
    assert offered == f"{HOME}/jobs/{best}/publish"
    text = admin.get(offered).text
    assert ("from the Rasch calibration" in text, "recommends" in text) == (True, False)
    assert "recommends Rasch" in admin.get(f"{HOME}/jobs/{last}/publish").text
