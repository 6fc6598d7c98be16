"""The security check on real exams, uploaded as they are and checked with default settings."""

import pytest

from tests.shared_data import DATA, needs_shared_data, read_rows
from tests.support.api import BANK
from tests.support.databases import on_sqlite

pytestmark = [needs_shared_data, on_sqlite, pytest.mark.slow]


def check(api, responses, keys=None, query="", **request):
    api.create_bank([{"id": row["item_id"], "answer_keys": [row["key"]]} for row in keys or ()])
    content, headers = (DATA / f"{responses}.csv").read_bytes(), {"Content-Type": "text/csv"}
    api.post(f"{BANK}/records?add_items=true&{query}", content=content, headers=headers)
    return api.run_job("security-checks", request)["result"]


def test_it_names_suspected_candidates_of_the_licensure_exam_and_ranks_their_centre_first(api):
    keys = read_rows("credential_form1_options.items")
    result = check(api, "credential_form1_options", keys, "cells=answers&omitted=", by="centre")
    listed = read_rows("credential_form1_suspected")
    suspected = {row["id"] for row in listed if row["kind"] == "examinee"}
    named = {each["examinee_id"] for each in result["sittings"]}
    assert len(named & suspected) >= 10
    assert len(named - suspected) <= 1
    assert (result["groups"][0]["label"], result["groups"][0]["stands_out"]) == ("2305", True)


def test_it_names_nobody_on_sat12(api):
    result = check(api, "sat12_options", read_rows("sat12.items"), "cells=answers&omitted=8")
    assert (result["records"], result["share_with_options"], result["pairs"]) == (600, 1, [])


def test_it_names_nobody_on_hci(api):
    result = check(api, "hci")
    assert (result["records"], result["pairs"]) == (651, [])
