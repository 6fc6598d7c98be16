import pytest

from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.records import from_json, packing, validation
from ogive.service.kit.errors import Invalid
from tests.support.api import BANK, answered, places

ITEMS = [
    {"id": "plain"},
    {"id": "one", "domc": {"keys": 1, "options": 4}},
    {"id": "two", "domc": {"keys": 2, "options": 4}},
    {"id": "letter", "answer_keys": ["B"]},
]
CATALOGUE = Catalogue(Item(**item) for item in ITEMS)
RECORD = {
    "id": "007",
    "examinee_id": "e-77",
    "taken_at": "2027-01-02T10:00:00.5+02:00",
    "attributes": {"cohort": "2027A", "größe": "M"},
    "responses": [
        {"item_id": "letter", "answer": "C"},
        {"item_id": "two", "schedule": [False, True, True, False], "answers": [False, True, True]},
        {"item_id": "one", "unanswered": "not_reached"},
        {"item_id": "plain", "correct": 1},
    ],
}


def checked(*responses):
    return validation.check(from_json.submission([{"responses": list(responses)}], ""), CATALOGUE)


def flags(letters):
    return [letter == "Y" for letter in letters]


def upload(api, *records, query="", **options):
    return api.post(f"{BANK}/records{query}", {"records": records}, **options)


def test_the_stored_form_never_changes():
    responses, answers = packing.pack(checked(*RECORD["responses"]))
    assert responses == [bytes.fromhex("00000001 01000003 02000301 03000004")]
    assert answers == ["\x1f\x1fNYYN/NYY\x1fC"]
    assert packing.FORMAT == 1


@pytest.mark.parametrize(
    ("schedule", "answers", "count", "outcome"),
    [
        ("NYYN", "NYY", 3, 1),
        ("NYYN", "NYYY", 3, 1),  # the unscored extra option does not count
        ("NYYN", "Y", 3, 0),  # the count is what was scheduled, though one option was shown
        ("NYYN", "NYN", 3, 0),
        ("YNNY", "NNNY", 4, 0),
        ("YNNY", "YN", 4, 2),
        ("YY", "", 2, 2),
    ],
)
def test_the_option_level_form_gives_the_count_and_the_outcome(schedule, answers, count, outcome):
    sheets = checked({"item_id": "two", "schedule": flags(schedule), "answers": flags(answers)})
    assert (sheets.scheduled.tolist(), sheets.outcome.tolist()) == ([count], [outcome])


@pytest.mark.parametrize(("answer", "right"), [("B", 1), (" b", 1), ("C", 0)])
def test_an_answer_is_marked_against_the_keys(answer, right):
    sheets = checked(
        {"item_id": "plain", "correct": False}, {"item_id": "letter", "answer": answer}
    )
    assert sheets.mark(CATALOGUE).outcome.tolist() == [0, right]


@pytest.mark.parametrize(
    ("response", "code", "field"),
    [
        ({"item_id": "Plain", "correct": 1}, "unknown_item", "item_id"),
        ({"item_id": "letter", "correct": 1}, "duplicate_item", "item_id"),
        ({"item_id": "plain"}, "missing_outcome", "correct"),
        ({"item_id": "plain", "correct": None}, "missing_outcome", "correct"),
        (
            {"item_id": "plain", "correct": 1, "unanswered": "omitted"},
            "conflicting_fields",
            "correct",
        ),
        ({"item_id": "plain", "answer": "A"}, "no_answer_keys", "answer"),
        ({"item_id": "one", "correct": 0}, "missing_scheduled_options", "scheduled_options"),
        *(
            (
                {"item_id": item, "correct": 1, "scheduled_options": count},
                "impossible_scheduled_options",
                "scheduled_options",
            )
            for item, count in [("two", 1), ("two", 5), ("plain", 1)]
        ),
        ({"item_id": "one", "schedule": flags("NY")}, "missing", "answers"),
        (
            {"item_id": "one", "schedule": flags("YY"), "answers": []},
            "impossible_schedule",
            "schedule",
        ),
        ({"item_id": "plain", "schedule": [], "answers": []}, "impossible_schedule", "schedule"),
        (
            {"item_id": "one", "schedule": [True], "answers": [False], "correct": True},
            "conflicting_fields",
            "schedule",
        ),
    ],
)
def test_a_bad_response_is_named(response, code, field):
    with pytest.raises(Invalid) as refusal:
        checked({"item_id": "letter", "answer": "B"}, response)
    assert places(refusal.value.details().model_dump()) == [(code, f"responses[1].{field}")]


