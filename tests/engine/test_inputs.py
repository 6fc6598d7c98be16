from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import (
    MODELS,
    Domc,
    EngineError,
    InvalidCurves,
    Item,
    Parameters,
    Population,
    PopulationSpec,
    Responses,
    resolve_effect,
)
from ogive.engine.responses import codes_of, is_score, points_of
from ogive.engine.simulation import domc_paper_design, standard_bank
from tests.engine.brute_force import bank

NAN = np.nan
ITEMS = [Item("d", Domc(2, 3)), Item("s")]
WITH_POINTS = [Item("s"), Item("e", max_score=3), Item("m", scores=(0, 2))]
CURVES = [
    {"item_id": "d", "scheduled_options": 2, "a": 1, "b": 0, "xi": 1},
    {"item_id": "d", "scheduled_options": 3, "a": 1, "b": 0, "xi": 2},
    {"item_id": "s", "scheduled_options": None, "a": 10, "b": -20, "xi": 0.01},
]


def test_a_matrix_becomes_records_with_inferred_shapes():
    responses = Responses.from_matrix(
        [[1, 0], [NAN, NAN], [0, None]], [[3, NAN], [9, 9], [2, 0]], ["d", "s"]
    )
    assert list(responses.items) == ITEMS
    assert responses.offsets.tolist() == [0, 2, 2, 3]
    assert responses.scheduled.tolist() == [3, 0, 2]
    assert responses.outcome.tolist() == [1, 0, 0]
    assert responses.take([2, 1, 0, 2]).scheduled.tolist() == [2, 3, 0, 2]
    assert responses.take([False, True, True]).offsets.tolist() == [0, 0, 1]
    assert responses.only(["s"]).offsets.tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 0], [1, 2]],), "Row 1, column 1 .* holds 2"),
        (([[9, 0]],), "Row 0, column 0 .* holds 9"),
        (([1, 0],), "a row per examinee"),
        (([["A", "B"]],), "matrix of numbers"),
        (([[1, 0]], [[2]]), "shape"),
        (([[1, 0]], [[2.5, 0]]), "column 0 .* whole number"),
        (([[1, 0]], [[4, 0]], ITEMS), "column 0 .* from keys to options"),
        (([[1, 0]], [[2, 2]], ITEMS), "column 1 .* standard"),
        (([[1], [0]], [[2], [NAN]]), "Row 1, column 0"),
        (([[1, 0]], None, ["q", "q"]), "named twice: q"),
        (([[1, 0]], None, ["q"]), "1 items for 2 columns"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_place(arguments, message):
    with pytest.raises(EngineError, match=message):
        Responses.from_matrix(*arguments)


@pytest.mark.parametrize(
    "parameters", [domc_paper_design(0)[0], *(standard_bank(name, 3, 0) for name in MODELS)]
)
def test_curves_are_read_back_exactly_in_any_order(parameters):
    again = Parameters.from_curves(
        parameters.model.name, Population(), parameters.items, parameters.curves()[::-1]
    )
    assert again.curves() == parameters.curves()
    last = parameters.items[-1].id
    kept = [curve for curve in parameters.curves() if curve["item_id"] == last]
    assert parameters.only([last, "unknown"]).curves() == kept


@pytest.mark.parametrize(
    ("change", "places"),
    [
        ({"a": 0}, [(1, "a")]),
        ({"a": 10.1, "b": NAN}, [(1, "a"), (1, "b")]),
        ({"xi": 101}, [(1, "xi")]),
        ({"xi": None}, [(1, "xi")]),
        ({"b": "1"}, [(1, "b")]),
        ({"c": 0.2}, [(1, "c")]),
        ({"d": 0.5}, [(1, "d")]),
        ({"scheduled_options": 2}, [(1, "item_id"), (None, "scheduled_options")]),
        ({"scheduled_options": 4}, [(1, "scheduled_options"), (None, "scheduled_options")]),
        ({"item_id": "s"}, [(1, "scheduled_options"), (None, "scheduled_options")]),
        ({"item_id": "x"}, [(1, "item_id"), (None, "scheduled_options")]),
    ],
)
def test_bad_curves_are_refused_with_their_places(change, places):
    with pytest.raises(InvalidCurves) as raised:
        Parameters.from_curves(
            "lpe", Population(), ITEMS, [CURVES[0], CURVES[1] | change, CURVES[2]]
        )
    assert [fault[:2] for fault in raised.value.faults] == places


def test_a_curve_that_never_falls_to_one_half_has_no_b50():
    assert bank("3pl", [{"a": 1, "b": 0, "c": 0.5}]).curves()[0]["b50"] is None


@pytest.mark.parametrize("change", [{"sd": 0.09}, {"sd": NAN}, {"mean": 21}, {"family": "flat"}])
@pytest.mark.parametrize("population", [Population(), PopulationSpec()])
def test_a_population_keeps_to_the_limits(population, change):
    with pytest.raises(EngineError, match="population"):
        replace(population, **change)


def test_the_schedule_effect_has_a_default_and_must_suit_the_model():
    assert (resolve_effect("lpe"), resolve_effect("cllm", "ml")) == ("ordered", "free")
    for arguments in [("2pl", "map", "linear"), ("4pl",), ("lpe", "em")]:
        with pytest.raises(EngineError):
            resolve_effect(*arguments)


class Frame(list):
    """What `from_matrix` sees of a pandas or polars data frame."""

    def __init__(self, *columns):
        super().__init__([[1] * len(columns)])
        self.columns = columns


def test_a_data_frames_columns_name_its_items():
    def ids(*arguments, **options):
        return [item.id for item in Responses.from_matrix(*arguments, **options).items]

    assert ids(Frame("b", "a")) == ids(Frame("b", "a"), Frame("b_k", "a_k")) == ["b", "a"]
    assert ids(Frame(0, 1)) == ["1", "2"]
    assert ids(Frame(7, 5), items=["7", "5"]) == ["7", "5"]
    for arguments in ([Frame("b", "a"), Frame("a", "b")], [Frame("b", "a"), None, ["a", "b"]]):
        with pytest.raises(EngineError, match="another order"):
            ids(*arguments)
    with pytest.raises(EngineError, match="ids or positions"):
        ids(Frame(1, 0))


def test_an_item_fills_in_its_scores_or_its_maximum():
    assert Item("e", max_score=2) == Item("e", scores=[0, 1, 2])
    assert (Item("m", scores=(0, 2)).max_score, Item("s").scores) == (2, (0, 1))


@pytest.mark.parametrize(
    "fields",
    [
        {"max_score": 0},
        {"max_score": 101},
        {"max_score": 2.4},
        {"scores": (1, 2)},
        {"scores": (0, 2, 2)},
        {"scores": (0,)},
        {"scores": (0, 2), "max_score": 3},
        {"max_score": 2, "domc": Domc(1, 4)},
    ],
)
def test_impossible_scores_are_refused(fields):
    with pytest.raises(EngineError, match="Item e"):
        Item("e", **fields)


def test_points_have_codes_that_leave_the_older_ones_alone():
    assert codes_of([0, 1, 2, 3, 100]).tolist() == [0, 1, 6, 7, 104]
    assert points_of(range(8)).tolist() == [0, 1, 0, 0, 0, 0, 2, 3]
    assert is_score(range(8)).tolist() == [True] * 2 + [False] * 4 + [True] * 2
    responses = Responses.from_matrix([[1, 3, 2], [NAN, 1, 0]], items=WITH_POINTS)
    assert responses.outcome.tolist() == [1, 7, 6, 1, 0]
    assert responses.points.tolist() == [1, 3, 2, 1, 0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([2, 0, 0], "column 0 .* holds 2, .* are 0, 1"),
        ([0, 4, 0], "column 1 .* holds 4, .* are 0, 1, 2, 3"),
        ([0, 1.5, 0], "column 1 .* holds 1.5"),
        ([0, -1, 0], "column 1 .* holds -1"),
        ([0, np.inf, 0], "column 1 .* holds inf"),
        ([0, 0, 1], "column 2 .* holds 1, .* are 0, 2"),
    ],
)
def test_a_score_that_an_item_lacks_is_refused_with_its_place(row, message):
    with pytest.raises(EngineError, match=f"Row 1, {message}"):
        Responses.from_matrix([[0, 0, 0], row], items=WITH_POINTS)


