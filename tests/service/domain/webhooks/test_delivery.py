"""Banks' webhooks and the operator's, delivered in this process and on a clock of the test's."""

import os
import ssl
import subprocess
import threading
import time
from datetime import timedelta
from email.utils import format_datetime

import httpx
import pytest
from standardwebhooks import WebhookVerificationError

from ogive.service.api.events import EVENTS
from ogive.service.domain.services import Services
from ogive.service.domain.webhooks import actions, courier, hosts, schedule, webhooks
from ogive.service.kit.database import now
from tests.support.api import BANK, answered, places
from tests.support.receiver import SECRET, deliver, receiving
from tests.support.records import simulated

HOOKS = f"{BANK}/webhooks"


@pytest.fixture
def settings():
    return {"webhook_hosts": "127.0.0.1", "webhook_secret": SECRET}


@pytest.fixture
def receiver(api, monkeypatch):
    monkeypatch.setattr(httpx, "create_ssl_context", lambda: False)  # which takes long to load
    api.create_bank(["a"])
    api.import_version({"a": 0})
    with receiving() as server:
        yield server


@pytest.fixture
def hook(api, receiver):
    return api.post(HOOKS, {"url": receiver.url}, status=201)


@pytest.fixture
def after(api, receiver, monkeypatch):
    """Lets time pass, delivers, and says how many requests that made."""
    passed = []
    for module in (schedule, webhooks):
        monkeypatch.setattr(module, "now", lambda: now() + sum(passed, timedelta()))

    def let_pass(**duration):
        passed.append(timedelta(**duration))
        before = len(receiver.requests)
        deliver(api.services)
        return len(receiver.requests) - before

    return let_pass


def sit(api, *examinees, bank=BANK):
    for name in examinees:
        api.put(f"{bank}/records/{name}", {"examinee_id": name, "responses": answered(a=1)})


def stop_the_clock(monkeypatch):
    """So that no wait ever ends."""
    moment = now()
    monkeypatch.setattr(schedule, "now", lambda: moment)


def state(api, hook):
    found = api.get(f"{HOOKS}/{hook['id']}")
    return found["status"], found["pending"], found["failed"]


def test_each_webhook_gets_its_banks_chosen_events_under_its_own_secret(api, receiver, hook):
    other = "/v1/banks/other"
    api.create_bank(["a"], "other")
    chosen = {"url": f"{receiver.url}/other", "events": ["version.activated", "score.voided"]}
    theirs = api.post(f"{other}/webhooks", chosen)
    api.import_version({"a": 0}, bank=other)
    sit(api, "theirs", bank=other)
    api.post(f"{other}/records/theirs/void")
    sit(api, "ours")
    api.calibrate("rasch", ending="failed")
    deliver(api.services)

    found = [receiver.events("/", hook["secret"]), receiver.events("/other", theirs["secret"])]
    assert [[(e["type"], e["data"]["bank_id"]) for e in each.values()] for each in found] == [
        [("score.issued", "exam"), ("calibration.finished", "exam")],
        [("version.activated", "other"), ("score.voided", "other")],
    ]
    for event in (found[0] | found[1]).values():
        described = EVENTS[event["type"]].model_validate(event)
        assert dict(described.data).keys() == event["data"].keys()
    assert api.get("/openapi.json")["webhooks"].keys() == EVENTS.keys()
    with pytest.raises(WebhookVerificationError):
        receiver.events("/", theirs["secret"])
    api.get(f"{other}/webhooks/{hook['id']}", status=404)
    assert hook["secret"] not in str([api.get(path) for path in (HOOKS, "/v1/audit-log")])


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://hooks.example.com/x", True),
        ("https://HOOKS.example.com:8443/", True),
        ("https://a.b.example.org/", True),
        ("https://port.example.net/", True),
        ("http://port.example.net/", False),
        ("https://example.org/", False),
        ("https://hooks.example.com.example.net/", False),
        ("https://hooks.example.com@example.net/", False),
        ("https://example.net/.example.org", False),
    ],
)
def test_which_hosts_are_allowed(url, allowed):
    listed = "hooks.example.com", "*.example.org", "port.example.net:443"
    assert (hosts.is_allowed(url, listed), hosts.is_allowed(url, ())) == (allowed, False)


