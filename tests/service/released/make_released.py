"""Records this release's format: python -m tests.service.released.make_released NAME

It saves a small database with something of every kind in it, and the replies that it gave.
"""

import gzip
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.example import BANK, example_bank, example_body, operations, request_for
from tests.support.live import Deployment

OTHER_FORMS = [
    {"item_id": "q18", "schedule": [False, True, False, False], "answers": [False, True]},
    {"item_id": "q19", "answer": "C"},
    {"item_id": "q20", "unanswered": "not_reached"},
]


def fill(server):
    ids = example_bank(server)
    server.put(
        f"{BANK}/records/sat?replace=true", {"examinee_id": "e-77", "responses": OTHER_FORMS}
    )
    server.post(
        f"{BANK}/versions", {"from_version": 1, "answer_keys": {"q19": ["C"]}, "activate": True}
    )
    server.run_job("scoring-runs", {"rescore": True, "note": "q19 was miskeyed."}, BANK)
    server.post(f"{BANK}/records/sim-1/void")
    server.delete(f"{BANK}/records/sim-2")
    return ids


def calls(server, ids):
    document = server.get("/openapi.json")
    for method, path, operation in operations(document):
        is_json = "application/json" in operation["responses"].get("200", {}).get("content", {})
        if method == "GET" and is_json:
            is_paged = any(given["name"] == "limit" for given in operation.get("parameters", ()))
            url, _ = request_for(document, method, path, ids)
            yield {"method": method, "path": url + "?limit=5" * is_paged}
    body = example_body(document, "POST", "/v1/banks/{bank}/score")
    yield {"method": "POST", "path": f"{BANK}/score", "body": body}


if __name__ == "__main__":
    saved = Path(__file__).parent / sys.argv[1]
    with TemporaryDirectory() as folder, Deployment(None, Path(folder)) as deployment:
        server = deployment.serve()
        ids = fill(server)
        key = server.create_key("read", "score")  # opens nothing but this simulated database
        made = [
            call
            | {"key": key, "reply": server.call(call["method"], call["path"], call.get("body"))}
            for call in calls(server, ids)
        ]
        deployment.run("backup", "copy.db")
        Path(f"{saved}.db.gz").write_bytes(gzip.compress(Path(folder, "copy.db").read_bytes()))
        Path(f"{saved}.json").write_text("[\n" + ",\n".join(map(json.dumps, made)) + "\n]\n")
        deployment.log.unlink()
