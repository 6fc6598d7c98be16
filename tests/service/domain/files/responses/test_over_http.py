"""Files in and out of the routes."""

import gzip

from ogive.service.domain.scoring import export
from ogive.service.kit.files import writing
from tests.support.api import BANK, answered, places
from tests.support.files import CSV, ITEMS, PARQUET, rows_of

RECORDS, COPY = f"{BANK}/records", "/v1/banks/copy"
WIDE = "examinee_id,q1,q2,m1,note\nz,1,0,B,x\n=a,0,,C,y\nnone,,,,\n"
AWKWARD = ["007", "NA", "-5", "-a", "=1+1", "'=x", "+1", "@a", 'x,"y"', "x;=y", "Zoë", "'", "..."]


def records_of(api, bank):
    found = api.get(f"{bank}/records?limit=1000")["items"]
    return [record | {"stored_at": None} for record in found]


def is_formula(cell):
    return cell.startswith(tuple("=+-@")) and not cell[1:].replace(".", "").isdigit()


def test_exported_records_upload_again_unchanged(api):
    for bank_id in ("exam", "copy"):
        api.create_bank(ITEMS, bank_id)
    answers = [*AWKWARD, ".", "9", "omitted", "3.0", "'9", "'tis"]
    sent = [
        {"id": "empty", "responses": []},
        *(
            {
                "id": f"{text}{'' if text in AWKWARD else '!'}",
                "examinee_id": text if text in AWKWARD else None,
                "taken_at": "2027-01-02T10:00:00.5+05:30",
                "attributes": {text.replace('"', ""): text, "site": "b"},
                "responses": [{"item_id": item, "answer": text} for item in ("m1", "n1")],
            }
            for text in answers
        ),
        {"id": "also empty", "attributes": {"site": "c"}, "responses": []},
        *(
            {"id": f"d{n}", "responses": [{"item_id": "d1", **response}, *answered(q1=n % 2)]}
            for n, response in enumerate(
                [
                    {"correct": True, "scheduled_options": 4},
                    {"unanswered": "omitted"},
                    {"unanswered": "not_reached", "scheduled_options": 2},
                    {"schedule": [False, True, True], "answers": [False, True, True, False]},
                    {"schedule": [True, True], "answers": []},
                    {"schedule": [True, True], "answers": [True], "unanswered": "not_reached"},
                ]
            )
        ),
    ]
    api.post(RECORDS, {"records": sent})
    text = api.get(RECORDS, headers=CSV)
    assert not [cell for row in rows_of(text) for cell in row.values() if is_formula(cell)]
    assert api.post(RECORDS, content=text)["unchanged"] == len(sent)
    assert api.post(f"{COPY}/records", content=text)["ignored_columns"] == []
    assert records_of(api, COPY) == records_of(api, BANK)


def test_a_dry_run_or_a_refusal_leaves_no_trace(api):
    api.create_bank(["q1"])
    audit = api.get("/v1/audit-log")
    text, url = "id,q1,q2,note\na,1,0,x\n", f"{RECORDS}?add_items=true&ignore=note"
    report = {
        "created": 1,
        "unchanged": 0,
        "replaced": 0,
        "encoding": "utf-8",
        "ignored_columns": ["note"],
        "blanks": {"not_given": 0, "omitted": 0, "not_reached": 0},
        "added_items": ["q2"],
    }
    tried = api.post(f"{url}&dry_run=true", content=text)
    assert tried == report | {"dry_run": True, "responses": 2}
    api.post(url, content=text + "b,9,1,x\n", status=422)
    assert api.post(f"{BANK}/items?dry_run=true", content="item\nq3\n")["created"] == 1
    bank = api.get(BANK)
    assert (bank["item_count"], bank["record_count"], api.get("/v1/audit-log")) == (1, 0, audit)

    stored = api.post(url, content=text)
    assert [each["id"] for each in api.get(f"{BANK}/uploads")["items"]] == [stored.pop("upload_id")]
    assert stored == report
    conflict = api.post(url, content="id,q3,note\nb,1,\na,1,\n", status=409)
    assert places(conflict) == [("record_exists", (3, "id"))]
    assert api.get(BANK)["item_count"] == 2
    assert api.get(f"{RECORDS}/a")["responses"] == answered(q1=True, q2=False)


