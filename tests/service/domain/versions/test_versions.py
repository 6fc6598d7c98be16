import pytest

from tests.support.api import BANK, answered, places

ONE_RIGHT = {"responses": answered(a=1)}


def test_the_first_version_is_active_and_later_ones_wait(api):
    api.create_bank(["a"])
    assert api.post(f"{BANK}/score", ONE_RIGHT, status=409)["type"].endswith("no-active-version")
    assert api.import_version({"a": 0})["active"]
    assert not api.import_version({"a": 1})["active"]
    assert api.post(f"{BANK}/score", ONE_RIGHT)["version"] == 1
    assert api.post(f"{BANK}/score?version=2", ONE_RIGHT)["version"] == 2
    api.post(f"{BANK}/score?version=3", ONE_RIGHT, status=404)
    assert [version["active"] for version in api.get(f"{BANK}/versions")["items"]] == [True, False]


def test_a_change_of_scale_must_be_asked_for(api):
    api.create_bank(["a"])
    api.import_version({"a": 0})
    assert api.import_version({"a": 1}, activate=True, status=409)["type"].endswith("scale-change")
    assert len(api.get(f"{BANK}/versions")["items"]) == 1

    assert api.import_version({"a": 1}, same_scale_as=1, activate=True)["scale"] == 1
    assert api.import_version({"a": 2})["scale"] == 3
    api.put(f"{BANK}/active-version", {"version": 3}, status=409)
    api.put(f"{BANK}/active-version", {"version": 3, "new_scale": True})
    assert api.post(f"{BANK}/score", ONE_RIGHT)["version"] == 3
    api.put(f"{BANK}/active-version", {"version": 1}, status=409)


def test_editing_an_item_changes_no_score(api):
    api.create_bank([{"id": "a", "answer_keys": ["B"]}, "b"])
    api.import_version({"a": 0, "b": 1})
    sent = {"responses": [{"item_id": "a", "answer": "B"}, *answered(b=0)]}
    before = api.post(f"{BANK}/score", sent)
    edits = [
        {"id": "a", "status": "retired"},
        {"id": "b", "domc": {"keys": 1, "options": 4}},
    ]
    api.post(f"{BANK}/items", {"items": edits})
    api.force_keys("a", ["C"])
    assert api.post(f"{BANK}/score", sent) == before


def test_a_version_can_be_imported_as_it_is_shown_in_any_order(api):
    api.create_bank([{"id": "d", "domc": {"keys": 3, "options": 4}}, "a"])
    curves = [
        {"item_id": "d", "scheduled_options": 3, "a": 0.9, "b": 0.1, "xi": 1.2},
        {"item_id": "d", "scheduled_options": 4, "a": 0.9, "b": 0.1, "xi": 1.5},
        {"item_id": "a", "a": 1.5, "b": -0.3, "xi": 1},
    ]
    first = api.import_version({}, "lpe", curves=curves)
    assert first["curves"][2]["b50"] == pytest.approx(-0.3)
    assert "c" not in first["curves"][0]
    second = api.import_version({}, "lpe", curves=first["curves"][::-1])
    assert second["curves"] == first["curves"] == api.get(f"{BANK}/versions/1")["curves"]


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"population": None}, "population"),
        ({"population": {"mean": 0, "sd": 9}}, "population.sd"),
        ({"curves": [{"item_id": "a", "b": 21}]}, "curves[0].b"),
        ({"curves": [{"item_id": "a", "b": 0, "a": 2}]}, "curves[0].a"),
        ({"curves": [{"item_id": "a", "b": 0, "d": 2}]}, "curves[0].d"),
        ({"curves": [{"item_id": "typo", "b": 0}]}, "curves[0].item_id"),
        ({"curves": [{"item_id": "d", "scheduled_options": 3, "b": 0}]}, "curves"),
    ],
)
def test_a_bad_import_is_named(api, change, path):
    api.create_bank([{"id": "d", "domc": {"keys": 3, "options": 4}}, "a"])
    assert places(api.import_version({"a": 0}, status=422, **change))[0][1] == path


def test_a_replay_returns_the_first_reply_and_does_nothing(api):
    api.create_bank(["a"])
    request = {
        "model": "cllm",
        "population": {"mean": 0, "sd": 1},
        "curves": [{"item_id": "a", "b": 0}],
    }
    headers = {"Idempotency-Key": "once"}
    first = api.post(f"{BANK}/versions", request, headers=headers)
    assert api.post(f"{BANK}/versions", request, headers=headers, status=201) == first
    api.post(f"{BANK}/versions", request | {"model": "rasch"}, headers=headers, status=422)
    assert len(api.get(f"{BANK}/versions")["items"]) == 1


def test_curves_with_credible_intervals_can_be_pasted_in(api):
    api.create_bank(["a"])
    curve = {"item_id": "a", "b": 0.5, "b_se": 0.1, "b_lower": 0.3, "b_upper": 0.7}
    assert api.import_version({}, curves=[curve])["curves"][0].items() >= curve.items()


def test_any_cut_that_is_accepted_can_be_inherited(api):
    def with_cut(score, status=201, **scale):
        cuts = [{"label": "top", "scale_score": score}]
        reporting = {"scale": scale, "cuts": cuts, "min_items": 1}
        return api.import_version({"a": 0}, reporting=reporting, status=status)

    api.create_bank(["a"])
    first = with_cut(800, slope=770, intercept=500, max=800)
    assert api.post(f"{BANK}/versions", {"from_version": 1})["reporting"] == first["reporting"]
    for off in (
        with_cut(801, 422, slope=770, intercept=500, max=800),
        with_cut(520, 422, slope=1, intercept=0),
    ):
        assert places(off) == [("cut_off_the_scale", "reporting.cuts[0]")]
