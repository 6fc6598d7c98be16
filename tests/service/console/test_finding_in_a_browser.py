"""Staff look things up in Chromium, on a phone's screen, and settle what the overview lists."""

import csv

import pytest
from playwright.sync_api import expect

from tests.support import exam
from tests.support.api import BANK
from tests.support.browser import PHONE, follow, needs_chromium, passes_in, press, served
from tests.support.console import HOME

pytestmark = [needs_chromium, pytest.mark.slow]

NAMES = {"r1": "Álvarez, Émile", "r2": "Emile Alvarez", "r3": "Émile Zola"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("served")) as server:
        yield server


@pytest.fixture
def scores(server):
    """The issued scores of 80 simulated candidates, in a bank of their own."""
    sent = exam.store(server, 80)
    named = [r | {"attributes": {"name": NAMES[r["id"]]}} for r in sent if r["id"] in NAMES]
    server.post(f"{BANK}/records?replace=true", {"records": named})
    exam.publish(server)
    yield exam.issue(server)
    server.delete(f"{BANK}?confirm=exam")


@pytest.fixture
def page(open_page, scores):
    page = open_page(viewport=PHONE)
    page.goto(HOME)
    return page


def says(page, text):
    expect(page.locator("main")).to_contain_text(text)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def listed(page):
    return page.locator("tbody td:first-child").all_inner_texts()


def downloaded(page, name):
    with page.expect_download() as download:
        follow(page, name)
    with download.value.path().open(encoding="utf-8-sig") as file:
        return download, list(csv.DictReader(file))


def test_a_search_is_sorted_and_handed_on(page, scores):
    page.get_by_label("Find a candidate").fill("emile alvarez")
    press(page, "Find")
    says(page, NAMES["r1"])
    rising = sorted(["r1", "r2"], key=lambda record_id: scores[record_id]["scale_score"])
    for way, order in {"ascending": rising, "descending": rising[::-1]}.items():
        follow(page, "Score")
        expect(page.locator(f"th[aria-sort={way}]")).to_have_text("Score")
        assert listed(page) == order
    download, rows = downloaded(page, "Download these results")
    assert download.value.suggested_filename.startswith("exam-results-")
    assert [row["Name"] for row in rows] == [NAMES[record_id] for record_id in rising[::-1]]


def test_the_overview_leads_from_a_correction_to_an_appeal(page, server, scores):
    says(page, "Every candidate's result is up to date")
    server.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["m2"], "activate": True})
    page.reload()
    says(page, "80 scores are outdated")
    follow(page, "See which")
    says(page, "1 to 50 of 80")
    follow(page, "Preview a rescore")
    press(page, "Preview the")
    expect(page.locator("h1")).to_contain_text("Preview of a rescore")
    server.run_jobs()
    says(page, "would go from “Below the cut” to “pass”")
    appealed = listed(page)[0]
    press(page, "Issue ")
    expect(page.locator("h1")).to_contain_text("Rescore")
    server.run_jobs()
    follow(page, "See the overview")
    says(page, "Every candidate's result is up to date")

    page.goto(f"{HOME}/records/{appealed}")
    follow(page, "Superseded report")
    says(page, "This report is no longer in force")
    then = f"{scores[appealed]['scale_score']:g}"
    assert page.locator(".result strong").all_text_contents() == [then, "Below pass"]
    assert page.pdf().count(b"/Type /Page\n") == 1


def test_the_programme_is_plotted_by_form_and_by_month(page, scores):
    follow(page, "Programme")
    follow(page, "By month")
    says(page, "2027-02")
    expect(page.get_by_role("img", name="Pass rate, in %")).to_have_count(2)
    on_a = [scores[f"r{number}"]["level"] for number in range(0, 80, 2)]
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name="A", exact=True))
    expect(row).to_contain_text(f"{100 * on_a.count('pass') / 40:.1f}%")
    follow(page, "A")
    says(page, "The conversion table")


def test_late_marks_are_typed_undone_and_uploaded(page, server):
    """Each has 5 of the other 9 points, so the essay decides."""
    others = [{"item_id": i, "answer": "AB"[at > 4]} for at, i in enumerate(exam.LETTERS[2:])]
    others.append({"item_id": "d1", "correct": False, "scheduled_options": 2})
    responses = [*others, {"item_id": "e1", "pending": True}]
    for record_id in ("late1", "late2"):
        server.put(f"{BANK}/records/{record_id}", {"form_id": "B", "responses": responses})
    page.reload()
    says(page, "2 records are waiting for marks")
    follow(page, "See which")
    follow(page, "late1")
    follow(page, "Enter marks")
    press(page, "Store the marks")
    says(page, "Choose at least one")
    page.get_by_label("e1, out of 2").select_option(label="0")
    press(page, "Store the marks")
    says(page, "Scores issued: 1.")
    expect(page.locator("h1")).to_contain_text("Below the cut")

    page.goto(f"{HOME}/uploads")
    follow(page, "Undo")
    press(page, "Undo")
    says(page, "The upload is undone")
    page.goto(HOME)
    follow(page, "See which")
    _, rows = downloaded(page, "Download a marking sheet")
    assert [tuple(row.values()) for row in rows] == [("late1", "e1", ""), ("late2", "e1", "")]
    follow(page, "Upload marks")
    filled = b"record_id,item_id,score\nlate1,e1,2\nlate2,e1,0\n"
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "marks.csv", "mimeType": "text/csv", "buffer": filled}
    )
    press(page, "Read the file")
    press(page, "Store the marks")
    says(page, "Every candidate's result is up to date")
    download, _ = downloaded(page, "Download results")
    assert passes_in(download) & {"late1", "late2"} == {"late1"}
