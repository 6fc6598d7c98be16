"""A pipeline that follows the guide ends with exactly the export."""

import csv
import io
import random

import pytest

from ogive.service.domain.results import feed
from tests.support.api import BANK, answered
from tests.support.records import DIFFICULTIES, PASS_AT_520

AS_CSV = {"Accept": "text/csv"}
PASSING = {"responses": answered(a=1, b=1, c=1, d=1, e=1, f=0)}


@pytest.fixture(autouse=True)
def _bank(api):
    api.create_bank({"id": item, "domain": "Early" if item < "d" else "Late"} for item in "abcdef")
    api.import_version(DIFFICULTIES, "rasch", reporting=PASS_AT_520)


def export(api, query=""):
    return csv.DictReader(io.StringIO(api.get(f"{BANK}/scores?{query}", headers=AS_CSV)))


class Pipeline:
    def __init__(self, api, query):
        self.api, self.query, self.after, self.table = api, query, "", {}

    def read_a_page(self):
        page = self.api.get(f"{BANK}/scores?limit=2&{self.query}{self.after}")
        for entry in page["items"]:
            self.table[entry["record_number"]] = entry["score"] and entry["number"]
        self.after = f"&after={page['cursor']}"
        return page["next"]

    def check(self):
        while self.read_a_page():
            pass
        rows = export(self.api, self.query)
        assert {record: entry for record, entry in self.table.items() if entry} == {
            int(row["record_number"]): int(row["number"]) for row in rows
        }


def submit(api, record, examinee, site):
    sitting = PASSING | {"examinee_id": examinee, "attributes": {"site": site}}
    api.put(f"{BANK}/records/{record}?replace=true", sitting)


@pytest.mark.parametrize("erase", [False, True])
def test_a_record_that_leaves_the_filter_leaves_the_copy(api, erase):
    submit(api, "r", "x", "north")
    pipelines = [Pipeline(api, query) for query in ("attribute=site=north", "examinee_id=x")]
    for pipeline in pipelines:
        pipeline.check()
    submit(api, "r", "y", "south")
    if erase:
        api.delete("/v1/examinees/x")
    for pipeline in pipelines:
        pipeline.check()
        assert not any(pipeline.table.values())


def test_any_changes_between_any_pages_leave_the_copy_exact(api):
    draw = random.Random(1)
    pipelines = [Pipeline(api, query) for query in ("", "attribute=site=N", "examinee_id=x")]
    for step in range(70):
        record, examinee = draw.choice("pqrstu"), draw.choice("xyz")
        if draw.random() < 0.7:
            submit(api, record, examinee, draw.choice("NS"))
        elif draw.random() < 0.4:
            api.delete(f"/v1/examinees/{examinee}")
        else:
            api.client.post(f"{BANK}/records/{record}/{draw.choice(['void', 'reinstate'])}")
        draw.choice(pipelines).read_a_page()
        if step % 23 == 0:
            for pipeline in pipelines:
                pipeline.check()


def test_an_export_during_a_rescore_is_whole_and_matches_its_cursor(api, monkeypatch):
    submit(api, "r", "x", "north")
    span = feed.span

    def span_and_supersede(*arguments):
        found = span(*arguments)
        with api.services.changing("exam") as (connection, _):  # as if it were rescored just now
            connection.exec_driver_sql("UPDATE scores SET number = number + 100")
        return found

    monkeypatch.setattr(feed, "span", span_and_supersede)
    reply = api.client.get(f"{BANK}/scores", headers=AS_CSV)
    (row,) = csv.DictReader(io.StringIO(reply.text))
    assert reply.headers["x-cursor"].partition("-")[0] == row["number"]


@pytest.mark.parametrize("include", ["", "domains,luck,person_fit,items"])
def test_the_columns_are_the_banks_whatever_the_rows(api, include):
    submit(api, "whole", "x", "north")
    api.put(f"{BANK}/records/short", {"examinee_id": "y", "responses": answered(a=1)})
    api.put(f"{BANK}/records/void", PASSING | {"examinee_id": "z"})
    cursor = api.get(f"{BANK}/scores")["cursor"]
    api.post(f"{BANK}/records/void/void")
    queries = ["", "examinee_id=y", "examinee_id=nobody", f"after={cursor}"]
    (header,) = {tuple(export(api, f"include={include}&{q}").fieldnames) for q in queries}
    assert {"level_probabilities.pass", "attributes.site"} < set(header)
    assert ({"domains.Late.theta", "items.f.correct"} < set(header)) == bool(include)


def test_a_cursor_does_not_outlive_its_bank(api):
    submit(api, "r", "x", "north")
    cursor = api.get(f"{BANK}/scores")["cursor"]
    api.delete("/v1/examinees/x")
    assert [e["reason"] for e in api.get(f"{BANK}/scores?after={cursor}")["items"]] == ["deleted"]
    api.delete(BANK)
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES)
    submit(api, "r", "x", "north")
    assert api.get(f"{BANK}/scores?after={cursor}", status=409)["type"].endswith("stale-cursor")
