"""Records this release's format: python -m tests.service.released.make_released NAME

It saves a small database with something of every kind in it, and the replies that it gave.
"""

import gzip
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.service.released.make_released_archive import ASKED, READINGS
from tests.support import exam
from tests.support.api import BANK as EXAM
from tests.support.example import BANK, example_bank, example_body, operations, request_for
from tests.support.live import Deployment, eventually
from tests.support.receiver import receiving

OTHER_FORMS = [
    {"item_id": "q18", "schedule": [False, True, False, False], "answers": [False, True]},
    {"item_id": "q19", "answer": "C"},
    {"item_id": "q20", "unanswered": "not_reached"},
]
LATER_ITEMS = [
    {"id": "all", "answer_keys": ["B", "D"], "marking": "all", "enemies": ["m0"]},
    {"id": "two", "scores": [0, 2]},
    {
        "id": "logged",
        "domc": {"keys": 1, "options": 3},
        "option_ids": ["a", "b", "c"],
        "answer_keys": ["b"],
    },
]
LATER_RESPONSES = [
    {"item_id": "logged", "order": ["c", "b", "a"], "answers": [False, True], "seconds": 12.5},
    {"item_id": "all", "answer": ["B", "D"]},
    {"item_id": "two", "score": 2, "counted": False},
]
MOVED = "/v1/banks/moved"
NEXT_ITEM = f"{EXAM}/forms/adaptive/next-item"


def fill_example(server, address):
    """The bank of the API's examples, with a job of every kind, and a correction."""
    ids = example_bank(server)
    webhook = f"{BANK}/webhooks/{ids['webhooks']}"
    server.call("PATCH", webhook, {"url": address})
    server.post(f"{webhook}/rotate-secret", {})
    server.put(
        f"{BANK}/records/sat?replace=true", {"examinee_id": "e-77", "responses": OTHER_FORMS}
    )
    server.post(
        f"{BANK}/versions", {"from_version": 1, "answer_keys": {"q19": ["C"]}, "activate": True}
    )
    server.run_job("scoring-runs", {"rescore": True, "note": "q19 was miskeyed."}, BANK)
    server.post(f"{BANK}/records/sim-1/void")
    server.delete(f"{BANK}/records/sim-2")
    # An address that is gone keeps its events, and is sent nothing when the database is opened.
    eventually(lambda: server.get(webhook)["status"] == "gone")
    return ids


def fill_exam(server):
    """Forms, partial credit, mixed models, groups, a raw cut, and held and adaptive sittings."""
    sent = exam.store(server, 120)
    calibration = server.calibrate("rasch", item_models={"m0": "2pl", "d1": "lpe"}, group="site")
    cuts = [{"label": "pass", "raw_score": 6, "form_id": "A"}]
    server.publish(calibration, reporting={"scale": exam.SCALE, "cuts": cuts})
    server.put(f"{EXAM}/records/held?hold=true", sent[1] | {"id": "held"})
    server.run_job("scoring-runs", {})
    report = server.run_job("technical-reports", {})
    server.delete(f"{EXAM}/examinees/person-20")

    rules = {"min_items": 3, "max_items": 5, "stop": {"confidence": 0.9}, "max_exposure": 0.8}
    server.put(f"{EXAM}/forms/adaptive", {"items": exam.LETTERS, "adaptive": rules})
    responses = []
    while item_id := server.post(NEXT_ITEM, {"record_id": "cat", "responses": responses})[
        "item_id"
    ]:
        responses.append({"item_id": item_id, "answer": "A"})
    server.put(f"{EXAM}/records/cat", {"form_id": "adaptive", "responses": responses})

    server.post(f"{EXAM}/items", {"items": LATER_ITEMS})
    later = {"taken_at": "2027-03-01T09:00:00-07:00", "responses": LATER_RESPONSES}
    server.put(f"{EXAM}/records/later", later)
    return {
        "records": "r1",
        "examinees": "person-1",
        "calibrations": calibration["id"],
        "technical-reports": report["id"],
    }


def fill_moved(server):
    """Holds, kept passes, late marks, uploads and drawn sittings, from the newest archive."""
    archive = max(Path(__file__).parent.glob("archive-*.zip"))
    server.put(f"{MOVED}/archive", content=archive.read_bytes())


def readings(document, ids, bank):
    """The path of every GET that replies in JSON, and needs no other id than these."""
    for method, path, operation in operations(document):
        is_json = "application/json" in operation["responses"].get("200", {}).get("content", {})
        resource = path.partition("/{id}")[0].rpartition("/")[2]
        has_id = resource in ids and not path.startswith("/v1/webhooks")  # the operator has none
        is_json &= not path.endswith("{bank}/conversion-table")  # these banks have several forms
        if method == "GET" and is_json and ("{id}" not in path or has_id):
            is_paged = any(given["name"] == "limit" for given in operation.get("parameters", ()))
            yield request_for(document, method, path, ids, bank)[0] + "?limit=5" * is_paged


def calls(server, example_ids, exam_ids):
    document = server.get("/openapi.json")
    paths = [
        *readings(document, example_ids, "it-cert"),
        *readings(document, exam_ids, "exam"),
        *(f"{EXAM}/records/{path}" for path in ("held", "cat", "cat/score", "later")),
        *(f"{EXAM}/items/{item['id']}" for item in LATER_ITEMS),
        *(MOVED + path for path in READINGS),
    ]
    yield from ({"method": "GET", "path": path} for path in dict.fromkeys(paths))
    on_form = {name: server.get(f"{EXAM}/records/r1")[name] for name in ("form_id", "responses")}
    for path, body in {
        f"{BANK}/score": example_body(document, "POST", "/v1/banks/{bank}/score"),
        f"{EXAM}/score": on_form,
        NEXT_ITEM: {"record_id": "cat", "responses": []},
        **{MOVED + path: body for path, body in ASKED.items()},
    }.items():
        yield {"method": "POST", "path": path, "body": body}


def record(deployment, address):
    deployment.settings["WEBHOOK_HOSTS"] = "127.0.0.1,hooks.example.com"
    server = deployment.serve("--no-worker")
    deployment.settings["WEBHOOK_HOSTS"] = "127.0.0.1"  # so nothing goes to the example's address
    deployment.start("worker")
    ids = fill_example(server, address), fill_exam(server)
    fill_moved(server)
    key = server.create_key("admin")  # opens nothing but this simulated database
    return [
        call
        | {
            "key": key,
            "reply": server.call(call["method"], call["path"], call.get("body"), key=key),
        }
        for call in calls(server, *ids)
    ]


if __name__ == "__main__":
    saved = Path(__file__).parent / sys.argv[1]
    archive, replies = Path(f"{saved}.db.gz"), Path(f"{saved}.json")
    if archive.exists():
        sys.exit(f"{archive.name} exists already, and a released format's files never change.")
    with (
        TemporaryDirectory() as folder,
        receiving() as receiver,
        Deployment(None, Path(folder)) as deployment,
    ):
        receiver.answer = lambda *_: (410, {})
        made = record(deployment, receiver.url)
        deployment.run("backup", "copy.db")
        archive.write_bytes(gzip.compress(Path(folder, "copy.db").read_bytes()))
        replies.write_text("[\n" + ",\n".join(map(json.dumps, made)) + "\n]\n")
        deployment.log.unlink()
