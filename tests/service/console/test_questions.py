"""The console asks about a file with the cures that its faults carry, and in their words."""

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


def test_no_choice_is_offered_that_belongs_to_another_upload(api, admin):
    api.create_bank([{"id": "a", "answer_keys": ["BD"]}])
    page = admin.post(RECORDS, status=422, file=b"id,a\n1,BD\n2,DB\n")
    assert "marking=all" not in page.values(r"answer\.\d+")
    assert "upload the items again" in page.text


def test_a_changed_record_can_be_replaced(api, admin):
    api.create_bank(["a"])
    api.post(f"{BANK}/records", content="examinee_id,a\n7001,1\n")
    page = admin.post(RECORDS, status=409, file=b"examinee_id,a\n7001,0\n")
    assert page.values(r"answer\.\d+") == ["replace=true"]
