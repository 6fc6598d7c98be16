"""Finding candidates by name, sorting lists, and what staff download or print."""

import csv
import re

import pytest

from tests.support.api import BANK, right
from tests.support.console import HOME, Visitor, records_on
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, PASS_AT_520, simulated

# By record: the name, the number right, and when it was taken.
SITTINGS = {
    "r9": ("Émile Zola", 5, "2027-03-01T23:30:00-05:00"),
    "r10": ("Álvarez, Ana", 1, "2027-03-02T01:00:00Z"),
    "r11": ("Smith, John", 6, "2026-12-01T09:00:00Z"),
    "r12": ("=john O\u2019Neil", 3, None),
}


@pytest.fixture
def _named(api):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, "rasch", reporting=PASS_AT_520)
    for record_id, (name, count, taken_at) in SITTINGS.items():
        sitting = {"examinee_id": f"e{count}", "responses": right(count, DIFFICULTIES)}
        own = {"taken_at": taken_at, "attributes": {"Name": name, "sex": "x", "site": "Leeds"}}
        api.put(f"{BANK}/records/{record_id}", sitting | own)
    api.put(f"{BANK}/records/held?hold=true", {"responses": right(6, DIFFICULTIES)})


pytestmark = pytest.mark.usefixtures("_named")


def found(visitor, query):
    return records_on(visitor.get(f"{HOME}/candidates?{query}"))


def sheet(visitor, query=""):
    content = visitor.get(f"{HOME}/results.csv?{query}").reply.content
    assert content.startswith(b"\xef\xbb\xbf")  # by which Excel knows UTF-8
    return list(csv.DictReader(content.decode("utf-8-sig").splitlines()))


def test_names_are_found_and_sorted_alike_on_both_databases(admin, monkeypatch):
    monkeypatch.setattr("ogive.service.kit.bulk.ROWS_PER_PART", 2)
    for query, expected in {
        "q=émile": "r9",
        "q=Alvarez": "r10",
        "q=John+Smith": "r11",
        "q=JOHN": "r12 r11",
        "q=john&state=passed": "r11",
        "q=oneil": "r12",
        "q=John+Zola": "",
        "q=Leeds": "",
        "sort=name": "r12 r10 r9 r11 held",
        "sort=-name": "r11 r9 r10 r12 held",
        "sort=record": "held r9 r10 r11 r12",
        "sort=-score": "r11 r9 r12 r10 held",
        "sort=taken": "r11 r10 r9 r12 held",
        "sort=score&q=john": "r12 r11",
        "sort=attributes": "held r12 r11 r10 r9",
    }.items():
        assert found(admin, query) == expected.split(), query


def test_a_name_in_parts_is_one_name(api, admin):
    parts = {"first_name": "Zoë", "Surname": "Müller"}
    api.put(f"{BANK}/records/z", {"responses": right(1, DIFFICULTIES), "attributes": parts})
    assert "Zoë Müller" in admin.get(f"{HOME}/candidates?q=muller+zoe").text


@pytest.mark.slow
def test_every_heading_that_sorts_reverses_its_list(api, admin):
    api.post(f"{BANK}/items", {"items": [{"id": "new", "domain": "Z", "status": "pretest"}]})
    api.post("/v1/banks", {"id": "other"})
    for name, items in {"F": "abc", "G": "ab"}.items():
        api.put(f"{BANK}/forms/{name}", {"items": list(items)})
        api.post(f"{BANK}/records", content=f"record_id,a\n{name},1\n".encode())
        api.post("/v1/keys", {"name": name, "scopes": ["read"]})
        api.post(f"{BANK}/scoring-runs", {"dry_run": name == "F"})
    api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": ["b"]})
    own = "candidates", "items", "forms", "versions", "jobs", "uploads"
    for path in ("/", "/keys", *(f"{HOME}/{name}" for name in own)):
        first, *others = (link for link in admin.get(path).links if "?sort=" in link)
        rising, falling = (
            re.findall(r"<tr>\s*<td.*?</tr>", admin.get(link).html, re.S)
            for link in (first, first.replace("sort=", "sort=-"))
        )
        assert rising == falling[::-1] != falling, path
        for link in others:
            assert 'aria-sort="ascending"' in admin.get(link).html, link


