"""The pages, in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from ogive.service.cli import simulated
from tests.shared_data import DATA, needs_shared_data
from tests.support.api import ADMIN_KEY, BANK
from tests.support.live import Deployment
from tests.support.records import SCALE

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = "<script>document.title='run'<\\script><img src=x>"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with Deployment(None, tmp_path_factory.mktemp("served")) as processes:
        yield processes


@pytest.fixture(scope="module")
def server(deployment):
    """Five simulated items, whose ids, domain, title and examinee all look like markup."""
    server = deployment.serve()
    responses = simulated.standard_test("2pl", 5, 300, seed=2).responses
    records = simulated.as_records(responses)
    for record in records:
        record["responses"][0] = {"item_id": HOSTILE, "correct": True}
    items = [{"id": response["item_id"], "domain": HOSTILE} for response in records[0]["responses"]]
    server.post("/v1/banks", {"id": "exam", "title": HOSTILE, "items": items})
    server.post(f"{BANK}/records", {"records": records})
    server.calibration = server.calibrate("2pl")
    reporting = {"scale": SCALE, "cuts": [{"label": HOSTILE, "theta": 0}], "min_items": 5}
    server.publish(server.calibration, reporting=reporting)
    server.score = server.put(
        f"{BANK}/records/r", records[0] | {"id": "r", "examinee_id": HOSTILE}
    )["score"]
    return server


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, server):
    credentials = {"username": "anyone", "password": ADMIN_KEY}
    with browser.new_context(base_url=server.url, http_credentials=credentials) as context:
        page, complaints = context.new_page(), []
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "console", lambda line: "favicon" in str(line.location) or complaints.append(line.text)
        )
        yield page
        assert complaints == []


def shows_text_as_text(page):
    return HOSTILE in page.inner_text("body") and page.locator("img").count() == 0


def test_the_score_report_is_one_page_for_the_candidate(page, server):
    page.goto(f"{BANK}/records/r/report")
    text = page.inner_text("body")
    assert shows_text_as_text(page)
    assert f"Score\n{server.score['scale_score']:.0f}\n" in text
    assert not re.search("luck|probab|%", text, re.I)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1


def test_the_calibration_report_leads_with_warnings_and_sorts_when_saved(page, server, tmp_path):
    page.goto("/")
    assert shows_text_as_text(page)
    page.click("text=a calibration")
    assert page.locator("h2").first.inner_text() == "Needs attention"
    reliability, item = page.locator(".notice").all_inner_texts()[:2]
    assert reliability.startswith("Low reliability")
    assert HOSTILE in item
    assert shows_text_as_text(page)
    with page.expect_download() as download:
        page.click("text=Save this report")
    download.value.save_as(saved := tmp_path / "report.html")

    page.context.set_offline(True)
    page.goto(saved.as_uri())
    assert page.locator("figure svg").count() == 5 + 4
    curves = sorted(server.calibration["result"]["curves"], key=lambda curve: curve["b50"])
    for expected in (curves, curves[::-1]):
        page.click("th:has-text('b50')")
        assert page.locator("tbody td:first-child").all_inner_texts() == [
            c["item_id"] for c in expected
        ]


def test_a_comparison_has_a_page(page, server):
    job = server.run_job("comparisons", {"models": [{"model": "cllm"}, {"model": "2pl"}]})
    page.goto(f"/v1/comparisons/{job['id']}/report")
    assert page.inner_text(".notice") == job["result"]["recommendation"]["text"]
    page.click("a:text-is('cllm')")
    assert page.inner_text("h1").endswith("cllm")


@pytest.mark.slow
def test_the_index_follows_a_job_without_being_reloaded(browser, tmp_path):
    with Deployment(None, tmp_path) as deployment:
        server = deployment.serve("--no-worker")
        server.create_bank(["a"])
        server.post(f"{BANK}/calibrations", {"model": "cllm"})
        page = browser.new_page(http_credentials={"username": "", "password": ADMIN_KEY})
        page.goto(server.url)
        page.wait_for_selector("text=queued")
        deployment.start("worker")
        page.wait_for_selector("text=failed:", timeout=60_000)


@needs_shared_data
def test_a_report_of_384_items(page, server):
    server.create_bank([], "mars")
    server.post(
        "/v1/banks/mars/records?add_items=true", content=(DATA / "mars_ib.csv").read_bytes()
    )
    page.goto(f"/v1/calibrations/{server.calibrate('cllm', '/v1/banks/mars')['id']}/report")
    assert page.locator("tbody tr").count() == page.locator("figure .dots").count() == 384
