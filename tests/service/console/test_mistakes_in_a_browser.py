"""Mistakes that staff make, noticed and undone by clicking alone, and work that is not lost."""

import numpy as np
import pytest
from playwright.sync_api import expect

from ogive.service.settings import MIB
from tests.shared_data import DATA, needs_shared_data, read_rows
from tests.support import exam
from tests.support.api import BANK, answered
from tests.support.browser import PHONE, follow, needs_chromium, press, served
from tests.support.console import HOME

pytestmark = [pytest.mark.slow, needs_chromium]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("served"), MAX_UPLOAD_BYTES=4 * MIB) as server:
        yield server


class Clerk:
    """Types no address. Whatever is looked at must also fit a phone."""

    def __init__(self, page, server):
        self.page, self.server = page, server

    def follow(self, *names):
        for name in names:
            follow(self.page, name)
            self.page.wait_for_load_state()

    def fill(self, fields):
        for label, value in fields.items():
            field = self.page.get_by_label(label, exact=True)
            if value is True:
                field.check()
            elif field.evaluate("each => each.tagName") == "SELECT":
                field.select_option(label=value)
            else:
                field.fill(value)

    def press(self, button, fields=None):
        self.fill(fields or {})
        press(self.page, button)
        expect(self.page.locator("form[aria-busy]")).to_have_count(0)

    def sees(self, *texts):
        for text in texts:
            expect(self.page.locator("main")).to_contain_text(text, use_inner_text=True)
        assert self.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    def upload(self, name, button, fields=None):
        self.page.set_input_files("[name=file]", DATA / name)
        self.press("Read the file", fields)
        self.press(button)
        self.page.wait_for_url("**?done=*")

    def upload_responses(self, form_id):
        self.follow("Candidates", "Upload responses")
        self.page.get_by_text("Codes and keys").click()
        fields = {"Form": form_id, "Cells hold": "Answers", "Codes for skipped": "8"}
        self.upload("sat12_options.csv", "Store the records", fields)

    def start(self, button):
        self.press(button)
        self.page.wait_for_url("**/jobs/*")
        self.server.run_jobs()
        self.page.reload()  # sooner than the page would itself

    def publish(self, fields, *foretold):
        self.press("Show the impact", fields)
        self.sees("This is a preview", *foretold)
        self.press("Publish version")
        self.page.wait_for_url("**?done=*")

    def issue(self, *foretold, button="Issue"):
        self.start("Preview the run")
        self.sees(*foretold)
        self.start(button)
        self.sees("Scores issued")

    def rescore(self, *foretold, button="Issue"):
        self.follow("Overview", "Preview a rescore")
        self.issue(*foretold, button=button)

    def undo_version(self, number, *foretold):
        self.follow("Versions", f"Version {number}", "Undo this version")
        self.sees(*foretold)
        self.press("Go back to version")