def test_a_record_comes_back_in_a_form_that_can_be_sent_again(api):
    api.create_bank(ITEMS)
    assert upload(api, RECORD)["created"] == 1
    stored = api.get(f"{BANK}/records/007")
    assert stored["taken_at"] == "2027-01-02T10:00:00.500000+02:00"
    assert stored["responses"][1] == RECORD["responses"][1] | {
        "correct": True,
        "scheduled_options": 3,
    }
    assert upload(api, {name: stored[name] for name in RECORD})["unchanged"] == 1
    api.get(f"{BANK}/records/7", status=404)


def test_other_content_under_an_id_is_refused_unless_it_replaces(api):
    api.create_bank(ITEMS)
    upload(api, RECORD)
    assert upload(api, RECORD | {"responses": RECORD["responses"][::-1]})["unchanged"] == 1
    new, changed = {"id": "new", "responses": []}, RECORD | {"responses": answered(plain=0)}
    assert places(upload(api, new, changed, status=409)) == [("record_exists", "records[1].id")]
    assert api.get(BANK)["record_count"] == 1

    first = api.get(f"{BANK}/records/007")
    counts = upload(api, new, changed, query="?replace=true")
    assert (counts["created"], counts["replaced"]) == (1, 1)
    assert api.get(f"{BANK}/records/007")["revision"] == 2
    assert api.get(f"{BANK}/records/007?revision=1") == first
    api.get(f"{BANK}/records/007?revision=3", status=404)
    # The earlier revision still holds a response to this item.
    api.post(f"{BANK}/items", {"items": [{"id": "two", "domc": None}]}, status=409)


def test_one_bad_record_stores_none_and_errors_are_capped(api):
    api.create_bank(ITEMS)
    bad = [{"id": f"r{n}", "responses": answered(plain=1, typo=0)} for n in range(50)]
    problem = upload(api, RECORD, *bad, status=422)
    assert problem["error_counts"] == {"unknown_item": 50}
    assert len(problem["errors"]) == 20
    assert problem["errors"][0]["path"] == "records[1].responses[1].item_id"
    assert places(upload(api, RECORD, RECORD, status=422)) == [
        ("duplicate_record", "records[1].id")
    ]
    assert api.get(f"{BANK}/records")["items"] == []


def test_records_are_listed_by_examinee_and_deleted(api):
    api.create_bank(ITEMS)
    upload(api, RECORD, RECORD | {"id": "retake"}, {"id": "other", "responses": []})
    api.delete(f"{BANK}/records/007")
    listed = api.get(f"{BANK}/records?examinee_id=e-77")["items"]
    assert [record["id"] for record in listed] == ["retake"]
    assert api.get(BANK)["record_count"] == 2


@pytest.mark.parametrize(
    "body",
    [
        b'{"records": [{"id": "r", "responses": [{"item_id": "plain", "correct": 2}]}]}',
        b'{"records": [{"id": "r", "responses": [{"item_id": "plain", "correct": "1"}]}]}',
        b'{"records": [{"id": "r", "responses": [{"item_id": "plain", "correct": NaN}]}]}',
        b'{"records": [{"id": "\\ud800", "responses": []}]}',
        b'{"records": [{"id": "r", "taken_at": "2027-01-02T10:00:00", "responses": []}]}',
        b'{"records": [{"id": "r", "responses": []',
        b'{"records": ' + b"[" * 100_000,
    ],
    ids=["code 2", "text", "NaN", "lone surrogate", "no time zone", "cut short", "deep nesting"],
)
def test_malformed_json_is_refused(api, body):
    api.create_bank(ITEMS)
    headers = {"Content-Type": "application/json"}
    assert api.post(f"{BANK}/records", content=body, headers=headers, status=422)["errors"]
