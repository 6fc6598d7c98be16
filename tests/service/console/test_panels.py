"""Setting a cut from a panel's spreadsheet, in the console."""

from tests.support.api import BANK
from tests.support.console import HOME
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES

SHEET = "item,Ann,<b>Bo</b>,Max\n" + "".join(f"{item},60,70,100\n" for item in DIFFICULTIES)


@on_sqlite
def test_a_panels_file_sets_the_cut_that_has_no_score(api, admin):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES)
    path, file = f"{HOME}/versions/1/cuts", SHEET.encode()
    fields = {"label.0": "pass", "label.1": "merit", "reporting.cuts.1": "6"}
    fields |= {"reporting.min_items": "6", "activate": "on", "retroactive": "on"}
    asked = admin.post(path, fields, status=422, file=file)
    assert "Fill in “Columns to leave out” with “Max”" in asked.text
    fields["ignore"] = "Max"
    admin.post(path, fields | {"reporting.cuts.0": "3"}, status=422, file=file)
    shown = admin.post(path, fields, file=file)
    assert "at 3.90 of 6 points, with a standard error of 0.30" in shown.text
    assert "left out: Max" in shown.text
    admin.post(path, fields | shown.confirmation, file=file)
    cuts = api.get(f"{BANK}/versions/2")["reporting"]["cuts"]
    assert [(cut["label"], cut["raw_score"]) for cut in cuts] == [("pass", 4), ("merit", 6)]
    assert "&lt;b&gt;Bo" in admin.get(f"{HOME}/versions/2").html
