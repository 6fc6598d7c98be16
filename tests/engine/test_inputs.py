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
from ogive.engine.simulation import domc_paper_design, standard_bank
from tests.engine.brute_force import bank

NAN = np.nan
ITEMS = [Item("d", Domc(2, 3)), Item("s")]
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
