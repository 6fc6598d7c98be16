"""Signing in and out, what each key may do, and requests that another site has caused."""

import re
from base64 import b64encode
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa
from pydantic import SecretStr

from ogive.service.console.pages import ROUTES, overview
from ogive.service.domain.access import keys, sessions
from ogive.service.domain.access.tables import sessions as table
from ogive.service.domain.services import Services
from tests.support.api import ADMIN_KEY, BANK
from tests.support.console import HOME, Page, Visitor
from tests.support.databases import on_sqlite

OPEN = {"/sign-in", "/score-reports/{token}"}
EVERY = [
    (method, route.path)
    for route in ROUTES
    for method in sorted(route.methods - {"HEAD"})
    if route.path not in {*OPEN, "/sign-out"}
]
RECORD = "/banks/{bank}/records/{id}"
FOR_REPORT_KEYS = {
    *("/", "/banks/{bank}", "/banks/{bank}/candidates", "/banks/{bank}/scores.csv"),
    *("/banks/{bank}/results.csv", "/banks/{bank}/examinees/{id}", RECORD, f"{RECORD}/link"),
}
FOR_ADMINS = {path for method, path in EVERY if method == "POST"} | {
    *("/banks/{bank}/start", "/banks/{bank}/archive", "/banks/{bank}/archive.zip")
}


def filled(path, bank="exam"):
    return re.sub(r"{\w+}", "9", path.replace("{bank}", bank))


def is_signed_in(visitor):
    return not visitor.get("/").path.startswith("/sign-in")


def test_a_session_holds_no_key_and_ends_on_signing_out(api):
    visitor = Visitor(api, None)
    visitor.get("/sign-in")
    sent = {"token": visitor.token, "key": ADMIN_KEY}
    reply = visitor.send("POST", "/sign-in", {"Origin": "https://testserver"}, data=sent)
    cookie, token = reply.headers["set-cookie"], visitor.cookies["ogive_session"]
    assert {"HttpOnly", "SameSite=lax", "Secure", "Path=/"} <= set(cookie.split("; "))
    with api.services.database.read() as connection:
        stored = str(connection.execute(sa.select(table)).all())
    assert not any(each in stored for each in (ADMIN_KEY, keys.digest(ADMIN_KEY), token))
    assert ADMIN_KEY not in cookie

    assert is_signed_in(visitor)
    visitor.post("/sign-out")
    visitor.cookies["ogive_session"] = token  # as someone who had copied it would
    assert not is_signed_in(visitor)


def test_a_session_ends_with_its_key_and_in_time(api, monkeypatch):
    key = api.post("/v1/keys", {"scopes": ["read"]})
    visitor, operator = Visitor(api, key["key"]), Visitor(api)
    assert is_signed_in(visitor)
    operator.post(f"/keys/{key['id']}/revoke")
    assert not is_signed_in(visitor)

    later = sessions.now() + sessions.LIFETIME + timedelta(seconds=1)
    monkeypatch.setattr(sessions, "now", lambda: later)
    assert not is_signed_in(operator)


@on_sqlite
@pytest.mark.parametrize("operators_key", [ADMIN_KEY, "another key"])
def test_a_replica_knows_the_session_unless_the_operators_key_has_changed(api, operators_key):
    token = Visitor(api).cookies["ogive_session"]
    settings = api.services.settings.model_copy(update={"admin_key": SecretStr(operators_key)})
    with closing(Services(settings)) as replica:
        caller = api.client.portal.call(replica.gate.resume, token)
    assert bool(caller) == (operators_key == ADMIN_KEY)


