import csv
import pickle

import numpy as np
import pytest

from ogive.service.domain.analyses import precision
from ogive.service.kit import helpers
from tests.support.api import BANK, answered, places
from tests.support.records import SCALE

VERSION = f"{BANK}/versions/1"
AT_ZERO = {"theta_min": 0, "points": 1}
XI = {"d": [0.5, 1, 2], "=e": [1, 2, 4]}


@pytest.fixture
def bank(api):
    domc = [{"id": item, "domc": {"keys": 1, "options": 3}} for item in XI]
    api.create_bank([*domc, "s", {"id": "trial", "status": "pretest"}, "new"])
    curves = [
        {"item_id": item, "scheduled_options": count, "a": 1, "b": 0, "xi": xi}
        for item in XI
        for count, xi in enumerate(XI[item], 1)
    ] + [{"item_id": item, "a": 2, "b": 0, "xi": 1} for item in ("s", "trial")]
    version = {"model": "lpe", "population": {"mean": 1, "sd": 0.5}, "curves": curves}
    api.post(f"{BANK}/versions", version | {"reporting": {"scale": SCALE}})


def test_information_is_of_the_counted_items_under_the_versions_population(api, bank):
    found = api.get(f"{VERSION}/information")
    assert (found["items_scored"], found["cll_to_probit"]) == (3, None)
    assert (found["theta"][::40], found["scale_score"][::40]) == ([-1, 1, 3], [400, 600, 800])
    information = np.array(found["average"]["information"])
    reliability = np.average(information / (information + 4), weights=found["density"])
    assert found["marginal_reliability"] == pytest.approx(reliability, abs=1e-4)
    assert found["average"]["scale_se"] == pytest.approx(100 / np.sqrt(information))
    scores = [each["expected_score"][20] for each in found["by_count"]]
    assert scores == pytest.approx([0.5**0.5 + 0.5 + 0.5, 0.5 + 0.25 + 0.5, 0.25 + 0.5**4 + 0.5])


def test_a_form_is_named_by_its_items(api, bank):
    found = api.get(f"{VERSION}/information", params={"items": ["s", "trial", "new"], **AT_ZERO})
    assert (found["unscored_items"], found["by_count"]) == (["trial", "new"], [])
    assert found["average"]["information"] == found["average"]["se"] == pytest.approx([1])
    for query, fault in [
        ("items=s&items=typo", ("unknown_item", "query.items[1]")),
        ("items=trial", ("no_scored_items", "query.items")),
        ("theta_min=4", ("empty_range", "query.theta_min")),
        ("theta_min=nan", ("finite_number", "query.theta_min")),
    ]:
        assert places(api.get(f"{VERSION}/information?{query}", status=422)) == [fault]
    api.get(f"{BANK}/versions/2/information", status=404)
    api.get(f"{VERSION}/information", key=api.create_key("score"), status=403)


def test_a_credited_item_is_a_point_and_no_information(api, bank):
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["s"], "exclude_items": ["d"]})
    found = api.get(f"{BANK}/versions/2/information", params={"items": ["s", "d"], **AT_ZERO})
    average = found["average"]
    assert (average["expected_score"], average["se"], found["unscored_items"]) == (
        [1],
        [None],
        ["d"],
    )


def test_the_cllm_has_its_constant_and_no_infinity(api):
    api.create_bank("ab")
    api.import_version({"a": -20, "b": 20})
    found = api.get(f"{VERSION}/information?theta_min=-100&theta_max=100")
    assert found["cll_to_probit"] == pytest.approx(1.35031, abs=1e-5)
    assert found["average"]["se"][-1] is None


def test_curves_come_in_pages(api, bank, monkeypatch):
    first = api.get(f"{VERSION}/item-curves", params={"limit": 3, **AT_ZERO})
    rest = api.get(f"{VERSION}/item-curves", params={"after": first["next"], **AT_ZERO})
    items = first["items"] + rest["items"]
    assert ([item["item_id"] for item in items], rest["next"]) == ([*XI, "s", "trial"], None)
    chances = [0.5**xi for xi in XI["d"]]
    assert [each["probability"][0] for each in items[0]["by_count"]] == pytest.approx(chances)
    assert items[0]["average"]["probability"] == pytest.approx([np.mean(chances)])
    monkeypatch.setattr(precision, "MAX_CELLS", 5 * 81)
    assert api.get(f"{VERSION}/item-curves?items=s&items=d&items=trial")["next"] == "d"
    api.get(f"{VERSION}/item-curves?items=new", status=422)
    api.get(f"{VERSION}/item-curves?after=new", status=422)


def test_xi_by_keys_and_count(api, bank):
    found = api.get(f"{VERSION}/schedule-effects")
    assert (found["parameter"], [row["mean"] for row in found["by_keys"]]) == ("xi", [0.75, 1.5, 3])


def test_classical_statistics(api, bank):
    path, as_csv = f"{BANK}/statistics", {"Accept": "text/csv"}
    assert api.get(path) == {"records": 0, "alpha": None, "items": [], "by_keys": []}
    assert api.get(path, headers=as_csv).startswith("item_id,scheduled_options,n,")
    records = [
        {
            "id": str(number),
            "attributes": {"half": str(number // 2)},
            "responses": [
                {"item_id": "=e", "correct": right, "scheduled_options": count},
                *answered(s=right),
            ],
        }
        for number, (right, count) in enumerate([(1, 1), (0, 1), (1, 3), (1, 3)])
    ]
    api.post(f"{BANK}/records", {"records": records})
    found = api.get(path)
    assert [(item["item_id"], item["p_value"]) for item in found["items"]] == [
        ("=e", 0.75),
        ("s", 0.75),
    ]
    groups = [(row["scheduled_options"], row["item_total"]) for row in found["by_keys"]]
    assert groups == [(1, 1), (3, None)]
    chosen = api.post(path, {"items": ["s"], "where": {"half": "0"}}, key=api.create_key("read"))
    assert (chosen["records"], [item["p_value"] for item in chosen["items"]]) == (2, [0.5])
    rows = list(csv.DictReader(api.get(path, headers=as_csv).splitlines()))
    assert [row["n"] for row in rows] == ["4", "2", "0", "2", "4"]
    assert rows[0]["item_id"] == "'=e"


def test_a_large_banks_work_can_go_to_another_process(api, bank, monkeypatch):
    paths = [f"{BANK}/statistics", f"{VERSION}/information", f"{VERSION}/item-curves"]
    api.post(f"{BANK}/records", {"records": [{"id": "r", "responses": answered(s=1)}]})
    here, sizes = [api.get(path) for path in paths], []

    async def through_pickles(size, *call):
        sizes.append(size)
        task, *args = pickle.loads(pickle.dumps(call))
        return pickle.loads(pickle.dumps(task(api.services, *args)))

    api.post(f"{BANK}/items", {"items": [{"id": f"more{n}"} for n in range(300)]})
    monkeypatch.setattr(api.services.helpers, "run", through_pickles)
    assert [api.get(path) for path in paths] == here
    assert [size > helpers.LIGHT_BYTES for size in sizes] == [True] * 3
