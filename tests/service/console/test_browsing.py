"""A bank's state, and the lists that search and page."""

import re

import pytest
from alembic import command

from ogive.service.kit import migrate
from tests.support.api import BANK, right
from tests.support.console import HOME, Visitor, records_on
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, simulated

pytestmark = pytest.mark.usefixtures("scored")


@pytest.fixture
def _odd_records(api, scored):
    """One is voided, one held, one waiting, one replaced since its score, and one incomplete."""
    api.post(f"{BANK}/records/r6/void", {})
    api.put(f"{BANK}/records/held?hold=true", {"responses": right(6, DIFFICULTIES)})
    api.put(f"{BANK}/records/short", {"responses": right(2, "ab")})
    rows = b"record_id,examinee_id,a,b,c,d,e,f\nwaits,e9,1,1,1,1,1,1\nr0,e8,1,0,0,0,0,0\n"
    api.post(f"{BANK}/records?replace=true", content=rows)


@pytest.mark.usefixtures("_odd_records")
def test_the_overview_agrees_with_the_summary_and_says_what_is_undone(api, admin):
    (summary,) = api.get(f"{BANK}/scores/summary")["items"]
    assert (summary["n"], summary["levels"]) == (7, {"below": 4, "pass": 2})
    text = admin.get(HOME).text
    for said in (
        "Active version 1",
        "Cut for “pass” 520",
        "Scored 7 of 10 records",
        "Passed 33.3% 2 of 6 with a result",
        f"Mean score {summary['mean']:.1f}",
        "1 record is waiting for a score.",
        "1 score is outdated",
        "1 record is held",
        "1 score has no result",
    ):
        assert said in text


@pytest.mark.usefixtures("_odd_records")
def test_scores_from_before_the_upgrade_are_counted(api):
    before = api.get(f"{BANK}/scores/summary")
    with api.services.database.write() as connection:
        for statement in (
            *(f"DROP TABLE {name}" for name in ("console_sessions", "brandings", "report_signers")),
            *(f"ALTER TABLE scores DROP COLUMN {c}" for c in ("version", "level", "reported")),
            "UPDATE alembic_version SET version_num = '0005'",
        ):
            connection.exec_driver_sql(statement)
        command.upgrade(migrate.alembic_config(connection), "0006")
    assert api.get(f"{BANK}/scores/summary") == before
    assert before["items"][0]["n"] == 7


def test_the_overview_asks_for_a_rescore_until_there_has_been_one(api, admin):
    raised = {"cuts": [{"label": "pass", "scale_score": 600}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "activate": True, "reporting": raised})
    assert "7 scores are outdated" in admin.get(HOME).text
    api.run_job("scoring-runs", {"rescore": True, "record_ids": ["r1"], "dry_run": True})
    assert "7 scores are" in admin.get(HOME).text
    api.run_job("scoring-runs", {"rescore": True, "record_ids": ["r1"]})
    assert "6 scores are" in admin.get(HOME).text
    kept = api.run_job("scoring-runs", {"rescore": True, "keep_passes": True})["result"]["kept"]
    assert kept == len(records_on(admin.get(f"{HOME}/candidates?state=kept"))) > 0
    for said in ("Every candidate's result is up to date", f"Kept passes {kept}"):
        assert said in admin.get(HOME).text


@on_sqlite
def test_scores_on_two_scales_are_not_plotted_together(api, admin):
    api.import_version(DIFFICULTIES, activate=True, new_scale=True)
    api.put(f"{BANK}/records/new", {"responses": right(3, DIFFICULTIES)})
    assert "leaves out 7 scores not on the scale of version 2" in admin.get(HOME).text


