"""Results of jobs count people and not records, and so hold nothing that is one person's."""

import pytest

from ogive.service.domain.calibrations import anonymity, answers
from tests.support import exam
from tests.support.api import BANK
from tests.support.databases import on_sqlite

NAME, TYPED = "Marked Person", "Marked.Person@example.com"


def store_with_a_marked_person(api, sittings=25):
    """She sat so often that her records alone would make a group, and always typed one answer."""
    sent = exam.store(api, 150)
    hers = [
        record
        | {
            "id": f"again-{number}",
            "examinee_id": "marked",
            "attributes": {"site": NAME, "name": NAME},
            "responses": [
                {"item_id": "m4", "answer": TYPED} if each["item_id"] == "m4" else each
                for each in record["responses"]
            ],
        }
        for number, record in enumerate(sent[:sittings])
    ]
    api.post(f"{BANK}/records", {"records": hers})
    exam.publish(api)


@on_sqlite
def test_one_persons_many_sittings_make_no_group(api):
    store_with_a_marked_person(api)
    fitted = api.calibrate("rasch", group="site")["result"]
    assert [group["group"] for group in fitted["groups"]] == ["North", "South", None]
    compared = api.run_job("dif-runs", {"attribute": "site"})["result"]
    assert [group["label"] for group in compared["groups"]] == ["North", "South"]
    assert compared["records_left_out"] == 25


def every_result(api):
    """The path of each kind of job that groups by an attribute, or lists answers."""
    requests = [
        ("calibrations", {"model": "rasch", "group": "site"}),
        ("item-fits", {}),
        ("dif-runs", {"attribute": "site"}),
        ("technical-reports", {"by": ["name", "site"]}),
    ]
    return [f"/v1/{plural}/{api.run_job(plural, request)['id']}" for plural, request in requests]


def options_of(api, path):
    return {each["option"]: each["n"] for each in api.get(path)["result"]["options"]["m4"]}


@on_sqlite
def test_no_result_holds_the_name_or_the_answer_of_one_person(api):
    store_with_a_marked_person(api)
    paths = every_result(api)
    for path in paths:
        assert "marked" not in str(api.get(path)).lower()
    assert options_of(api, paths[0])["(other)"] == 25
    by_name, by_site = api.get(paths[-1])["result"]["breakdowns"]
    assert [(g["group"]["name"], g["n"]) for g in by_name["groups"]] == [("(small groups)", 175)]
    assert [g["group"]["site"] for g in by_site["groups"]] == ["North", "South"]


@on_sqlite
def test_an_answer_is_named_if_it_is_a_key_or_a_letter_or_five_people_gave_it(api):
    capital = {"id": "q", "answer_keys": ["Paris"]}
    api.create_bank([capital, {"id": "r", "answer_keys": ["x1", "x2"]}])
    typed = ["Paris", "Lyon", "lyon", "LYON", "Lyon ", "Lyon", *["Nice"] * 4, "d"]
    sent = [
        {
            "id": f"r{at}",
            "responses": [
                {"item_id": "q", "answer": text},
                {"item_id": "r", "answer": "x1" if at else "x2"},
            ],
        }
        for at, text in enumerate(typed)
    ]
    api.post(f"{BANK}/records", {"records": sent})
    found = [
        {each["option"]: each["n"] for each in item["options"]}
        for item in api.get(f"{BANK}/statistics")["items"]
    ]
    assert found == [{"Paris": 1, "Lyon": 5, "d": 1, "(other)": 4}, {"x1": 10, "x2": 1}]


@pytest.fixture
def results_that_name_her(api, monkeypatch):
    """As release 0.2.0 stored them."""
    store_with_a_marked_person(api)
    with monkeypatch.context() as then:
        for module in (anonymity, answers):
            then.setattr(module, "FEWEST_PEOPLE", 1)
        refused = api.run_job("dif-runs", {"attribute": "site", "reference": "x"}, ending="failed")
        return [*every_result(api), f"/v1/dif-runs/{refused['id']}"]


def erase(api, examinee_id):
    api.delete(f"{BANK}/examinees/{examinee_id}")


def test_erasure_reaches_results_that_were_stored_with_her_in_them(api, results_that_name_her):
    paths = results_that_name_her
    before, counts = [api.get(path) for path in paths], options_of(api, paths[0])
    assert [NAME in str(job) for job in before] == [True, False, True, True, True]
    assert counts[TYPED] == 25

    erase(api, "marked")

    after = [api.get(path) for path in paths]
    assert "marked" not in str(after).lower()
    counts["(other)"] = counts.pop(TYPED)
    assert options_of(api, paths[0]) == counts
    assert after[0]["result"]["curves"] == before[0]["result"]["curves"]
    assert [group["label"] for group in after[2]["result"]["groups"]] == ["North", "South"]
    sites = [job["result"]["breakdowns"][1]["groups"] for job in (before[3], after[3])]
    assert sites[1] == sites[0][1:]


@on_sqlite
def test_erasure_leaves_what_someone_else_has_too(api, results_that_name_her):
    twin = api.get(f"{BANK}/records/again-0")
    twin = {name: twin[name] for name in ("attributes", "responses", "form_id")}
    api.put(f"{BANK}/records/twin", twin | {"examinee_id": "twin"})
    before = [api.get(path) for path in results_that_name_her]
    erase(api, "marked")
    assert [api.get(path) for path in results_that_name_her] == before
