"""A scale that is stated by pinning cuts to chosen scores."""

from tests.support import exam
from tests.support.api import BANK, places
from tests.support.databases import on_sqlite

CSV = {"Accept": "text/csv"}

pytestmark = on_sqlite
RAW_CUT = {"label": "pass", "raw_score": 7, "form_id": "A"}


def test_a_pinned_raw_cut_is_at_its_score_and_passes_the_same_raw_scores(api):
    exam.store(api, 10)
    scale = {"slope": 2, "pin": {"pass": 75}, "min": 0, "max": 100}
    reporting = exam.publish(api, {"scale": scale, "cuts": [RAW_CUT]})["reporting"]
    assert (reporting["cuts"][0]["scale_score"], reporting["scale"]["slope"]) == (75, 2)
    rows = api.get(f"{BANK}/forms/A/conversion-table")["items"]
    assert [(row["scale_score"], row["level"]) for row in rows[6:8]] == [
        (74, "below"),
        (75, "pass"),
    ]
    corrected = api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": ["e1"]})
    assert corrected["reporting"] == reporting


def test_two_pins_draw_the_line_through_inherited_cuts(api):
    exam.store(api, 10)
    exam.publish(api, {"cuts": [{"label": "pass", "theta": -0.5}, {"label": "merit", "theta": 1}]})

    def pinned(status=201, **scale):
        request = {"from_version": 1, "reporting": {"scale": scale}}
        return api.post(f"{BANK}/versions", request, status=status)

    reporting = pinned(pin={"pass": 70, "merit": 85})["reporting"]
    assert (reporting["scale"]["slope"], reporting["scale"]["intercept"]) == (10, 75)
    assert [(cut["theta"], cut["scale_score"]) for cut in reporting["cuts"]] == [
        (-0.5, 70),
        (1, 85),
    ]
    for code, scale in (
        ("cut_off_the_scale", {"pin": {"pass": 85, "merit": 70}}),
        ("unknown_cut", {"slope": 10, "pin": {"fail": 70}}),
        ("value_error", {"pin": {"pass": 70}}),
        ("value_error", {"slope": 10, "pin": {"pass": 70.5}}),
    ):
        assert places(pinned(422, **scale))[0][0] == code
