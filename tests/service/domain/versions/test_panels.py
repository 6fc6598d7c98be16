"""A cut that an Angoff panel sets."""

from statistics import correlation, mean, stdev

import pytest
from scipy.special import expit, softmax

from tests.support import exam
from tests.support.api import BANK, places, right
from tests.support.databases import on_sqlite

pytestmark = on_sqlite

B = {"a": -1.0, "b": -0.5, "c": 0.0, "d": 0.5, "e": 1.0}
RATINGS = {
    "keen": dict(zip(B, (0.9, 0.8, 0.7, 0.6, 0.4), strict=True)),
    "backward": dict(zip(B, (0.4, 0.5, 0.6, 0.6, 0.8), strict=True)),
    "flat": dict.fromkeys(B, 0.7),
}


def publish(api, ratings, status=201, **cut):
    reporting = {"cuts": [{"label": "pass", "ratings": ratings} | cut]}
    return api.import_version(B, "rasch", reporting=reporting, status=status)


@pytest.fixture
def bank(api):
    api.create_bank([*B, {"id": "seed", "status": "pretest"}])
    api.put(f"{BANK}/forms/A", {"items": list(B), "pretest": ["seed"]})


@pytest.mark.usefixtures("bank")
def test_the_cut_is_the_judges_mean_with_its_error_and_their_agreement(api):
    with_seed = {name: own | {"seed": 0.9} for name, own in RATINGS.items()}
    reporting = publish(api, with_seed)["reporting"]
    (cut,), totals = reporting["cuts"], [3.4, 2.9, 3.5]
    chances = [expit(cut["theta"] - b) for b in B.values()]
    assert (reporting["method"], cut["raw_score"], cut["form_id"]) == ("tcc", 4, "A")
    assert [sum(chances), cut["exact_raw_score"]] == pytest.approx([mean(totals)] * 2, abs=1e-5)
    panel = cut["panel"]
    assert [panel[name] for name in ("mean", "max_score", "sd", "se")] == pytest.approx(
        [mean(totals), 5, stdev(totals), stdev(totals) / 3**0.5], abs=1e-4
    )
    assert [judge["raw_score"] for judge in panel["judges"]] == totals
    agreements = [correlation([*RATINGS[name].values()], chances) for name in ("keen", "backward")]
    assert [judge["agreement"] for judge in panel["judges"]] == pytest.approx(
        [*agreements, None], abs=1e-4
    )
    scores = [api.post(f"{BANK}/score", {"form_id": "A", "responses": right(n, B)}) for n in (3, 4)]
    assert [score["level"] for score in scores] == ["below", "pass"]
    corrected = api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": ["a"]})
    linked = api.import_version({item: b + 0.1 for item, b in B.items()}, "rasch", same_scale_as=1)
    for later in (corrected, linked):
        (kept,) = later["reporting"]["cuts"]
        assert (kept["theta"], kept["panel"], kept["raw_score"]) == (cut["theta"], panel, None)


@pytest.mark.usefixtures("bank")
def test_ratings_that_add_up_to_a_whole_number_ask_for_no_more(api):
    ratings = dict(zip(B, (0.8, 0.9, 0.7, 0.2, 0.4), strict=True))  # just over 3, in binary
    (cut,) = publish(api, {"only": ratings})["reporting"]["cuts"]
    assert (cut["raw_score"], cut["panel"]["se"]) == (3, None)


@pytest.mark.usefixtures("bank")
@pytest.mark.parametrize(
    ("own", "code", "path"),
    [
        ({"a": 0.5}, "missing", ".odd"),
        (dict.fromkeys([*B, "f"], 0.5), "unknown_item", ".odd"),
        (dict.fromkeys(B, 0.5) | {"c": 70}, "invalid_rating", ".odd.c"),
        (dict.fromkeys(B, 0.5) | {"c": -0.5}, "greater_than_equal", ".odd.c"),
    ],
)
def test_a_faulty_rating_is_refused_by_its_judge_and_item(api, own, code, path):
    problem = publish(api, RATINGS | {"odd": own}, 422)
    assert places(problem) == [(code, f"reporting.cuts[0].ratings{path}")]


def test_a_panel_rates_partial_credit_in_points_and_the_scale_can_be_pinned_to_it(api):
    exam.store(api, 10)
    own = dict.fromkeys(exam.LETTERS[2:], 0.7) | {"d1": 0.5, "e1": 1.6}
    cuts = [{"label": "pass", "ratings": {"one": own}}]
    scale = {"slope": 100, "pin": {"pass": 700}}
    (cut,) = exam.publish(api, {"cuts": cuts, "scale": scale})["reporting"]["cuts"]
    assert (cut["raw_score"], cut["scale_score"], cut["panel"]["max_score"]) == (8, 700, 11)
    theta = cut["theta"]
    essay = softmax([0, theta + 0.8, 2 * theta]) @ [0, 0.5, 1]
    shares = [*[expit(theta)] * 8, mean(expit(theta - b) for b in (-1, 0, 1)), essay]
    assert cut["panel"]["judges"][0]["agreement"] == pytest.approx(
        correlation(shares, [*[0.7] * 8, 0.5, 0.8]), abs=1e-4
    )