@on_sqlite
def test_only_a_key_that_can_see_something_signs_in(api):
    visitor = Visitor(api, None)
    visitor.get("/sign-in")
    for key, told in (("wrong", "is unknown"), (api.create_key("score"), "only send sittings")):
        page = visitor.post("/sign-in", {"key": key}, status=422)
        assert told in page.text
        assert key not in page.html


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_every_page_against_every_key(api, admin):
    """The ids in the paths name nothing, so whatever is allowed changes nothing."""
    visitors = {scope: Visitor(api, api.create_key(scope)) for scope in ("report", "read")}
    api.create_bank(["a"], "other")
    outsider, stranger = Visitor(api, api.create_key("admin", banks=["other"])), Visitor(api, None)

    def status(visitor, method, path):
        data = {"token": visitor.token} if method == "POST" else None
        return visitor.send(method, path, data=data).status_code

    for method, path in EVERY:
        assert status(stranger, method, filled(path)) == 303, path
        for scope, visitor in visitors.items():
            may = path in FOR_REPORT_KEYS or (scope == "read" and path not in FOR_ADMINS)
            found = status(visitor, method, filled(path))
            assert found in ((200, 404) if may else (403,)), (scope, method, path)
        if "{bank}" in path or "key" in path:
            for bank in ("exam", "absent"):
                assert status(outsider, method, filled(path, bank)) == 403, path
    assert "exam" not in outsider.get("/").text + outsider.get("/audit-log").text.replace(
        "exam's", ""
    )
    outsider.post("/new-bank", {"id": "another"}, status=403)
    job = api.run_job("scoring-runs", {"dry_run": True})["id"]
    for method, step in (("GET", ""), ("GET", "/publish"), ("POST", "/confirm")):
        assert status(outsider, method, f"/banks/other/jobs/{job}{step}") == 404


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_no_post_acts_without_its_token_or_from_another_site(api, admin):
    anothers = Visitor(api).token
    for path in [*(path for method, path in EVERY if method == "POST"), "/sign-out", "/sign-in"]:
        for data, headers in (
            ({}, {}),
            ({"token": anothers}, {}),
            ({"token": admin.token}, {"Sec-Fetch-Site": "cross-site"}),
            ({"token": admin.token}, {"Sec-Fetch-Site": "same-site"}),
        ):
            reply = admin.send("POST", filled(path), headers, data=data | {"key": ADMIN_KEY})
            assert reply.status_code == 403, path


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_a_cookie_opens_reports_but_no_json(api, admin):
    assert "Score report" in admin.get(f"{BANK}/records/r6/report").text
    for method, path in (
        ("GET", BANK),
        ("DELETE", f"{BANK}/records/r6"),
        ("POST", f"{BANK}/score"),
    ):
        assert admin.send(method, path).status_code == 401


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_http_basic_reads_pages_and_changes_nothing(api):
    visitor, report = Visitor(api, None), f"{BANK}/records/r6/report"
    assert visitor.send("GET", report).headers["www-authenticate"].startswith("Basic ")
    basic = {"Authorization": "Basic " + b64encode(f"anyone:{ADMIN_KEY}".encode()).decode()}
    for path in ("/", HOME, report):
        reply = visitor.send("GET", path, basic)
        assert reply.status_code == 200
        assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]
    assert "you can only look" in visitor.send("GET", "/new-bank", basic).text
    for headers in (basic, {"Authorization": f"Bearer {ADMIN_KEY}"}):
        reply = visitor.send("POST", "/new-bank", headers, data={"id": "new"})
        assert reply.headers["location"] == "/sign-in"


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_signing_in_leads_back_to_the_page_and_never_to_another_host(api):
    visitor = Visitor(api, None)
    form = visitor.get(f"{HOME}/candidates?q=e%203")
    assert visitor.post(form.path, {"key": ADMIN_KEY}).path == f"{HOME}/candidates?q=e+3"
    for target in ("//example.com", "/example.com", "\\example.com", "https://example.com", "\t/x"):
        visitor.get("/sign-in")
        sent = {"token": visitor.token, "key": ADMIN_KEY}
        reply = visitor.send("POST", "/sign-in", params={"next": target}, data=sent)
        assert reply.headers["location"] == "/"


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_behind_a_proxy_the_cookie_and_every_address_have_its_prefix(api, monkeypatch):
    monkeypatch.setattr(api.client.app, "root_path", "/ogive")
    visitor, path = Visitor(api, None), f"/ogive{HOME}/records/r6"
    form = visitor.get(path)
    reply = visitor.send("POST", form.path, data={"token": visitor.token, "key": ADMIN_KEY})
    assert (reply.headers["location"], "Path=/ogive/;" in reply.headers["set-cookie"]) == (
        path,
        True,
    )
    page = visitor.get(path)
    addresses = [*page.links, *re.findall(r'action="([^"]*)"', page.html)]
    assert [each for each in addresses if not each.startswith("/ogive/")] == ["#content"]
    assert "http://testserver/ogive/score-reports/" in visitor.post(f"{path}/link").text


@on_sqlite
@pytest.mark.usefixtures("scored")
def test_errors_are_pages_with_a_way_on(api, admin, monkeypatch):
    def fail(*_):
        raise RuntimeError("a private detail")

    monkeypatch.setattr(overview, "get_overview", fail)
    for path, status, sentence in (
        ("/no/such/page", 404, "There is no page at this address."),
        ("/banks/exan", 404, "There is no bank 'exan'."),
        (f"{HOME}/versions/99999999999999999999", 404, "The bank has no such version."),
        (f"{BANK}/records/nobody/report", 404, "The bank has no record 'nobody'."),
        ("/sign-out", 405, "There is no page at this address."),
        (HOME, 500, "This is a fault in ogive."),
    ):
        page = admin.get(path, status)
        assert sentence in page.text
        assert "Go to the bank" in page.text
        assert "private" not in page.html
    too_long = admin.send("POST", "/new-bank", data={"token": admin.token, "id": "x" * 2**21})
    assert "That is too large" in Page(too_long).text
    api.get("/v1/no/such/path", status=404, headers={"Accept": "text/html"})
