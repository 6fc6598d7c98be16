"""Links that open one score report, and the branding on it."""

from base64 import b64encode
from datetime import timedelta

import pytest
import sqlalchemy as sa

from ogive.service.domain.reports import links
from ogive.service.domain.reports.tables import signers
from tests.support.api import BANK, places, right
from tests.support.console import HOME, Visitor
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, PASS_AT_520

THEIRS = {"examinee_id": "7001", "responses": right(6, DIFFICULTIES)}
PNG = b"\x89PNG\r\n\x1a\n" + b"pixels"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def set_up(api):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520)
    api.put(f"{BANK}/records/r", THEIRS | {"attributes": {"Full name": "Candidate <7001>"}})


def link(api, record="r", **body):
    return api.post(f"{BANK}/records/{record}/report-links", body, status=201)["url"]


@pytest.fixture
def candidate(api):
    set_up(api)
    return Visitor(api, None)


@on_sqlite
def test_a_link_opens_one_report_until_it_expires(api, candidate, monkeypatch):
    api.put(f"{BANK}/records/other", THEIRS | {"examinee_id": "7002"})
    url, other = link(api, expires_in=60), link(api, "other")
    page = candidate.get(url)
    assert ("Candidate 7001" in page.text, page.links) == (True, [])
    assert "7001" not in url.partition("/score-reports/")[2].split(".")

    signer, expiry, signature = url.split(".")
    for forged in (
        (signer, str(int(expiry) + 1), signature),
        (other.split(".")[0], expiry, signature),
        (signer, *other.split(".")[1:]),
        (signer, expiry, "0" * 40),
        (signer, expiry, "é"),
    ):
        assert "Ask the organisation" in candidate.get(".".join(forged), 404).text
    later = links.now() + timedelta(seconds=62)
    monkeypatch.setattr(links, "now", lambda: later)
    candidate.get(url, 404)
    candidate.get(other)


@pytest.mark.parametrize("erased", ["/examinees/7001", "/records/r", "?confirm=exam"])
def test_a_link_stays_dead_when_its_ids_are_used_again(api, candidate, erased):
    url = link(api)
    api.delete(BANK + erased)
    if "confirm" in erased:
        set_up(api)
    else:
        api.put(f"{BANK}/records/r", THEIRS)
    candidate.get(link(api))
    candidate.get(url, 404)


def test_a_link_does_not_follow_a_record_to_another_examinee(api, candidate):
    url = link(api)
    api.put(f"{BANK}/records/r?replace=true", THEIRS | {"examinee_id": "7002"})
    candidate.get(url, 404)
    anothers = link(api)
    api.delete(f"{BANK}/examinees/7001")
    with api.services.database.read() as connection:
        assert connection.scalars(sa.select(signers.c.examinee_id)).all() == ["7002"]
    candidate.get(anothers)


@on_sqlite
def test_a_link_shows_only_a_score_in_force_and_can_be_withdrawn(api, candidate):
    url = link(api)
    api.post(f"{BANK}/records/r/void", {})
    assert "void" not in candidate.get(url, 404).text
    api.post(f"{BANK}/records/r/report-links", {}, status=404)
    api.post(f"{BANK}/records/r/reinstate", {})
    candidate.get(url)
    api.delete(f"{BANK}/records/r/report-links")
    candidate.get(url, 404)
    for seconds in (0, 10**9):
        api.post(f"{BANK}/records/r/report-links", {"expires_in": seconds}, status=422)


@on_sqlite
@pytest.mark.parametrize("settings", [{"public_origin": "https://exams.example.com"}])
def test_a_link_has_the_address_that_the_operator_states(api, candidate):
    assert link(api).startswith("https://exams.example.com/score-reports/")


def test_a_report_has_the_banks_name_logo_and_note_and_the_candidates_name(api, candidate):
    branding = {"note": "Appeal <b>soon</b>.\nGood luck.", "name_attribute": "full NAME"}
    saved = api.put(f"{BANK}/branding", branding | {"logo": b64encode(PNG).decode()})
    assert saved == api.get(f"{BANK}/branding") == api.put(f"{BANK}/branding", saved)
    api.call("PATCH", BANK, {"title": "Nursing"})
    page = candidate.get(link(api))
    assert "Nursing Name Candidate <7001>" in page.text
    assert "Appeal <b>soon</b>. Good luck." in page.text
    assert f'src="data:image/png;base64,{b64encode(PNG).decode()}"' in page.html


@on_sqlite
def test_a_logo_is_a_small_png_or_jpeg_whatever_it_is_called(api, candidate):
    admin = Visitor(api)
    admin.post(f"{HOME}/settings", logo=PNG)
    for image in (SVG, PNG + bytes(300_000)):
        logo = f"data:image/png;base64,{b64encode(image).decode()}"
        refusal = api.put(f"{BANK}/branding", {"logo": logo}, status=422)
        assert places(refusal) == [("value_error", "logo")]
        assert "A logo" in admin.post(f"{HOME}/settings", {"title": "New"}, 422, logo=image).text
    admin.post(f"{HOME}/settings", {"note": "One.\r\nTwo."})
    kept = api.get(f"{BANK}/branding")
    assert (kept["note"], bool(kept["logo"]), api.get(BANK)["title"]) == ("One.\nTwo.", True, None)
    admin.post(f"{HOME}/settings", {"no_logo": "on"})
    assert api.get(f"{BANK}/branding")["logo"] is None