def test_only_allowed_hosts_are_taken_or_sent_to(api, receiver, hook):
    elsewhere = {"url": receiver.url.replace("127.0.0.1", "localhost")}
    for method, path in [("POST", HOOKS), ("PATCH", f"{HOOKS}/{hook['id']}")]:
        assert places(api.call(method, path, elsewhere, status=422)) == [
            ("host_not_allowed", "url")
        ]
    sit(api, "x")
    deliver(api.services, api.services.settings.model_copy(update={"webhook_hosts": ()}))
    assert (receiver.requests, state(api, hook)) == ([], ("active", 1, 0))


@pytest.mark.parametrize("overlap", [0, 60])
def test_an_old_secret_signs_only_during_the_overlap(api, receiver, hook, overlap):
    rotated = api.post(f"{HOOKS}/{hook['id']}/rotate-secret", {"overlap_seconds": overlap})
    sit(api, "x")
    deliver(api.services)
    assert receiver.events(secret=rotated["secret"])
    if overlap:
        assert receiver.events(secret=hook["secret"])
    else:
        with pytest.raises(WebhookVerificationError):
            receiver.events(secret=hook["secret"])


def test_what_is_erased_during_a_round_is_not_sent(api, receiver, hook):
    sit(api, "first", "erased", "last")
    receiver.answer = lambda *_: api.delete("/v1/examinees/erased") and (204, {})
    deliver(api.services)
    events = receiver.events(secret=hook["secret"]).values()
    assert [event["data"]["examinee_id"] for event in events] == ["first", "last"]


def test_once_an_address_has_taken_an_event_it_gets_several_at_a_time(api, receiver, hook):
    sit(api, "alone", "refused", *"abcde", "later")
    together = threading.Barrier(courier.MOST_AT_ONCE, timeout=10)

    def answer(_, event):
        if (examinee := event["data"]["examinee_id"]) not in ("alone", "later"):
            together.wait()
        return 500 if examinee == "refused" else 204, {}

    receiver.answer = answer
    deliver(api.services)
    assert (len(receiver.requests), state(api, hook)) == (8, ("active", 1, 0))
    waiting = api.get(f"{HOOKS}/{hook['id']}/events")["items"]
    assert [event["attempts"] for event in waiting] == [1]


def test_a_failing_address_waits_longer_each_time_then_gives_up_until_a_replay(
    api, receiver, hook, after
):
    sit(api, *"abcdefghijklmn")
    receiver.answer = lambda *_: (500, {})
    assert [after(hours=1) for _ in range(11)] == [1] * 11
    assert [after(minutes=9), after(minutes=4)] == [0, 1]
    assert [after(days=3), after(days=1), state(api, hook)] == [1, 0, ("active", 0, 14)]
    assert "ogive_webhooks_failed 14.0" in api.get("/metrics")
    assert api.get("/v1/webhooks")["items"][0]["last_error"] == "status 500"
    assert api.get(f"{HOOKS}/{hook['id']}/events")["items"][0]["failed"]

    receiver.answer = lambda *_: (204, {})
    assert api.post(f"{HOOKS}/{hook['id']}/replay") == {"events": 14}
    assert [after(), state(api, hook)] == [14, ("active", 0, 0)]


def test_one_refused_event_holds_up_no_other(api, receiver, hook, after):
    sit(api, "refused")
    receiver.answer = lambda _, event: (500 if "refused" in str(event) else 204, {})
    assert [after(hours=1) for _ in range(12)] == [1] * 12
    sit(api, "next")
    assert [after(seconds=2), state(api, hook)] == [1, ("active", 1, 0)]


@pytest.mark.parametrize(
    "refused", [range(0, 60, 10), range(1, 60, 2), range(20)], ids=["a few", "half", "a run"]
)
def test_refused_events_make_no_other_wait(api, receiver, hook, monkeypatch, refused):
    api.post(f"{BANK}/records", {"records": simulated(60, items=["a"])})
    api.run_job("scoring-runs", {})
    names = [entry["record_id"] for entry in api.get(f"{BANK}/scores")["items"]]
    unwanted = {names[at] for at in refused}
    receiver.answer = lambda _, event: (500 if event["data"]["record_id"] in unwanted else 204, {})
    stop_the_clock(monkeypatch)
    while schedule.due_webhooks(api.services.database):
        deliver(api.services)
    sent = {event["data"]["record_id"] for event in receiver.events(secret=hook["secret"]).values()}
    assert sent >= set(names) - unwanted
    assert state(api, hook) == ("active", len(unwanted), 0)


