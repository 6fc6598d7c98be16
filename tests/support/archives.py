"""Archives for tests: a second server to restore on, a bank with everything, and editing a zip."""

import json
from contextlib import contextmanager
from hashlib import sha256
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from fastapi.testclient import TestClient

from ogive.service.kit import helpers
from ogive.service.settings import Settings
from tests.support.api import ADMIN_KEY, BANK, Api
from tests.support.records import SCALE

LETTERS = list("abcdef")
ITEMS = [
    *({"id": item, "answer_keys": ["A"], "domain": "Core"} for item in LETTERS),
    {"id": "dropped"},
    {"id": "essay", "scores": [0, 0.5, 1, 1.5, 2], "status": "pretest", "enemies": ["a"]},
    {"id": "domc", "domc": {"keys": 1, "options": 3}, "option_ids": ["x", "y", "z"]}
    | {"answer_keys": ["y"], "status": "pretest"},
]
LOGO = "data:image/png;base64,iVBORw0KGgo="


@pytest.fixture
def in_this_process(monkeypatch):
    """Any zip goes to a helper process, which takes seconds to start."""
    monkeypatch.setattr(helpers, "LIGHT_BYTES", 2**62)


@contextmanager
def another_server(app, database_url, folder):
    """The application in this process, on a database of its own."""
    app.state.settings = Settings(
        database_url=database_url,
        admin_key=ADMIN_KEY,
        data_dir=folder,
        webhook_hosts="hooks.example.com",  # no worker runs, so nothing is sent
    )
    with TestClient(app, headers={"Authorization": f"Bearer {ADMIN_KEY}"}) as client:
        yield Api(client, client.app_state["services"])


def download(api, bank=BANK, key=ADMIN_KEY, **query):
    headers = {"Authorization": f"Bearer {key}"}
    reply = api.client.get(f"{bank}/archive", params=query, headers=headers)
    return reply.raise_for_status().content


def restore(api, archive, bank=BANK, status=201, **options):
    return api.put(f"{bank}/archive", content=archive, status=status, **options)


def unzipped(archive):
    """By name, each file's lines as a list of objects; and the manifest."""
    with ZipFile(BytesIO(archive)) as files:
        texts = {name: files.read(name) for name in files.namelist()}
    return {
        name: json.loads(text) if name == "manifest.json" else [*map(json.loads, text.splitlines())]
        for name, text in texts.items()
    }


def zipped(files, packing=ZIP_DEFLATED, folder=""):
    """The reverse of `unzipped`, with the manifest made to fit. Bytes go in as they are."""
    lines = {name: own for name, own in files.items() if isinstance(own, list)}
    texts = files | {
        name: "".join(json.dumps(line) + "\n" for line in own).encode()
        for name, own in lines.items()
    }
    if isinstance(manifest := files.get("manifest.json"), dict):
        listed = {
            name: {
                "lines": len(lines[name]) if name in lines else stated["lines"],
                "sha256": sha256(texts.get(name, b"")).hexdigest(),
            }
            for name, stated in manifest["files"].items()
        }
        texts["manifest.json"] = json.dumps(manifest | {"files": listed})
    with ZipFile(made := BytesIO(), "w", packing) as archive:
        for name, text in texts.items():
            archive.writestr(folder + name, text)
    return made.getvalue()


def paper(answers, **fields):
    pairs = zip(LETTERS, answers, strict=True)
    return {"responses": [{"item_id": i, "answer": each} for i, each in pairs], **fields}


def next_item(api, record_id, given, bank=BANK):
    responses = [{"item_id": item, "answer": "A"} for item in given]
    asked = {"record_id": record_id, "responses": responses}
    return api.post(f"{bank}/forms/adaptive/next-item", asked)["item_id"]


def fill(api):
    """Make a small simulated bank with a row in every table, and return some of its ids."""
    api.create_bank(ITEMS)
    api.delete(f"{BANK}/items/dropped")  # which leaves a vacant slot
    api.call("PATCH", BANK, {"title": "Prüfung", "reported_attributes": ["site"]})
    api.put(f"{BANK}/branding", {"note": "Appeals\nwithin 30 days", "logo": LOGO})
    api.put(f"{BANK}/forms/A", {"items": LETTERS, "pretest": ["essay", "domc"]})
    api.put(f"{BANK}/forms/drawn", {"items": LETTERS, "drawn": {"length": 4, "max_exposure": 1}})
    rules = {"min_items": 3, "max_items": 3, "max_exposure": 0.9}
    api.put(f"{BANK}/forms/adaptive", {"items": LETTERS, "adaptive": rules})
    sittings = [
        paper(
            ["AB"[(at * 7 + item * 3) % 11 > at % 10] for item in range(6)],
            id=f"sitting-{at}",
            examinee_id=f"person-{at}",
            form_id="A",
            taken_at="2027-03-01T09:00:00-07:00",
            attributes={"site": "Zürich"},
        )
        for at in range(30)
    ]
    first = api.post(f"{BANK}/records", {"records": sittings})["upload_id"]
    request = {"items": LETTERS, "upload_id": first, "without_record_ids": ["sitting-29"]}
    calibration = api.calibrate("rasch", **request)
    cuts = [{"label": "pass", "raw_score": 4, "form_id": "A"}]
    once = {"Idempotency-Key": "publish"}
    publish = {"calibration_id": calibration["id"], "reporting": {"scale": SCALE, "cuts": cuts}}
    api.post(f"{BANK}/versions", publish, headers=once)
    api.run_job("tunings", {})
    api.run_job("scoring-runs", {})
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["f"], "activate": True})
    run = api.post(f"{BANK}/scoring-runs", {"rescore": True}, headers={"Idempotency-Key": "run"})
    api.run_jobs()
    assert api.get(f"/v1/scoring-runs/{run['id']}?wait=120")["result"]["level_changes"]

    api.post(f"{BANK}/records/sitting-1/hold", {"reason": "proctor"})
    api.post(f"{BANK}/records/sitting-2/void", {"note": "person-2 was ill"})
    api.delete(f"{BANK}/examinees/person-3")
    mistaken = [sittings[4] | paper("BBBBBB"), paper("AAAAAA", id="mistaken", form_id="A")]
    query = "replace=true&hold_reason=late"
    upload = api.post(f"{BANK}/records?{query}", {"records": mistaken})["upload_id"]
    waiting = paper("AAABBB", form_id="A")
    waiting["responses"][-1] = {"item_id": "f", "pending": True}
    waiting["responses"][:0] = [
        {"item_id": "domc", "order": ["z", "y", "x"], "answers": [False, True], "seconds": 12.5},
        {"item_id": "essay", "score": 1.5},
    ]
    api.put(f"{BANK}/records/waiting", waiting)
    api.post(f"{BANK}/forms/drawn/draws", {"record_id": "drawing"})
    next_item(api, "adapting", [])
    link = api.post(f"{BANK}/records/sitting-5/report-links", {})["url"]
    webhook = {"url": "https://hooks.example.com/ogive", "events": ["calibration.finished"]}
    secret = api.post(f"{BANK}/webhooks", webhook, headers={"Idempotency-Key": "hook"})["secret"]
    return {"upload": upload, "run": run["id"], "link": link, "secret": secret, "publish": publish}