@needs_shared_data
def test_a_wrong_file_form_model_cut_and_key_are_each_noticed_and_undone(open_page, server):
    """On the 600 real papers of SAT12. Passes are counted here from the file and the keys."""
    keys = {row["item_id"]: row["key"] for row in read_rows("sat12.items")}
    papers, clerk = read_rows("sat12_options"), Clerk(open_page(viewport=PHONE), server)

    def passing(cut, keys=keys):
        return {p["examinee_id"] for p in papers if sum(p[i] == keys[i] for i in keys) >= cut}

    def issued():
        entries = server.get("/v1/banks/science/scores?limit=1000")["items"]
        scores = {each["record_id"]: each["score"] for each in entries if each["score"]}
        assert scores.keys() == {paper["examinee_id"] for paper in papers}
        (source,) = {(score["version"], score["model"]) for score in scores.values()}
        return *source, {name for name, score in scores.items() if score["level"] == "pass"}

    clerk.follow("New bank")
    clerk.press("Make the bank", {"Id": "science"})
    clerk.follow("Items", "Upload items")
    clerk.upload("sat12.items.csv", "Save the items")

    # The wrong file: another exam's, whose items are added without a thought.
    clerk.follow("Candidates", "Upload responses")
    clerk.upload("hci.csv", "Store the records", {"Add the items that the bank lacks": True})
    clerk.sees("Records stored: 651.")
    clerk.follow("Candidates", "Uploads", "Undo")
    clerk.sees("This deletes 651 records")
    clerk.press("Undo the upload")
    clerk.follow("Delete unused items")
    clerk.press("Delete these items")
    clerk.sees("Your changes are saved.")
    assert [item["id"] for item in server.get("/v1/banks/science/items")["items"]] == list(keys)

    # The wrong form, on which the last eight items do not count.
    counted, seeds = list(keys)[:24], list(keys)[24:]
    short = {"Items that count": ", ".join(counted), "Pretest items": ", ".join(seeds)}
    for fields in ({"Id": "Full"}, {"Id": "Short"} | short):
        clerk.follow("Forms", "Declare a form")
        clerk.press("Declare the form", fields)
    clerk.upload_responses("Short")

    # The wrong model: the comparison recommends the 2PL, and Rasch is published.
    clerk.follow("Jobs", "Start a job", "Compare models")
    clerk.page.get_by_label("CLLM").uncheck()
    clerk.start("Start the comparison")
    clerk.sees("Use 2PL.")
    clerk.follow("Rasch", "Set a cut and publish")
    cut = {"A raw score is out of form": "Full", "Score of cut 1": "18"}
    clerk.publish(cut, "the Rasch calibration", "recommends 2PL", "18 of 32 on form Full")
    clerk.follow("Issue scores")
    clerk.issue()
    assert issued()[2] != passing(18)

    clerk.follow("Candidates", "Uploads")
    clerk.sees("Short")
    clerk.follow("Undo")
    clerk.sees("This deletes 600 records that the upload made, with 600 issued scores.")
    clerk.press("Undo the upload")
    clerk.upload_responses("Full")
    clerk.follow("Issue scores")
    clerk.issue(f"At “pass”\n{len(passing(18))}")
    assert issued() == (1, "rasch", passing(18))

    clerk.follow("Versions", "Version 1")
    clerk.sees("The model here is Rasch, but the comparison of models recommends 2PL.")
    clerk.follow("See the recommended calibration", "Set a cut and publish")
    clerk.publish(cut | {"Put it in force": True, "Start a new scale": True}, "the 2PL calibration")
    clerk.sees("600 scores belong to an earlier edition")
    clerk.follow("Preview moving them to this version")
    clerk.issue()
    assert issued() == (2, "2pl", passing(18))

    # The wrong cut: 29 for 19.
    lost = len(passing(18) - passing(29))
    clerk.follow("Versions", "Version 2", "Set cuts")
    clerk.sees("Now 18 of 32 on form Full")
    clerk.publish({"Score of cut 1": "29"}, f"{lost} would go from “pass” to “Below the cut”")
    clerk.rescore(f"{lost} would go from “pass”", button=f"take away {lost} passes")
    assert issued() == (3, "2pl", passing(29))
    clerk.undo_version(3, "withdraws version 3, and leaves 600 issued scores outdated", "29 of 32")
    clerk.rescore(f"{lost} would go from “Below the cut” to “pass”")
    assert issued() == (2, "2pl", passing(18))

    # The wrong key: item 32 is flagged, and is given 4 where the flag says 3.
    clerk.follow("Items", "Item.32")
    clerk.sees("Check whether 3 should be a key.")
    clerk.follow("Exclude, credit or rekey")
    clerk.publish({"New key": "4"}, "The new key of Item.32 looks wrong.")
    clerk.rescore(button="take away")
    assert issued() == (4, "2pl", passing(18, keys | {"Item.32": "4"}))
    clerk.follow("Overview", "Review the items", "Item.32")
    clerk.sees("and not the key 4")
    clerk.undo_version(4, "Item.32: answer keys")

    mended = passing(18, keys | {"Item.32": "3"})
    gained = len(mended - passing(18, keys | {"Item.32": "4"}))
    moves = f"{gained} would go from “Below the cut” to “pass”"
    clerk.follow("Items", "Item.32", "Exclude, credit or rekey")
    clerk.publish({"New key": "3"}, moves, "18 of 32 on form Full")
    clerk.rescore(moves, button="take away")
    assert issued() == (5, "2pl", mended)
    clerk.follow("Items", "Item.32")
    clerk.sees("The item was rekeyed")
    assert "miskey" not in clerk.page.inner_text("main")


def test_nothing_that_was_typed_is_lost_or_done_twice(open_page, server):
    exam.store(server, 60)
    exam.publish(server)
    clerk = Clerk(page := open_page(viewport=PHONE), server)
    page.goto(HOME)
    clerk.follow("Settings")
    clerk.fill({"Note": "Appeals are due within 30 days."})
    for size, refusal in ((2 * MIB, "256 KiB"), (5 * MIB, "may be at most")):
        logo = {
            "name": "logo.png",
            "mimeType": "image/png",
            "buffer": b"\x89PNG\r\n\x1a\n" + bytes(size),
        }
        page.set_input_files("[name=logo]", logo)
        clerk.press("Save the settings")
        expect(page.get_by_role("alert").locator("visible=true").first).to_contain_text(refusal)
    page.set_input_files("[name=logo]", [])
    clerk.press("Save the settings")
    clerk.sees("Your changes are saved.")
    assert server.get(f"{BANK}/branding")["note"] == "Appeals are due within 30 days."

    clerk.follow("Jobs", "Start a job", "Look for DIF or drift")
    page.get_by_text("Which records").click()
    clerk.fill({"Groups by attribute": "site", "Only these attributes": "site = Nroth"})
    clerk.start("Start")
    clerk.sees("that “Only these attributes” gives for it")
    clerk.follow("Start another")
    expect(page.get_by_label("Groups by attribute")).to_have_value("site")
    expect(page.get_by_label("Only these attributes")).to_have_value("site = Nroth")

    clerk.follow("Keys", "New key")
    clerk.press("Make the key", {"Name": "Front desk"})
    secret = page.input_value("#secret")
    page.reload()
    assert page.input_value("#secret") == secret
    assert [key["name"] for key in server.get("/v1/keys")["items"]] == ["Front desk"]


