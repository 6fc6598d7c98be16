"""Every route against every scope, and what a key that is limited to one bank can learn."""

import re

from tests.support.api import ADMIN_KEY, BANK, answered
from tests.support.example import example_bank, operations, request_for

OPEN = {"check_alive", "check_ready"}
PLATFORM = {
    "score",
    "score_batch",
    "upload_records",
    "submit_record",
    "mark_record",
    "upload_marks",
    "get_record_score",
    "draw_schedules",
    "next_item",
    "draw_form",
    "get_form",
}
# Besides these, `read` may use every GET that is not in ADMIN_ALONE, and `admin` everything.
ALLOWED = {
    "score": PLATFORM,
    "submit": PLATFORM,
    "report": {
        "list_scores",
        "list_record_scores",
        "get_record_score",
        "get_score_report",
        "get_score_summary",
        "create_report_link",
    },
    "read": {
        "select_statistics",
        "select_times",
        "get_impact_table",
        "read_ratings",
        "create_report_link",
    },
}
ADMIN_ALONE = "/archive$|/security-checks"


def send(api, method, url, key):
    """With a body that no route accepts, so that nothing changes."""
    headers = {"Authorization": f"Bearer {key}" if key else "", "Content-Type": "application/json"}
    return api.client.request(method, url, headers=headers, content=b"[")


def test_every_route_against_every_scope(api):
    document = api.get("/openapi.json")
    keys = {scope: api.create_key(scope) for scope in (*ALLOWED, "admin")}
    for method, path, operation in operations(document):
        name, url = operation["operationId"], re.sub(r"{\w+}", "1", path)
        for stranger in (None, "ogive_unknown"):
            assert send(api, method, url, stranger).status_code == (200 if name in OPEN else 401), (
                name
            )
        for scope, key in keys.items():
            may = (
                scope == "admin"
                or name in OPEN | ALLOWED[scope]
                or ((scope, method) == ("read", "GET") and not re.search(ADMIN_ALONE, path))
            )
            status = send(api, method, url, key).status_code
            assert status in ((200, 404, 422) if may else (403,)), (name, scope)


def test_a_key_for_one_bank_learns_nothing_of_another(api):
    document = api.get("/openapi.json")
    ids = example_bank(api)
    api.create_bank(["a"])
    key = api.create_key("admin", banks=["exam"])
    headers = {"Authorization": f"Bearer {key}"}

    def replies():
        for method, path, _ in operations(document):
            url, options = request_for(document, method, path, ids)
            reply = api.client.request(method, url, headers=headers, **options)
            yield method, path, reply.status_code, reply.text

    while_it_exists = list(replies())
    assert api.get("/v1/banks/it-cert")["record_count"] == 82
    assert {path for _, path, status, _ in while_it_exists if status < 400} == {
        "/healthz",
        "/readyz",
        "/v1/banks",
        "/v1/audit-log",
    }
    assert not any("it-cert" in text for *_, text in while_it_exists)
    api.delete("/v1/banks/it-cert?confirm=it-cert")
    assert list(replies()) == while_it_exists
    api.get("/v1/audit-log?bank_id=it-cert", key=key, status=403)


def test_basic_credentials_can_only_read(api):
    del api.client.headers["Authorization"]
    challenged = api.client.get("/v1/banks", headers={"Accept": "text/html"})
    assert challenged.headers["www-authenticate"].startswith("Basic ")
    api.get("/v1/banks", auth=("anyone", ADMIN_KEY))
    api.get("/v1/banks", auth=(ADMIN_KEY, "wrong"), status=401)
    api.post("/v1/banks", {"id": "exam"}, auth=("anyone", ADMIN_KEY), status=401)


def test_the_audit_log_names_the_key_behind_every_change_and_no_examinee(api):
    created = api.post("/v1/keys", {"scopes": ["admin"]})
    api.client.headers["Authorization"] = f"Bearer {created['key']}"
    api.create_bank(["a"])
    api.post(f"{BANK}/items", {"items": [{"id": "a", "domain": "Networks"}]})
    api.import_version({"a": 0})
    api.import_version({"a": 0}, activate=True, status=409)
    api.put(f"{BANK}/records/private-id", {"examinee_id": "private-id", "responses": answered(a=1)})
    api.post(f"{BANK}/records/private-id/void", {"note": "private-id was ill"})
    api.post(f"/v1/calibrations/{api.post(f'{BANK}/calibrations', {'model': 'cllm'})['id']}/cancel")
    api.delete("/v1/examinees/private-id")
    api.delete(BANK)

    entries = api.get("/v1/audit-log?bank_id=exam")["items"]
    assert [entry["action"] for entry in entries] == [
        "bank.created",
        "items.saved",
        "version.created",
        "version.activated",
        "record.voided",
        "calibration.started",
        "calibration.cancelled",
        "examinee.erased",
        "bank.deleted",
    ]
    assert {entry["key_id"] for entry in entries} == {created["id"]}
    assert "private-id" not in str(entries)
    assert created["key"] not in str(api.get("/v1/audit-log"))


def test_nothing_passes_between_a_deleted_bank_and_a_new_one_of_its_id(api):
    for bank_id in ("exam", "other"):
        api.create_bank(["a"], bank_id)
    api.post(f"{BANK}/items", {"items": [{"id": "a", "answer_keys": ["the old key"]}]})
    only, both = (api.create_key("read", banks=banks) for banks in (["exam"], ["exam", "other"]))
    api.delete(BANK)
    api.create_bank(["a"])
    api.get(f"{BANK}/records", key=only, status=401)
    api.get(f"{BANK}/records", key=both, status=403)
    api.get("/v1/banks/other/records", key=both)

    successor = api.create_key("read", banks=["exam"])
    for query in ("", "?bank_id=exam"):
        entries = api.get(f"/v1/audit-log{query}", key=successor)["items"]
        assert [entry["action"] for entry in entries] == ["bank.created"]
    assert "the old key" in str(api.get("/v1/audit-log?bank_id=exam"))
