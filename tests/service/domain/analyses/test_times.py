"""Items' times, running short of time, and a sitting's pace."""

import pytest

from ogive.service.domain.analyses import times
from ogive.service.kit import helpers
from tests.support.api import BANK, places
from tests.support.console import HOME, Visitor
from tests.support.databases import on_sqlite

USUAL = {"a": 10, "b": 20, "c": 30, "d": 40, "e": 50, "f": 60, "g": 70}


def sitting(record_id, seconds, unreached="", **fields):
    responses = [{"item_id": item, "correct": True, "seconds": s} for item, s in seconds.items()]
    responses += [
        {"item_id": item, "unanswered": "not_reached", "seconds": 0} for item in unreached
    ]
    return {"id": record_id, "responses": responses, **fields}


@pytest.fixture
def timed(api, monkeypatch):
    monkeypatch.setattr(helpers, "LIGHT_BYTES", 2**40)
    api.create_bank(dict.fromkeys(["gone", *USUAL, "unused"], 0))
    api.delete(f"{BANK}/items/gone")
    hasty = {"a": 1, "b": 1, "c": 1}
    records = [
        *(sitting(f"usual{n}", USUAL) for n in range(5)),
        sitting("slow", {item: 2 * USUAL[item] for item in "abcde"}, "fg"),
        sitting("rushed", {item: USUAL[item] for item in "gfed"} | hasty),
        sitting("quick start", USUAL | hasty),
        sitting("untimed", dict.fromkeys(USUAL), attributes={"site": "paper"}),
    ]
    api.post(f"{BANK}/records", {"records": records})


def pace(api, record_id):
    return tuple(api.get(f"{BANK}/records/{record_id}/pace").values())


def test_items_have_medians_and_sittings_that_ran_short_are_counted(api, timed):
    found = api.get(f"{BANK}/times")
    rows = found.pop("items")
    assert {row["item_id"]: row["median_seconds"] for row in rows} == USUAL
    assert [(row["n"], row["not_reached"]) for row in rows] == [(8, 0)] * 5 + [(7, 1)] * 2
    counts = {"records": 9, "records_timed": 8, "ran_short": 2, "unfinished": 1, "rushed": 1}
    assert found == counts | {"median_seconds": 280}
    table = api.get(f"{BANK}/times", headers={"Accept": "text/csv"})
    assert table.lstrip("\ufeff").splitlines()[:2] == [",".join(rows[0]), "a,8,10,0"]


def test_a_pace_follows_the_order_in_which_the_items_were_given(api, timed):
    assert pace(api, "usual0") == (280, 1, 0, 0, False)
    assert pace(api, "slow") == (300, 2, 2, 0, True)
    assert pace(api, "rushed") == (223, 1, 0, 3, True)
    assert pace(api, "quick start") == (223, 1, 0, 0, False)
    assert pace(api, "untimed") == (None, None, 0, 0, False)
    api.get(f"{BANK}/records/nobody/pace", status=404)


@on_sqlite
def test_a_pace_needs_enough_others_of_its_form_nearby(api, timed, monkeypatch):
    api.put(f"{BANK}/forms/B", {"items": list(USUAL)})
    api.post(f"{BANK}/records", {"records": [sitting("alone", USUAL, form_id="B")]})
    assert pace(api, "alone") == (280, None, 0, 0, False)
    monkeypatch.setattr(times, "NEIGHBOURS", 3)
    assert (pace(api, "usual0")[1], pace(api, "usual1")[1]) == (None, 1)


@on_sqlite
def test_records_are_chosen_as_elsewhere(api, timed):
    paper = api.post(f"{BANK}/times", {"where": {"site": "paper"}})
    assert (paper["records"], paper["records_timed"], paper["median_seconds"]) == (1, 0, None)
    api.post(f"{BANK}/records/slow/void", {})
    api.post(f"{BANK}/records/rushed/hold", {"reason": "proctor"})
    found = api.get(f"{BANK}/times")
    assert (found["records"], found["ran_short"], pace(api, "slow")[1]) == (7, 0, 2)
    assert "spelling" in api.post(f"{BANK}/times", {"where": {"site": "x"}}, status=422)["detail"]
    problem = api.post(f"{BANK}/times", {"record_ids": ["nobody"]}, status=422)
    assert places(problem) == [("unknown_record", "record_ids[0]")]


@on_sqlite
def test_the_console_shows_times_to_staff_alone(api, timed):
    admin = Visitor(api)
    assert f"{HOME}/times" in admin.get(f"{HOME}/items").links
    text = admin.get(f"{HOME}/times?sort=-median_seconds").text
    assert "Median sitting 4 min 40 s 8 of 9 have times Ran short of time 2 22.2%" in text
    assert "g 1 min 10 s 7 1 f 1 min 0 s" in text
    assert "Pace 2.00 times the usual" in admin.get(f"{HOME}/records/slow").text
    assert "Rushed at the end 3 items" in admin.get(f"{HOME}/records/rushed").text
    api.import_version(dict.fromkeys(USUAL, 0))
    api.run_job("scoring-runs", {})
    assert "Pace" not in Visitor(api, api.create_key("report")).get(f"{HOME}/records/slow").text
    api.put(f"{BANK}/forms/B", {"items": list(USUAL)})
    assert "There are no sittings yet." in admin.get(f"{HOME}/times?form=B").text
    admin.get(f"{HOME}/times?form=a/b", 404)


@on_sqlite
def test_an_empty_bank_has_no_times(api):
    api.create_bank(USUAL)
    found = api.get(f"{BANK}/times")
    assert (found["records"], found["median_seconds"], found["items"]) == (0, None, [])