def test_a_standard_is_set_and_carried_forward_by_clicking_alone(open_page, server):
    """On simulated sittings: a panel, a minimum, a later standard, a hold, a link, a drawn form."""
    bank, ids = "/v1/banks/lab", [f"q{number}" for number in range(12)]
    domains = {item_id: "Lab" if item_id in ids[:4] else "Theory" for item_id in ids}
    server.create_bank([{"id": i, "domain": domains[i]} for i in ids], "lab")
    rng, sat = np.random.default_rng(0), {}
    for form_id, items in (("A", ids[:10]), ("B", ids[2:])):
        server.put(f"{bank}/forms/{form_id}", {"items": items})
        rows = (rng.normal(size=(80, 1)) > rng.logistic(size=(80, len(items)))).tolist()
        papers = (answered(**dict(zip(items, row, strict=True))) for row in rows)
        sat[form_id] = [
            {"id": f"{form_id}{at}", "form_id": form_id, "responses": responses}
            for at, responses in enumerate(papers)
        ]
    server.post(f"{bank}/records", {"records": sat["A"]})

    def passing(cut):
        right = {r["id"]: {e["item_id"] for e in r["responses"] if e["correct"]} for r in sat["A"]}
        return {name for name, own in right.items() if len(own) >= cut and own & {*ids[:4]}}

    def passed():
        entries = server.get(f"{bank}/scores?limit=1000")["items"]
        return {each["record_id"] for each in entries if each["score"]["level"] == "pass"}

    clerk = Clerk(page := open_page(viewport=PHONE), server)
    clerk.follow("lab", "Calibrate")
    clerk.start("Start the calibration")
    clerk.follow("Set a cut and publish")
    sheet = "item,Ann,Bo\n" + "".join(f"{item_id},30,40\n" for item_id in ids[:10])
    file = {"name": "panel.csv", "mimeType": "text/csv", "buffer": sheet.encode()}
    page.set_input_files("[name=file]", file)
    fields = {"A raw score is out of form": "A", "Minimums of cut 1": "Lab = 1"}
    clerk.publish(fields, "set it at 3.50 of 10 points", "4 of 10 on form A, with")
    clerk.follow("Issue scores")
    clerk.issue()
    assert passed() == passing(4)

    clerk.follow("Versions", "Version 1", "Set cuts")
    page.get_by_label("Apply it to earlier sittings").uncheck()
    clerk.publish({"Score of cut 1": "6"}, "It is only for later sittings.")
    assert (passed(), server.get(bank)["outstanding"]["outdated"]) == (passing(4), 0)
    clerk.follow("Versions", "Version 2")
    clerk.sees("80 scores belong to an earlier edition")
    clerk.follow("Preview moving them to this version")
    clerk.issue(button=f"take away {len(passing(4) - passing(6))} passes")
    assert passed() == passing(6)

    clerk.follow("Candidates", name := max(passing(6), key=lambda name: int(name[1:])), "Hold")
    clerk.press("Hold the record", {"Held for": "proctor"})
    clerk.sees("held for the reason “proctor”")
    assert passed() == passing(6) - {name}
    clerk.follow("Release")
    clerk.sees("and no hold will be left", "Result: pass")
    clerk.press("Release the record")
    assert passed() == passing(6)

    server.post(f"{bank}/records", {"records": sat["B"]})
    clerk.follow("Overview", "Link a new form")
    clerk.start("Start the linked calibration")
    clerk.follow("Set a cut and publish")
    clerk.publish({}, "It inherits the cuts of version 2.", "on form B")
    clerk.follow("Forms", "B")
    clerk.sees("Carrying it to this form gives the cut a standard error of")

    clerk.follow("Forms", "Declare a form")
    page.get_by_text("A form for each candidate").click()
    fields = {"Id": "Own", "Items in a sitting": "6", "Items by domain": "Lab = 2"}
    clerk.press("Declare the form", fields)
    clerk.follow("Own")
    clerk.sees("Rules of this drawn form", "Lab: 2", "trial draws")
