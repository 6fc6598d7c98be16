"""Keys that expire, the banks that a key names, and retries of requests that make secrets."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import sqlalchemy as sa

from ogive.service.domain.access import schemas, sessions
from ogive.service.kit.database import metadata, now
from tests.support.api import BANK, places
from tests.support.console import Visitor
from tests.support.databases import on_sqlite

READ = {"scopes": ["read"]}
ONCE = {"Idempotency-Key": "first"}
HOOKS, HOOK = f"{BANK}/webhooks", {"url": "https://hooks.example.com/"}


def tables_with(api, text):
    with api.services.database.read() as connection:
        return [
            name
            for name, table in metadata.tables.items()
            if any(text in str(list(row)) for row in connection.execute(sa.select(table)))
        ]


def logged(api, action):
    return [entry for entry in api.get("/v1/audit-log")["items"] if entry["action"] == action]


def test_a_key_and_its_sessions_stop_when_it_expires(api, monkeypatch):
    end = now() + timedelta(hours=1)
    made = api.post("/v1/keys", READ | {"expires_at": end.isoformat()})
    lasting, visitor = api.create_key("read"), Visitor(api, made["key"])
    api.get("/v1/banks", key=made["key"])
    assert visitor.get("/keys").path == "/keys"

    for module in (schemas, sessions):
        monkeypatch.setattr(module, "now", lambda: end)
    assert "expired" in api.get("/v1/banks", key=made["key"], status=401)["detail"]
    assert visitor.send("GET", "/keys").status_code != 200
    listed = api.get("/v1/keys", key=lasting)["items"]
    assert {key["expires_at"] for key in listed} == {None, made["expires_at"]}
    assert "Expired" in Visitor(api, lasting).get("/keys").text


@on_sqlite
def test_the_console_makes_a_key_that_expires(api):
    admin, asked = Visitor(api), {"name": "auditor", "scopes": "read"}
    admin.get("/new-key")
    assert "future" in admin.post("/new-key", asked | {"expires_at": "2020-01-01"}, 422).text
    assert "no bank 'exma'" in admin.post("/new-key", asked | {"banks": "exma"}, 422).text
    admin.post("/new-key", asked | {"expires_at": "2999-03-01"})
    assert [key["expires_at"] for key in api.get("/v1/keys")["items"]] == ["2999-03-01T00:00:00Z"]


def test_no_key_is_made_for_a_bank_that_does_not_exist(api):
    api.create_bank(["a"])
    problem = api.post("/v1/keys", READ | {"banks": ["exam", "another"]}, status=422)
    assert places(problem) == [("unknown_bank", "banks[1]")]
    assert api.get("/v1/keys")["items"] == []


def test_a_retry_gets_the_same_key_and_its_secret_is_not_stored(api):
    with ThreadPoolExecutor(4) as pool:
        first, *rest = pool.map(lambda _: api.post("/v1/keys", READ, headers=ONCE), range(4))
    assert rest == [first] * 3
    assert len(api.get("/v1/keys", key=first["key"])["items"]) == 1
    assert len(logged(api, "key.created")) == 1
    assert tables_with(api, first["key"].removeprefix("ogive_")) == []
    other = api.post("/v1/keys", {"scopes": ["admin"]}, headers=ONCE, status=422)
    assert places(other) == [("idempotency_key_reused", "header.Idempotency-Key")]

    theirs = api.post("/v1/keys", READ, headers=ONCE, key=api.create_key("admin"))
    assert theirs["key"] != first["key"]
    api.delete(f"/v1/keys/{first['id']}")
    assert api.post("/v1/keys", READ, headers=ONCE)["revoked_at"]
    api.get("/v1/keys", key=first["key"], status=401)


def test_a_retry_makes_no_second_webhook_or_secret(api):
    api.create_bank(["a"])
    first = api.post(HOOKS, HOOK, headers=ONCE)
    assert api.post(HOOKS, HOOK, headers=ONCE) == first
    assert len(api.get(HOOKS)["items"]) == 1
    api.post(HOOKS, HOOK | {"events": ["score.issued"]}, headers=ONCE, status=422)

    rotate, again = f"{HOOKS}/{first['id']}/rotate-secret", {"Idempotency-Key": "second"}
    rotated = api.post(rotate, headers=again)
    assert api.post(rotate, headers=again) == rotated != first
    assert len(logged(api, "webhook.rotated")) == 1
    assert tables_with(api, first["secret"]) == tables_with(api, rotated["secret"]) == ["webhooks"]
    assert rotated["secret"] not in str(api.post(HOOKS, HOOK, headers=ONCE, status=409))
    api.post(f"{HOOKS}/{api.post(HOOKS, HOOK)['id']}/rotate-secret", headers=again, status=422)
    api.delete(f"{HOOKS}/{first['id']}")
    api.post(HOOKS, HOOK, headers=ONCE, status=409)
