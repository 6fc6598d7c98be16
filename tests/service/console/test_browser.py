"""The console and the reports in headless Chromium. The tests do the worker's part themselves."""

import csv
import re

import pytest
from playwright.sync_api import expect

from ogive.service.console.pages import ROUTES
from ogive.service.domain.job_kinds import KINDS
from tests.shared_data import DATA, needs_shared_data
from tests.support import exam
from tests.support.api import ADMIN_KEY, BANK
from tests.support.browser import PHONE, follow, needs_chromium, passes_in, press, served
from tests.support.console import HOME
from tests.support.records import simulated

HOSTILE = "\"'><img src=x><script>document.title='run'<\\script>?#%" + "W" * 40

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The simulated exam with a job of each kind, and with markup wherever a user can put text."""
    with served(tmp_path_factory.mktemp("served")) as server:
        server.jobs = fill(server)
        yield server


def fill(api):
    first, *_ = exam.store(api, 200, miskeyed=["m3"], site=HOSTILE)
    api.call("PATCH", BANK, {"title": HOSTILE})
    api.put(f"{BANK}/branding", {"note": HOSTILE, "name_attribute": "site"})
    items = [{"id": HOSTILE, "answer_keys": [HOSTILE]}, {"id": "m1", "domain": HOSTILE}]
    api.post(f"{BANK}/items", {"items": items})
    api.put(f"{BANK}/forms/pool", {"items": exam.LETTERS, "adaptive": {"max_items": 5}})
    api.post(f"{BANK}/records", {"records": [first | {"id": HOSTILE, "examinee_id": HOSTILE}]})
    api.post("/v1/keys", {"name": HOSTILE, "scopes": ["read"]})
    jobs = {"calibration": api.calibrate("rasch")}
    close = [{"label": HOSTILE, "scale_score": 500}, {"label": "merit", "scale_score": 502}]
    api.publish(jobs["calibration"], reporting={"scale": exam.SCALE, "cuts": close})
    api.run_job("scoring-runs", {"note": HOSTILE})
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["m3"]})
    for kind, plural, request in (
        ("scoring_run", "scoring-runs", {"version": 2, "rescore": True, "dry_run": True}),
        ("link", "calibrations", {"model": "rasch", "link": {"method": "haebara"}}),
        (
            "comparison",
            "comparisons",
            {"models": [{"model": "rasch"}, {"model": "cllm"}], "folds": 2},
        ),
        ("dif_run", "dif-runs", {"attribute": "site"}),
        ("security_check", "security-checks", {"by": "site", "exposed_items": [HOSTILE, "m2"]}),
        ("item_fit", "item-fits", {"where": {"site": HOSTILE}}),
        ("version_comparison", "version-comparisons", {"version": 2}),
        ("assembly", "assemblies", {"forms": [HOSTILE, "D"], "length": 3, "tolerance": 5}),
        ("simulation", "simulations", {"form_id": "pool", "examinees": 100}),
        ("tuning", "tunings", {}),
        ("technical_report", "technical-reports", {"title": HOSTILE}),
    ):
        jobs[kind] = api.run_job(plural, request)
    assert jobs.keys() >= KINDS.keys()
    return jobs


def as_csv(records):
    header = ["examinee_id", *(each["item_id"] for each in records[0]["responses"])]
    rows = [[each["id"], *(int(r["correct"]) for r in each["responses"])] for each in records]
    content = "\n".join(",".join(map(str, row)) for row in [header, *rows])
    return {"name": "responses.csv", "mimeType": "text/csv", "buffer": content.encode()}


class Keyboard:
    """Reaches each control with Tab, and never uses the mouse."""

    def __init__(self, page):
        self.page = page

    def reach(self, role, name):
        target = self.page.get_by_role(role, name=name, exact=True).first
        expect(target).to_be_visible()
        target = target.element_handle()
        for _ in range(80):
            if target.evaluate("each => each === document.activeElement"):
                assert target.evaluate("each => getComputedStyle(each).outlineStyle") != "none"
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {name}")

    def use(self, role, name, key="Enter"):
        self.reach(role, name)
        self.page.keyboard.press(key)

    def type(self, name, text):
        self.reach("textbox", name)
        self.page.keyboard.type(text)


@pytest.mark.slow
def test_from_a_file_to_issued_scores_by_keyboard_alone(open_page, server):
    page, records = open_page(None), simulated(120)
    keys, file = Keyboard(page), as_csv(records)
    file["buffer"] = file["buffer"][:-1] + b"9"
    page.goto("/")
    keys.type("Key", ADMIN_KEY + "\n")
    keys.use("link", "New bank")
    keys.type("Id", "nursing\n")
    keys.use("link", "Upload responses")
    with page.expect_file_chooser() as chooser:
        keys.use("button", "File", "Space")
    chooser.value.set_files(file)
    keys.use("button", "Read the file")
    keys.use("radio", "Leave the row out if that is so", "ArrowDown")  # the last has full marks
    keys.use("button", "Read it again")
    keys.use("radio", "Skipped scored as wrong", "Space")
    keys.use("button", "Read it again")
    keys.use("button", "Store the records")  # with the file that was chosen at first
    keys.use("link", "Calibrate")
    keys.use("button", "Start the calibration")

    keys.reach("button", "Cancel the job")
    keys.page.keyboard.press("Shift+Tab")
    focused = page.evaluate_handle("document.activeElement")
    with page.expect_response(page.url):
        expect(page.get_by_role("status")).to_have_text("queued")
    server.run_jobs()
    expect(page.get_by_role("status")).to_have_text("succeeded")
    assert focused.evaluate("each => each === document.activeElement && each.text") == "Settings"

    keys.use("link", "Set a cut and publish")
    keys.type("Score of cut 1", "4\n")
    keys.use("button", "Publish version 1")
    keys.use("link", "Issue scores")
    keys.use("button", "Preview the run")
    expect(page.locator("h1")).to_contain_text("Preview of a scoring run")
    server.run_jobs()
    keys.use("button", "Issue 120 scores")
    expect(page.locator("h1")).to_contain_text("Scoring run")
    server.run_jobs()
    with page.expect_download() as download:
        keys.use("link", "Download results")
    records[-1]["responses"][-1]["correct"] = False
    assert passes_in(download) == {
        each["id"] for each in records if sum(r["correct"] for r in each["responses"]) >= 4
    }


@pytest.mark.slow
def test_every_page_fits_a_phone_names_its_fields_and_shows_text_as_text(open_page, server):
    """It follows links to one page of each kind, and to each with markup in its address."""
    page, seen, hostile = open_page(viewport=PHONE), {}, 0
    jobs = [f"{HOME}/jobs/{job['id']}" for job in server.jobs.values()]
    waiting = ["/", HOME, *jobs, f"{HOME}/items/d1", f"{HOME}/items/m3"]
    while waiting:
        path = waiting.pop(0)
        kind = (
            re.sub(r"/(r|person-|[mesd])\d+", "/ID", path)
            if path[-2:] not in ("d1", "m3")
            else path
        )
        kind = kind if path in jobs else re.sub(r"[0-9a-f]{32}", "JOB", kind)
        if kind in seen or re.search(r"\.(csv|json|zip)$|^/docs|/banks/(?!exam)", path):
            continue
        seen[kind] = path
        assert page.goto(path).status == 200, path
        found = page.evaluate(
            """() => ({
              width: document.documentElement.scrollWidth,
              markup: document.querySelectorAll("img, main script").length,
              unnamed: [...document.querySelectorAll("input, select, textarea")].filter(
                (each) => each.checkVisibility() && !each.labels.length && !each.ariaLabel
              ).length,
              text: document.body.textContent,
              links: [...document.links].map((each) => each.pathname),
            })"""
        )
        assert (found["width"], found["markup"], found["unnamed"]) == (390, 0, 0), path
        hostile += HOSTILE in found["text"]
        waiting += found["links"]
    assert hostile > 50
    unvisited = {
        route.path.rpartition("/")[2]
        for route in ROUTES
        if "GET" in route.methods and not any(map(route.path_regex.match, seen.values()))
    }
    # These need no key, are downloads, or need a hold, a void, an essay or an earlier edition.
    assert {name for name in unvisited if "." not in name} == {
        *("sign-in", "{token}", "release", "reinstate", "put-in-force", "mark")
    }


@pytest.mark.slow
def test_support_staff_find_a_candidate_and_send_a_link_that_dies_on_erasure(open_page, server):
    desk = open_page(server.create_key("report", banks=["exam"]))
    follow(desk, HOSTILE)
    tabs = desk.get_by_role("navigation", name="This bank").get_by_role("link")
    assert tabs.all_inner_texts() == ["Overview", "Candidates"]
    desk.get_by_label("Find a candidate").fill("person-150")
    press(desk, "Find")
    follow(desk, "r150")
    assert desk.locator(".head .button").all_inner_texts() == ["Score report", "Make a link"]
    follow(desk, "Make a link")
    press(desk, "Make the link")
    candidate = open_page(None)
    candidate.goto(link := desk.input_value("#secret"))
    assert "person-150" in candidate.inner_text("main")
    assert desk.goto(f"{HOME}/records/r150/erase").status == 403
    press(desk, "Sign out")
    desk.goto(HOME)
    assert desk.inner_text("h1") == "Sign in"

    admin = open_page()
    admin.goto(f"{HOME}/examinees/person-150")
    follow(admin, "Erase the candidate")
    admin.get_by_label("To confirm").fill("person-150")
    press(admin, "Erase the candidate")
    expect(admin.get_by_role("status")).to_have_text("Records erased: 1.")
    assert candidate.goto(link).status == 404


def test_a_file_is_stored_without_javascript(open_page, server):
    server.create_bank([], "plain")
    page = open_page(java_script_enabled=False)
    page.goto("/banks/plain/upload/records")
    for button in ("Read the file", "Store the records"):
        page.set_input_files("[name=file]", as_csv(simulated(5)))
        press(page, button)
    assert "Records stored: 5." in page.inner_text("main")


def test_the_score_report_is_one_legible_page_for_the_candidate(open_page, server):
    page = open_page(None, viewport=PHONE, http_credentials={"username": "", "password": ADMIN_KEY})
    page.goto(f"{BANK}/records/r0/report")
    text, score = page.inner_text("body"), server.get(f"{BANK}/records/r0/score")["score"]
    assert f"Score\n{score['scale_score']:.0f}\n" in text
    assert not re.search("luck|probab|%", text.replace(HOSTILE, ""), re.I)
    heights = page.locator("td:nth-child(3)").evaluate_all(
        """cells => cells.map((cell) => {
          const range = document.createRange();
          range.selectNodeContents(cell);
          return range.getClientRects().length;
        })"""
    )
    assert set(heights) == {1}  # each domain's score is on one line
    upper, lower = sorted(
        (label.bounding_box() for label in page.locator(".label").all()), key=lambda box: box["y"]
    )
    assert lower["y"] - upper["y"] >= 15
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1


def test_a_saved_report_has_its_link_its_keys_and_no_dead_link(open_page, server, tmp_path):
    page, job = open_page(), server.jobs["link"]
    page.goto(f"{HOME}/jobs/{job['id']}")
    follow(page, "Full report")
    with page.expect_download() as download:
        follow(page, "Save this report")
    download.value.save_as(saved := tmp_path / "report.html")
    page.context.set_offline(True)
    page.goto(saved.as_uri())
    assert page.locator("h2").first.inner_text() == "Needs attention"
    text, link = page.inner_text("main"), job["result"]["link"]
    assert f"Slope\n{link['slope']:.3f}" in text
    assert f"Anchors: {', '.join(link['anchors'])}." in text
    assert re.findall(r"\d", page.inner_text("figure:has(b:text-is('d1')) .legend")) == list("123")
    for plural, kind in (("calibrations", "link"), ("comparisons", "comparison")):
        html = server.get(f"/v1/{plural}/{server.jobs[kind]['id']}/report")
        assert all(f'id="{to[1:]}"' in html for to in re.findall(r'href="([^"]*)"', html))

    curves = sorted(job["result"]["curves"], key=lambda curve: curve["b50"])
    for expected in (curves[0], curves[-1]):
        page.click("th:has-text('b50')")
        assert page.locator(".sortable td a").first.inner_text() == expected["item_id"]

    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = false))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 670, "height": 900})  # A4, within its margins
    flags = page.locator("th:has-text('Flags')").bounding_box()
    assert flags["x"] + flags["width"] <= 670
    assert page.locator("details li").first.evaluate("each => each.checkVisibility()")


@pytest.mark.slow
@needs_shared_data
def test_the_licensure_data_goes_from_its_files_to_issued_scores(open_page, server):
    page, name = open_page(), "credential_form1_with_pretest"
    follow(page, "New bank")
    page.get_by_label("Id").fill("licensure")
    press(page, "Make the bank")
    for link, ending, button in (("items", ".items", "Save"), ("responses", "", "Store")):
        follow(page, f"Upload {link}")
        page.set_input_files("[name=file]", DATA / f"{name}{ending}.csv")
        press(page, "Read the file")
        press(page, button)
        page.wait_for_url("**/licensure?done=*")
    follow(page, "Calibrate")
    press(page, "Start")
    server.run_jobs()
    follow(page, "Set a cut and publish")
    page.get_by_label("Score of cut 1").fill("112")
    press(page, "Show the impact")
    press(page, "Publish")
    follow(page, "Issue scores")
    for button in ("Preview the run", "Issue 1,636 scores"):
        press(page, button)
        server.run_jobs()
    with page.expect_download() as download:
        follow(page, "Download results")
    with (DATA / f"{name}.csv").open() as file:
        _, *rows = csv.reader(file)
    assert passes_in(download) == {row[0] for row in rows if row[1:171].count("1") >= 112}


@pytest.mark.slow
@needs_shared_data
def test_a_report_of_384_items(open_page, server):
    server.create_bank([], "mars")
    content, page = (DATA / "mars_ib.csv").read_bytes(), open_page()
    server.post("/v1/banks/mars/records?add_items=true&not_given=", content=content)
    page.goto(f"/v1/calibrations/{server.calibrate('cllm', '/v1/banks/mars')['id']}/report")
    assert page.locator("tbody tr:has(a)").count() == page.locator("figure .dots").count() == 384
