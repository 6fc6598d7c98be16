"""A key that may only report is told scores, and not what staff know."""

import pytest

from tests.support.api import BANK, right
from tests.support.console import HOME, Visitor
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, PASS_AT_520

pytestmark = on_sqlite


@pytest.fixture
def everything_seen(api):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520)
    attributes = {"Site": "Lyon", "born": "1990-05-17"}
    api.put(f"{BANK}/records/r", {"responses": right(5, DIFFICULTIES), "attributes": attributes})
    for step in ("void", "reinstate"):
        api.post(f"{BANK}/records/r/{step}", {"note": "Caught with a phone"})

    def seen(scope):
        key = api.create_key(scope)
        paths = "scores?attribute=site=Lyon", "records/r/score", "records/r/scores"
        replies = [api.get(f"{BANK}/{path}", key=key) for path in paths]
        replies.append(api.get(f"{BANK}/scores", key=key, headers={"Accept": "text/csv"}))
        replies.append(Visitor(api, key).get(f"{HOME}/records/r").text)
        words = "pass", "phone", "1990", "born", "Lyon"
        return {frozenset(word for word in words if word in str(reply)) for reply in replies}

    return seen


def test_it_sees_no_note_and_only_the_attributes_that_the_bank_reports(api, everything_seen):
    assert everything_seen("read") == {frozenset({"pass", "phone", "1990", "born", "Lyon"})}
    assert everything_seen("report") == {frozenset({"pass"})}
    (group,) = api.get(f"{BANK}/scores/summary?by=born", key=api.create_key("report"))["items"]
    assert group["group"] == {"born": "(small groups)"}
    api.call("PATCH", BANK, {"reported_attributes": ["site"]})
    assert everything_seen("report") == {frozenset({"pass", "Lyon"})}
