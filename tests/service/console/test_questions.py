"""The console asks about a file with the cures that its faults carry, and in their words."""

import pytest

from tests.support.api import BANK
from tests.support.console import HOME
from tests.support.databases import on_sqlite

pytestmark = on_sqlite

RECORDS = f"{HOME}/upload/records"


def test_a_missing_column_is_called_what_it_was_called(api, admin):
    api.create_bank([])
    fields = {"max_score_column": "max_score"}
    page = admin.post(f"{HOME}/upload/items", fields, 422, file=b"item_id,answer_keys\na,B\n")
    assert "has no column 'max_score'. Its columns are 'item_id', 'answer_keys'." in page.text


def test_a_code_among_options_can_be_declared(api, admin):
    api.create_bank([{"id": "a", "answer_keys": ["1"]}])
    content, fields = b"examinee_id,a\n7001,1\n7002,2\n7003,8\n", {"cells": "answers"}
    page = admin.post(RECORDS, fields, 422, file=content)
    offered = page.values(r"answer\.\d+")
    assert offered == ["omitted=8", "not_given=8", "not_reached=8", "open_answers=true"]
    preview = admin.post(RECORDS, fields | {"answer.1": offered[0]}, file=content)
    assert "a skipped" in preview.text.replace("\xa0", " ")


def test_a_value_that_only_the_sender_knows_is_asked_for_and_not_guessed(api, admin):
    api.create_bank(["a"])
    page = admin.post(RECORDS, status=422, file=b"id,taken_at,a\n1,2027-01-31 09:30,1\n")
    assert page.values(r"answer\.\d+") == []
    assert "Fill in “Time zone” to name its time zone" in page.text


def test_keys_of_several_options_can_be_made_to_need_them_all(api, admin):
    keys = {"a": ["BD"], "b": ["C"], "either": ["A", "C"], "number": ["12"]}
    api.create_bank([{"id": name, "answer_keys": own} for name, own in keys.items()])
    content = b"id,a,b,either,number\n1,BD,C,A,12\n2,DB,AC,B,21\n"
    fields = {"cells": "answers"}
    page = admin.post(RECORDS, fields, 422, file=content)
    assert page.values(r"answer\.\d+") == ["marking=all"]
    fields["answer.1"] = "marking=all"
    admin.post(
        RECORDS, fields | admin.post(RECORDS, fields, file=content).confirmation, file=content
    )
    markings = [item["marking"] for item in api.get(f"{BANK}/items")["items"]]
    assert markings == ["all", "all", "any", "any"]


def test_an_answer_that_did_not_help_is_not_offered_again(api, admin):
    api.create_bank(["q"])
    fields = {"mean": 0, "sd": 1, "answer.1": "model=3pl", "answer.2": "model=lpe"}
    content = b"item,a,b,c,xi\nq,1,0,0.2,2\n"
    page = admin.post(f"{HOME}/upload/parameters", fields, 422, file=content)
    assert "takes c to be 0" in page.text
    assert page.values(r"answer\.\d+") == []


@pytest.mark.parametrize("items", [[], ["a", "b"]])
def test_options_with_no_keys_are_not_offered_as_points(api, admin, items):
    api.create_bank(items)
    rows = "".join(f"e{n},{n % 4 + 1},{n % 5 + 1}\n" for n in range(60))
    page = admin.post(RECORDS, {"add_items": "on"}, 422, file=f"id,a,b\n{rows}".encode())
    assert page.values(r"answer\.\d+") == []
    assert "Upload the items first, with their keys" in page.text


def test_a_changed_record_can_be_replaced(api, admin):
    api.create_bank(["a"])
    api.post(f"{BANK}/records", content="examinee_id,a\n7001,1\n")
    page = admin.post(RECORDS, status=409, file=b"examinee_id,a\n7001,0\n")
    assert page.values(r"answer\.\d+") == ["replace=true"]