@on_sqlite
def test_the_lists_of_a_job_sort(api, admin):
    lowered = {"cuts": [{"label": "pass", "scale_score": 390}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "activate": True, "reporting": lowered})
    job = api.run_job("scoring-runs", {"rescore": True, "dry_run": True})
    for sort, expected in {"after": ["r10", "r12"], "-candidate": ["r12", "r10"]}.items():
        assert records_on(admin.get(f"{HOME}/jobs/{job['id']}?sort={sort}")) == expected
    api.post(f"{BANK}/records", {"records": simulated(60, "many")})
    job = api.run_job("item-fits", {})
    by_infit = sorted(job["result"]["item_fit"]["items"], key=lambda each: each["infit"])
    table = admin.get(f"{HOME}/jobs/{job['id']}?sort=infit").html.rpartition("<tbody>")[2]
    assert re.findall(r"/items/(\w)", table) == [each["item_id"] for each in by_infit]


@on_sqlite
def test_a_report_key_finds_only_the_names_that_it_is_shown(api, admin):
    desk = Visitor(api, api.create_key("report"))
    assert (found(desk, "q=zola"), {row["Name"] for row in sheet(desk)}) == ([], {""})
    api.put(f"{BANK}/branding", {"name_attribute": "name"})
    assert found(desk, "q=zola") == ["r9"]


def test_the_sheet_has_the_issued_results_and_no_private_attribute(api, admin):
    api.call("PATCH", BANK, {"reported_attributes": ["site"]})
    rows = sheet(admin, "sort=record")
    assert [row["Record"] for row in rows] == list(SITTINGS)
    assert rows[0] == {
        "Candidate": "e5",
        "Name": "Émile Zola",
        "Result": "pass",
        "Score": f"{api.get(f'{BANK}/records/r9/score')['score']['scale_score']:g}",
        "Raw score": "5",
        "Form": "",
        "Taken": "2027-03-01",  # where it was taken, and not in UTC
        "Record": "r9",
        "Note": "",
        "site": "Leeds",
    }
    assert [(row["Name"], row["Result"]) for row in sheet(admin, "q=john&state=below")] == [
        ("'=john O\u2019Neil", "Below the cut")
    ]
    assert sheet(admin, "q=nobody") == []
    api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": ["a"], "activate": True})
    assert {row["Note"] for row in sheet(admin)} == {"Outdated: a rescore may change this."}


@on_sqlite
def test_downloads_are_named_after_their_bank(admin):
    for name in ("results", "scores", "records", "items", "marks", "conversion-table"):
        saved = admin.get(f"{HOME}/{name}.csv?version=1").reply.headers["content-disposition"]
        assert re.fullmatch(r"attachment; filename\*=UTF-8''exam-[\w-]+\.csv", saved), saved


@on_sqlite
def test_a_test_with_no_form_has_a_conversion_table(api, admin):
    table = {row["raw_score"]: row for row in api.get(f"{BANK}/conversion-table")["items"]}
    for row in sheet(admin):
        assert table[int(row["Raw score"])]["scale_score"] == float(row["Score"])
    assert "Raw score for “pass” 4 out of 6" in admin.get(f"{HOME}/conversion-table").text


@on_sqlite
def test_a_superseded_score_keeps_its_report_until_it_is_erased(api, admin):
    report = f"{BANK}/records/r9/report"
    issued = re.search(r"Score (\d+) Result pass", admin.get(report).text)[1]
    raised = {"cuts": [{"label": "pass", "scale_score": 630}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "activate": True, "reporting": raised})
    api.run_job("scoring-runs", {"rescore": True})
    (link,) = (link for link in admin.get(f"{HOME}/records/r9").links if "number=" in link)
    old = admin.get(link).text
    assert f"Superseded score {issued} Superseded result pass" in old
    assert ("520" in old, "630" in old, "and replaced on" in old) == (True, False, True)
    latest = api.get(f"{BANK}/records/r9/score")["number"]
    assert admin.get(f"{report}?number={latest}").text == admin.get(report).text
    admin.get(link.replace("/r9/", "/r10/"), 404)
    api.post(f"{BANK}/records/r9/void", {})
    assert "and withdrawn on" in admin.get(f"{report}?number={latest}").text
    api.delete(f"{BANK}/examinees/e5")
    admin.get(link, 404)