def test_uploads(api):
    api.create_bank(ITEMS)
    assert api.get(RECORDS, headers=CSV).count("\n") == 1
    assert api.post(RECORDS, content=api.get(RECORDS, headers=CSV))["created"] == 0
    nameless = {"file": ("r.csv.gz", gzip.compress(b"q1,q2\n1,9\n1,\n"))}
    url = f"{RECORDS}?omitted=9&not_reached="
    assert api.post(url, content="q1,q2\n1,9\n1,\n")["created"] == 2
    assert api.post(url, files=nameless)["unchanged"] == 2  # read by another process
    text = api.get(RECORDS, headers=CSV)
    assert [row["unanswered"] for row in rows_of(text)] == ["", "omitted", "", "not_reached"]

    api.post(f"{RECORDS}?add_items=true", content=WIDE, key=api.create_key("score"), status=403)
    for zone in ("Mars", "America", "../x", "\0"):
        api.post(RECORDS, content=WIDE, params={"time_zone": zone}, status=422)


def test_an_export_can_be_narrowed_and_leaves_voided_records_out(api):
    api.create_bank(ITEMS)
    api.post(f"{RECORDS}?ignore=note&not_given=", content=WIDE)
    retake = api.post(RECORDS, content="examinee_id,q1\nz,0\n", status=409)
    assert "?id_columns=" in retake["detail"]
    api.post(f"{RECORDS}/none/void")

    def exported(query):
        return {row["record_id"] for row in rows_of(api.get(RECORDS + query, headers=CSV))}

    assert exported("?limit=1") == {"z", "'=a"}
    assert exported("?examinee_id=z") == {"z"}
    assert exported("?with_voided=true") == {"z", "'=a", "none"}


def test_accept_chooses_the_form(api):
    api.create_bank(ITEMS)
    for accept, is_csv in {
        "*/*": False,
        "Text/CSV; charset=utf-8": True,
        "application/json;q=0.5, text/csv": True,
        "application/json, text/csv;q=0.9": False,
        "text/csv;q=x": False,
    }.items():
        assert isinstance(api.get(f"{BANK}/items", headers={"Accept": accept}), str) == is_csv
    operation = api.get("/openapi.json")["paths"]["/v1/banks/{bank}/records"]["get"]
    assert set(operation["responses"]["200"]["content"]) == {
        "application/json",
        "text/csv",
        PARQUET["Accept"],
    }


def test_exported_items_import_again_unchanged(api):
    keys = [["A", "C"], ["A,C"], ["a|b"], ['["x"]'], ["3.0"], [" B"], ["1,000"], ["1,3"], ["[0,1]"]]
    awkward = [{"id": text, "domain": text, "answer_keys": [text]} for text in AWKWARD]
    keyed = [{"id": f"k{n}", "answer_keys": k, "status": "retired"} for n, k in enumerate(keys)]
    api.create_bank([*ITEMS, *awkward, *keyed])
    api.create_bank([], "copy")
    text = api.get(f"{BANK}/items", headers=CSV)
    assert not [cell for row in rows_of(text) for cell in row.values() if is_formula(cell)]
    assert api.post(f"{COPY}/items", content=text)["ignored_columns"] == []
    assert api.get(f"{COPY}/items") == api.get(f"{BANK}/items")
    twice = api.post(f"{COPY}/items", content="Title\nItem,key\nx,A\nx,B\n", status=422)
    assert places(twice) == [("duplicate_item", (4, "key"))]


def test_exported_curves_import_again_unchanged(api):
    api.create_bank([*ITEMS, "=q"])
    curves = [
        {"item_id": "=q", "a": 1 / 3, "b": -1e-7, "xi": 1.0, "b_se": 0.1, "n": 50},
        *(
            {"item_id": "d1", "scheduled_options": k, "a": 1.1, "b": -0.3, "xi": k / 3}
            for k in (2, 3, 4)
        ),
    ]
    sent = {"model": "lpe", "population": {"family": "gumbel", "mean": -0.25, "sd": 0.7}}
    first = api.post(f"{BANK}/versions", sent | {"curves": curves})
    text = api.get(f"{BANK}/versions/1/curves", headers=CSV)
    assert rows_of(text)[0]["b"] == "-0.3"

    url, once = f"{BANK}/versions/import?same_scale_as=1", {"Idempotency-Key": "k"}
    assert api.post(f"{url}&dry_run=true", content=text, status=200)["curves"] == first["curves"]
    second = api.post(f"{url}&activate=true", content=text, headers=once, status=201)
    assert (second["version"], second["scale"], second["active"]) == (2, 1, True)
    assert api.post(f"{url}&activate=true", content=text, headers=once) == second
    third = api.post(url, api.get(f"{BANK}/versions/1/curves"), status=201)
    for field in ("model", "population", "curves"):
        assert first[field] == second[field] == third[field]

    url = f"{BANK}/versions/import?model=2pl&mean=0&sd=1&form=slope_intercept"
    refused = api.post(url, content="item,a1,d\nq1,1,0\n\nq2,1,50\n", status=422)
    assert places(refused) == [("invalid_curve", (4, "d"))]


