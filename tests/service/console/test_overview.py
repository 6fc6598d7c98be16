"""The overview: whether every result is what it should be, and counts that agree with their lists."""

import re
from html import unescape

import pytest

from ogive.service.console import words
from tests.support import exam
from tests.support.api import BANK, right
from tests.support.console import HOME, records_on
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, PASS_AT_520

SETTLED = "Every candidate's result is up to date"


def counts_and_lists(admin):
    """By each sentence that has a count, that count and the records that its link lists."""
    said = re.findall(r'<p>(\d+) ([^<]*) <a href="([^"]*)">See which', admin.get(HOME).html)
    return {
        unescape(text): (int(n), sorted(records_on(admin.get(unescape(link)))))
        for n, text, link in said
    }


@pytest.mark.usefixtures("scored")
def test_each_count_leads_to_just_that_many_records(api, admin):
    assert SETTLED in admin.get(HOME).text
    whole = {"responses": right(6, DIFFICULTIES)}
    unmarked = {"responses": [*right(5, "abcde"), {"item_id": "f", "pending": True}]}
    api.post(f"{BANK}/items", {"items": [{"id": "new", "status": "pretest"}]})
    api.put(f"{BANK}/forms/next", {"items": ["a", "new"]})
    for path, sitting in {
        "short": {"responses": right(2, "ab")},
        "beta?hold=true": whole,
        "seen?hold_reason=proctor": whole,
        "essay": unmarked,
        "both?hold_reason=proctor": unmarked,
    }.items():
        api.put(f"{BANK}/records/{path}", sitting)
    api.post(f"{BANK}/records/r6/void", {})
    api.post(f"{BANK}/records?form_id=next", content=b"record_id,a,new\nunlinked,1,1\n")
    rows = b"record_id,a,b,c,d,e,f\nwaits,1,1,1,1,1,1\nr0,1,0,0,0,0,0\n"
    api.post(f"{BANK}/records?replace=true", content=rows)

    found = counts_and_lists(admin)
    assert all(n == len(listed) for n, listed in found.values()), found
    assert sorted(" ".join(listed) for _, listed in found.values()) == [
        *("beta", "both essay", "both seen", "r0", "short", "unlinked", "unlinked waits")
    ]
    assert "records are waiting for a score. Of those, 1 can have one now." in found
    assert SETTLED not in admin.get(HOME).text


@on_sqlite
def test_scores_by_an_edition_with_no_cut_are_not_called_settled(api, admin):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, "rasch")
    api.put(f"{BANK}/records/early", {"responses": right(3, DIFFICULTIES)})
    assert "The active version has no cut" in admin.get(HOME).text
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520, activate=True, new_scale=True)
    api.put(f"{BANK}/records/short", {"responses": right(2, "ab")})
    assert counts_and_lists(admin)["score is by version 1, which has no cut."] == (1, ["early"])


@on_sqlite
def test_flagged_items_are_counted_as_they_are_listed_until_they_are_corrected(api, admin):
    def listed(state):
        links = admin.get(f"{HOME}/items?state={state}").links
        return [link.rpartition("/")[2] for link in links if "/items/" in link]

    exam.store(api, miskeyed=["m3"])
    api.publish(api.calibrate("rasch"), reporting=exam.REPORTING)
    exam.issue(api)
    text = admin.get(HOME).text
    assert f"{SETTLED}, but some may rest on a fault" in text
    assert ("doubts 1 item: m3." in text, listed("doubted")) == (True, ["m3"])
    assert f"flagged {words.count(len(listed('flagged')), 'item')}:" in text
    api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": ["m3"], "activate": True})
    assert ("m3" in admin.get(HOME).text, "m3" in listed("flagged")) == (False, False)


@on_sqlite
@pytest.mark.slow
def test_a_pass_rate_is_the_same_on_every_page(api, admin):
    """151 of 197 is 76.6497%. The API gives 0.7665, which would round again to 76.7%."""
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, "rasch", reporting=PASS_AT_520)
    sent = [
        {"id": f"r{n}", "responses": right(4 + n % 3 if n < 151 else n % 4, DIFFICULTIES)}
        for n in range(197)
    ]
    api.post(f"{BANK}/records", {"records": sent})
    api.run_job("scoring-runs", {})
    job_id = api.run_job("technical-reports", {})["id"]
    report = f"/v1/technical-reports/{job_id}/report"
    for path in (HOME, f"{HOME}/programme", f"{HOME}/jobs/{job_id}", report):
        assert set(re.findall(r"76\.\d%", admin.get(path).text)) == {"76.6%"}, path


def test_a_half_rounds_up():
    assert [words.percent(n / 80) for n in (0, 1, 49, 61, 80)] == [
        *("0.0%", "1.3%", "61.3%", "76.3%", "100.0%")
    ]
    assert words.percent(1 / 8, 0) == "13%"
