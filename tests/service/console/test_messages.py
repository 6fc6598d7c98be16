"""A person reads the labels of a form, and never the names that a program sends."""

import re

import pytest

from ogive.service.console.fields import Field
from ogive.service.console.messages import plain
from tests.support import exam
from tests.support.api import BANK
from tests.support.console import HOME
from tests.support.databases import on_sqlite

FIELDS = {
    "attribute": Field("attribute", "Groups by attribute"),
    "period": Field("period", "Groups by period"),
    "where": Field("where", "Only these attributes"),
    "link.drop_drifted": Field("link.drop_drifted", "Drop drifted anchors"),
}


@pytest.mark.parametrize(
    ("message", "worded"),
    [
        (
            "Send only one of attribute, period and split_at.",
            "Fill in only one of “Groups by attribute” and “Groups by period”.",
        ),
        ("Check what `where` gives.", "Check what “Only these attributes” gives."),
        ("Set drop_drifted to false.", "Set “Drop drifted anchors” to “no”."),
        ("None has a taken_at.", "None has a date."),
        ("max_score is too low.", "The top score is too low."),
        ("Use lpe. It beats 2pl and rasch.", "Use LPE. It beats 2PL and Rasch."),
        ("No attribute is named where the period ends.", None),
        ("The bank has no item 'taken_at', nor \"it's lpe\".", None),
        ("The items q.rasch and lpe-2 differ.", None),
    ],
)
def test_names_become_labels_but_ordinary_words_and_quoted_text_stay(message, worded):
    assert plain(message, FIELDS) == (worded or message)


@on_sqlite
def test_no_refusal_names_an_option_and_each_keeps_what_was_typed(api, admin):
    exam.store(api, 20)
    exam.publish(api)
    cut = {"label.0": "pass", "reporting.cuts.0": "5"}
    for path, fields, status in (
        ("start/dif", {"attribute": "site", "period": "year", "reference": "North"}, 422),
        ("start/dif", {"reference": "North"}, 422),
        ("start/scoring", {"taken_from": "2027-02-01", "taken_before": "2027-01-01"}, 422),
        ("start/calibration", {"model": "2pl", "group": "site", "equivalent_groups": "on"}, 422),
        ("change-records", {"action": "void"}, 422),
        ("change-records", {"action": "void", "reason": "proctor"}, 422),
        ("versions/1/cuts", cut, 422),
        ("versions/1/cuts", {"label.0": "pass", "reporting.min_items": "99"}, 422),
        ("versions/1/cuts", {"label.0": "pass", "reporting.method": "ml"}, 422),
        ("forms/A/edit", {"items": "m1", "adaptive.max_items": "1", "adaptive.min_items": "2"}, 422),
        ("unused-items", {"items": "nothing"}, 404),
    ):
        page = admin.post(f"{HOME}/{path}", fields, status)
        (alert,) = re.findall(r'role="alert" tabindex.*?</div>', page.html, re.S)
        assert not re.search("[_`]", re.sub("<[^>]*>", "", alert)), alert
        for name, typed in fields.items():
            assert re.search(rf'name="{name}"[^>]*(checked|.*?{typed})', page.html, re.S)


@on_sqlite
def test_a_forms_rules_are_in_the_words_that_asked_for_them(api, admin):
    api.create_bank(exam.ITEMS)
    adaptive = {"max_items": 6, "min_items": 3, "stop": {"se": 0.4}}
    api.put(f"{BANK}/forms/cat", {"items": exam.LETTERS, "adaptive": adaptive})
    assert (
        "Most items 6 Fewest items 3 Stop at this standard error 0.4 "
        "Highest exposure 0.8 If time runs out The rest count as wrong" in admin.get(f"{HOME}/forms/cat").text
    )
