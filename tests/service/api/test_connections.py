"""Clients that go silent or go away."""

import asyncio
from contextlib import contextmanager

import pytest

from ogive.service.kit import helpers
from ogive.service.web import downloads, receiving
from tests.support.api import ADMIN_KEY, BANK
from tests.support.records import DIFFICULTIES, simulated

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

EMPTY = {"type": "http.request"}
GONE = {"type": "http.disconnect"}


@pytest.fixture(autouse=True)
def _bank(api, monkeypatch):
    monkeypatch.setattr(receiving, "SILENT_SECONDS", 0.2)
    api.create_bank(DIFFICULTIES)
    api.post(f"{BANK}/records", {"records": simulated(20)})


def exchange(api, method, path, receive, send=None, key=ADMIN_KEY):
    """As the server would call the application. Returns the status of the reply."""
    statuses = []
    headers = [(b"authorization", f"Bearer {key}".encode()), (b"accept", b"text/csv")]
    scope = {"type": "http", "method": method, "path": path, "raw_path": path.encode()}
    scope |= {"headers": headers, "query_string": b"", "state": {"services": api.services}}

    async def note(message):
        statuses.append(message.get("status"))
        if send and len(statuses) > 1:
            await send()

    api.client.portal.call(api.client.app, scope, receive, note)
    return statuses[0]


def silence():
    return asyncio.sleep(600)


async def trickle():
    await asyncio.sleep(0.02)
    return {"type": "http.request", "body": b" ", "more_body": True}


@pytest.mark.parametrize("receive", [silence, trickle])
@pytest.mark.parametrize("path", ["records", "score"])
def test_a_body_that_stops_arriving_is_refused(api, path, receive):
    assert exchange(api, "POST", f"{BANK}/{path}", receive) == 408


@pytest.mark.parametrize("leaves", [True, False])
def test_a_download_that_is_dropped_or_unread_lets_go_of_its_file(api, monkeypatch, leaves):
    files, spool = [], downloads.spool

    @contextmanager
    def watched():
        with spool() as opened:
            files.append(opened[0])
            yield opened

    monkeypatch.setattr(downloads, "spool", watched)
    monkeypatch.setattr(downloads, "CHUNK_BYTES", 10)
    receive = (lambda: asyncio.sleep(0.05, GONE)) if leaves else silence
    assert exchange(api, "GET", f"{BANK}/records", receive, silence) == 200
    assert [file.closed for file in files] == [True]


def test_heavy_work_ends_when_its_client_goes(api, monkeypatch):
    monkeypatch.setattr(helpers, "LIGHT_BYTES", 0)
    monkeypatch.setattr(api.services.helpers, "_in_process", lambda *_: silence())
    messages = [GONE, EMPTY]
    assert exchange(api, "GET", f"{BANK}/records", lambda: asyncio.sleep(0, messages.pop())) == 422


def test_a_slow_body_does_not_carry_a_key_into_a_new_bank_of_the_same_id(api, monkeypatch):
    def start_over():
        api.delete(f"{BANK}?confirm=exam")
        api.create_bank(DIFFICULTIES)
        return EMPTY

    monkeypatch.setattr(receiving, "SILENT_SECONDS", 60)
    monkeypatch.setattr(receiving, "LEASE_SECONDS", 0)
    key, receive = api.create_key("read", banks=["exam"]), lambda: asyncio.to_thread(start_over)
    assert exchange(api, "POST", f"{BANK}/statistics", receive, key=key) == 401