def test_a_receiver_that_is_down_is_soon_left_alone(api, receiver, hook, after):
    sit(api, *"abcdefgh")
    receiver.answer = lambda *_: (503, {})
    assert [after() for _ in range(5)] == [1, 1, 1, 0, 0]


def test_429_pauses_an_address_that_takes_other_events(api, receiver, hook, monkeypatch):
    sit(api, *"abcdefghij")
    receiver.answer = lambda _, event: (429 if event["data"]["examinee_id"] == "c" else 204, {})
    stop_the_clock(monkeypatch)
    for _ in range(2):
        deliver(api.services)
    assert state(api, hook) == ("active", 4, 0)


def test_a_success_whose_body_is_cut_off_is_a_success(api, receiver, hook):
    sit(api, "x")
    receiver.answer = lambda *_: (200, {"Content-Length": "100"})
    deliver(api.services)
    assert state(api, hook) == ("active", 0, 0)


def test_a_tls_error_after_the_handshake_is_a_failure_like_any_other(api, after, tmp_path):
    def garble(request, _):
        os.write(request.connection.fileno(), b"\x17\x03\x03\x00\x20" + bytes(32))
        raise ConnectionError

    pem, tls = tmp_path / "receiver.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=receiver"]
    subprocess.run([*request, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    tls.load_cert_chain(pem)
    with receiving(tls=tls) as garbling:
        garbling.answer = garble
        hook = api.post(HOOKS, {"url": garbling.url})
        sit(api, "x")
        after()
        assert api.get(f"{HOOKS}/{hook['id']}")["last_error"] == "SSLError"
        assert api.get(f"{HOOKS}/{hook['id']}/events")["items"][0]["attempts"] == 1
        after(days=4)
    assert "ogive_webhooks_failed 1.0" in api.get("/metrics")


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_kept_to(api, receiver, hook, after, as_date):
    sit(api, "x", "y")
    header = format_datetime(now() + timedelta(hours=1), usegmt=True) if as_date else "3600"
    receiver.answer = lambda *_: (429, {"Retry-After": header})
    assert [after(), after(minutes=50), after(minutes=11)] == [1, 0, 1]


def test_410_stops_an_address_and_a_new_one_gets_all_its_events(api, receiver, hook, after):
    sit(api, "x", "y")
    receiver.answer = lambda request, _: (410 if request.path == "/" else 204, {})
    assert after() == 1
    sit(api, "z")
    assert [after(hours=1), state(api, hook)] == [0, ("gone", 0, 3)]
    api.call("PATCH", f"{HOOKS}/{hook['id']}", {"url": f"{receiver.url}/new"})
    assert after() == len(receiver.events("/new", hook["secret"])) == 3


def test_a_reply_that_trickles_runs_out_of_time(api, receiver, hook, monkeypatch):
    def trickle(request, _):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        for _ in range(3000):
            time.sleep(0.01)
            request.wfile.write(b"x")

    monkeypatch.setattr(courier, "TIMEOUT_SECONDS", 0.3)
    receiver.answer = trickle
    sit(api, "x")
    deliver(api.services)
    assert api.get(f"{HOOKS}/{hook['id']}")["last_error"] == "TimeoutError"


@pytest.mark.parametrize("between", [[], [()]], ids=["at once", "after none"])
def test_the_operators_new_address_gets_the_old_ones_events(api, receiver, between):
    def restart_with(paths):
        urls = [receiver.url + path for path in paths]
        services = Services(api.services.settings.model_copy(update={"webhook_urls": urls}))
        actions.adopt_settings(services)
        api.services.outbox = services.outbox
        services.close()

    restart_with(["/kept", "/old"])
    sit(api, "x")
    for paths in (*between, ["/new", "/kept"]):
        restart_with(paths)
    deliver(api.services)
    assert sorted(path for path, *_ in receiver.requests) == ["/kept", "/new"]
    assert receiver.events("/new") == receiver.events("/kept")
    assert [hook["url"] for hook in api.get("/v1/webhooks")["items"]] == [receiver.url] * 2
