"""Mistakes that staff make, noticed and undone by clicking alone, and work that is not lost."""

import pytest
from playwright.sync_api import expect

from ogive.service.settings import MIB
from tests.shared_data import DATA, needs_shared_data, read_rows
from tests.support import exam
from tests.support.api import BANK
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
        fields = {"Form": form_id, "Codes for skipped": "8"}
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