def test_the_curves_of_a_calibration_import_as_its_version(api):
    api.create_bank([])
    rows = "".join(
        ",".join("1" * (n % 4) + f"{n:04b}"[: 4 - n % 4]).join(("", "\n")) for n in range(16)
    )
    api.post(f"{RECORDS}?add_items=true", content="a,b,c,d\n" + rows * 3)
    waiting = api.post(f"{BANK}/calibrations", {"model": "rasch"})
    api.get(f"/v1/calibrations/{waiting['id']}/curves", status=409)
    api.run_jobs()
    text = api.get(f"/v1/calibrations/{waiting['id']}/curves", headers=CSV)
    imported, published = api.post(f"{BANK}/versions/import", content=text), api.publish(waiting)
    for field in ("population", "curves"):
        assert imported[field] == published[field]


def test_a_file_scores_as_its_records_do_alone(api):
    api.create_bank(ITEMS)
    api.import_version({"q1": 0, "q2": 1, "m1": -1})
    url = f"{BANK}/score/batch?ignore=note&not_given="
    scores = api.post(url, content=WIDE)["scores"]
    alone = api.post(f"{BANK}/score", {"responses": answered(q1=0, m1=0)})
    assert scores[1] == {"id": "=a", **alone}
    rows = rows_of(api.post(url, content=WIDE, headers=CSV))
    assert [row["id"] for row in rows] == ["z", "'=a", "none"]
    assert float(rows[1]["theta"]) == alone["theta"] < 0
    assert (rows[2]["theta"], rows[2]["flags"]) == ("", "no_scored_items")
    api.post(f"{BANK}/score/batch", content=WIDE, headers=CSV, status=422)
    assert api.post(url, content=WIDE)["ignored_columns"] == ["note"]


def test_an_accent_is_the_same_as_one_code_point_or_two(api):
    one, two = "Zo\xeb", "Zoe\u0308"
    api.create_bank([{"id": two, "domain": two, "answer_keys": [two]}])
    api.post(f"{BANK}/items", content=f"item,domain,key\n{two}2,{two},{two}\n")
    stored = api.get(f"{BANK}/items")["items"]
    assert [(i["id"], i["domain"], *i["answer_keys"]) for i in stored] == [
        (one, one, one),
        (f"{one}2", one, one),
    ]
    api.import_version({two: 0})
    responses = [{"item_id": two, "answer": two}]
    assert api.post(f"{BANK}/score", {"responses": responses})["raw_score"] == 1

    api.put(
        f"{RECORDS}/{two}", {"examinee_id": two, "attributes": {two: two}, "responses": responses}
    )
    for cell in (one, two):
        text = f"id,examinee,item,answer,{cell}\n" + ",".join([cell] * 5) + "\n"
        assert api.post(RECORDS, content=text, params={"attributes": cell})["unchanged"] == 1
    both = [{"id": "r", "responses": answered(**{f"{one}3": 1, f"{two}3": 0})}]
    refused = api.post(f"{RECORDS}?add_items=true", {"records": both}, status=422)
    assert refused["error_counts"] == {"duplicate_item": 1}
    assert len(api.get(RECORDS, params={"examinee_id": two})["items"]) == 1
    assert api.delete(f"/v1/examinees/{one}")["records"] == 1


def test_scores_flatten_whichever_part_brings_a_field():
    late = {
        "id": "b",
        "flags": ["x", "y"],
        "level_probabilities": {"=pass": 0.25},
        "domains": [{"domain": "Net", "theta": -1.5}],
    }
    parts = [[{"id": "a", "theta": 1.0}], [], [late, {"id": "c", "domains": []}]]
    rows = rows_of(b"".join(writing.as_csv(export.to_table(parts))).decode())
    assert [{name: cell for name, cell in row.items() if cell} for row in rows] == [
        {"id": "a", "theta": "1"},
        {
            "id": "b",
            "flags": "x|y",
            "level_probabilities.=pass": "0.25",
            "domains.Net.theta": "-1.5",
        },
        {"id": "c"},
    ]