@pytest.mark.parametrize(
    ("change", "fields"),
    [
        ({}, []),
        ({"b": 0.33, "model": None}, []),
        ({"b": 1}, ["b"]),
        ({"steps": [0, 1]}, ["steps"]),
        ({"steps": None}, ["steps"]),
        ({"steps": [0, 1, 21]}, ["steps"]),
        ({"steps": [0, "1", 2]}, ["steps"]),
        ({"model": "graded"}, ["steps"]),
        ({"model": "2pl"}, ["model"]),
        ({"model": "4pl"}, ["model"]),
        ({"a": None}, ["a"]),
        ({"c": 0.1}, ["c"]),
    ],
)
def test_rows_with_steps_are_checked(change, fields):
    row, found = {"item_id": "e", "model": "gpcm", "a": 1, "steps": [0, 2, -1]} | change, []
    try:
        Parameters.from_curves("2pl", Population(), WITH_POINTS[1:2], [row])
    except InvalidCurves as error:
        found = [fault.field for fault in error.faults]
    assert found == fields


def test_only_a_later_family_has_a_slope_in_its_rows():
    rows = [{"item_id": "s", "model": "rasch", "a": 1.9, "b": 0}]
    assert Parameters.from_curves("cllm", Population(), [Item("s")], rows).curves()[0]["a"] == 1.9
    with pytest.raises(InvalidCurves, match="rasch has no a"):
        Parameters.from_curves("pcm", Population(), [Item("s")], rows)