@pytest.mark.usefixtures("_odd_records")
def test_candidates_are_found_by_id_name_and_state(api, admin):
    api.put(f"{BANK}/branding", {"name_attribute": "name"})
    for query, found in {
        "q=e3": ["r3"],
        "q=r3": ["r3"],
        "q=HOR": ["short"],
        "q=sitter+5": ["r5"],
        "q=%25": [],
        "state=passed": ["r5", "r4"],
        "state=below&q=r": ["r3", "r2", "r1", "r0"],
        "state=no_result": ["short"],
        "state=waiting": ["waits"],
        "state=outdated": ["r0"],
        "state=held": ["held"],
        "state=voided": ["r6"],
    }.items():
        assert records_on(admin.get(f"{HOME}/candidates?{query}")) == found, query


@pytest.mark.usefixtures("_odd_records")
def test_a_report_key_sees_no_more_than_the_ledger_holds(api, admin):
    desk = Visitor(api, api.create_key("report"))
    everyone = desk.get(f"{HOME}/candidates")
    assert {"held", "waits"}.isdisjoint(records_on(everyone))
    assert not re.search(r"\be8\b", everyone.text)  # a key's id may have those letters
    assert records_on(desk.get(f"{HOME}/candidates?q=e8")) == []
    assert records_on(desk.get(f"{HOME}/examinees/e0")) == ["r0"]
    desk.get(f"{HOME}/records/waits", 404)
    assert "Responses" in admin.get(f"{HOME}/records/r5").text
    assert "Responses" not in desk.get(f"{HOME}/records/r5").text
    assert "needs attention" not in desk.get(HOME).text


def test_every_list_pages_and_searches(api, admin):
    api.post(f"{BANK}/records", {"records": simulated(60, "many")})
    api.post(
        f"{BANK}/items", {"items": [{"id": f"new{n}", "domain": "Ünïcode"} for n in range(60)]}
    )
    for number in range(51):
        api.put(f"{BANK}/forms/F{number:02}", {"items": ["a", f"new{number}"]})
    api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": ["b"]})
    api.post(f"{BANK}/calibrations", {"model": "cllm"})
    for name, total in {"candidates": 67, "items": 66, "forms": 51, "audit-log": 57}.items():
        first = admin.get(f"{HOME}/{name}")
        second = admin.get(next(link for link in first.links if "page=2" in link))
        assert f"51 to {total} of {total}" in second.text, name
    assert "nothing on this page" in admin.get(f"{HOME}/items?page=999999999").text
    for query, there, absent in (
        ("items?q=üNÏ", "new7", "Scored – "),
        ("forms?q=new17", "F17", "F18"),
        ("versions?q=correction", "Version 2", "Imported"),
        ("versions?q=1", "Imported", "Version 2"),
        ("jobs?q=CLLM", "Calibration CLLM", "Nothing matches"),
        ("jobs?kind=dif_run", "Nothing matches", "CLLM"),
        ("audit-log?q=version+activated", "Version activated", "Form saved"),
    ):
        text = admin.get(f"{HOME}/{query}").text
        assert (there in text, absent in text) == (True, False), query


def test_an_item_has_its_history(api, admin):
    api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": ["a"], "activate": True})
    page = admin.post(f"{HOME}/items/a/edit", {"status": "scored", "domain": "Networks"})
    assert "2 active Excluded – −1.00 1 Scored – −1.00" in page.text
    assert "Latest edits domain: Networks" in page.text
    assert api.get(f"{BANK}/items/a")["domain"] == "Networks"
    assert "Responses now 7 Share of the points 85.7%" in admin.get(f"{HOME}/items/a/counts").text


@on_sqlite
def test_a_replaced_record_has_no_report_until_it_is_scored_again(api):
    assert "<strong>pass<" in api.get(f"{BANK}/records/r6/report")
    api.post(f"{BANK}/records?replace=true", content=b"record_id,a,b,c,d,e,f\nr6,0,0,0,0,0,0\n")
    assert "scoring run" in api.get(f"{BANK}/records/r6/report", status=409)["detail"]
    api.run_job("scoring-runs", {})
    assert "<strong>Below pass<" in api.get(f"{BANK}/records/r6/report")
