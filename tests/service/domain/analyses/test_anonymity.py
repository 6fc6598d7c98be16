"""Results of jobs count people and not records, and so hold nothing that is one person's."""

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
