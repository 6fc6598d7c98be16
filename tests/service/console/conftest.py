import pytest
from playwright.sync_api import sync_playwright

from ogive.service.kit import helpers
from tests.support.api import ADMIN_KEY, BANK, right
from tests.support.browser import CHROMIUM, press
from tests.support.console import Visitor
from tests.support.records import DIFFICULTIES, PASS_AT_520


@pytest.fixture
def admin(api, monkeypatch):
    """The operator, signed in. No helper process starts, since each takes seconds."""
    monkeypatch.setattr(helpers, "LIGHT_BYTES", 2**40)
    return Visitor(api)


@pytest.fixture
def scored(api):
    """Records r0 to r6, each with that many right. From r4 on, they pass."""
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, "rasch", reporting=PASS_AT_520)
    for count in range(7):
        sitting = {"examinee_id": f"e{count}", "responses": right(count, DIFFICULTIES)}
        api.put(f"{BANK}/records/r{count}", sitting | {"attributes": {"Name": f"Sitter {count}"}})


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(browser, server):
    """Opens a window, and signs in if there is a key. No script may fail, nor be blocked."""
    contexts, complaints = [], []

    def note(line):
        if not line.text.startswith("Failed to load resource"):
            complaints.append(line.text)

    def open_page(key=ADMIN_KEY, **options):
        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", note)
        if key:
            page.goto("/")
            page.get_by_label("Key").fill(key)
            press(page, "Sign in")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []
