"""Partial credit, mixed models and groups on real data, against R's mirt."""

import json

import numpy as np
import pytest
from scipy import optimize, special

from ogive.engine import Item, Responses, calibrate, score
from ogive.engine.analysis import compare
from tests.shared_data import SHARED, needs_shared_data, read_rows

pytestmark = needs_shared_data

_PATH = SHARED / "reference" / "mixed.json"
REFERENCES = json.loads(_PATH.read_text()) if _PATH.exists() else []
TRUNCATED = "rasch + pcm"


def read(name):
    rows, items = read_rows(name), []
    for row in read_rows(f"{name}.items"):
        scores = tuple(map(int, row["scores"].split("|"))) if "scores" in row else ()
        items.append(Item(row["item_id"], max_score=int(row.get("max_score", 1)), scores=scores))
    points = [[float(row[item.id] or "nan") for item in items] for row in rows]
    return Responses.from_matrix(points, items=items)


def rasch_on_constructed_response(name):
    return {row["item_id"]: "rasch" for row in read_rows(f"{name}.items") if row["format"] != "MC"}


@pytest.mark.parametrize("mirt", REFERENCES, ids="{0[data]}-{0[model]}".format)
def test_maximum_likelihood_matches_mirt(mirt):
    name, described, options = mirt["data"], mirt["model"], {}
    if "on CR" in described:
        options["item_models"] = rasch_on_constructed_response(name)
    if "graded" in described:
        options["partial_credit"] = "graded"
    if "country" in described:
        options["groups"] = [row["attributes.country"] for row in read_rows(name)]
    responses = read(name)
    fit = calibrate(responses, described.split()[0], estimator="ml", **options)
    assert fit.parameter_count == mirt["parameter_count"]
    if described != TRUNCATED:  # which has a test of its own
        assert fit.log_likelihood == pytest.approx(mirt["log_likelihood"], abs=0.01)
    if "groups" in options:
        first, second = fit.groups
        gap = (second.mean - first.mean) / first.sd
        assert gap == pytest.approx(mirt["taiwan_mean_in_australian_sds"], abs=0.002)
        assert second.sd / first.sd == pytest.approx(mirt["taiwan_sd_in_australian_sds"], abs=0.002)
    else:
        scores = score(fit.parameters, responses.take(range(10)))
        assert fit.parameters.population.sd == pytest.approx(mirt["sd"], abs=0.002)
        assert scores.theta == pytest.approx(mirt["theta"], abs=0.002)
        assert scores.se == pytest.approx(mirt["se"], abs=0.002)


def test_the_pcm_differs_from_mirt_only_by_the_ends_of_mirts_grid():
    """Nodes on [−7, 7] cut a population with an SD of 1.76 off at 4 SDs."""
    (mirt,) = (each for each in REFERENCES if each["model"] == TRUNCATED)
    responses = read(mirt["data"])
    patterns, counts = np.unique(
        responses.points.reshape(len(responses), -1), axis=0, return_counts=True
    )
    ends = np.cumsum([item.max_score for item in responses.items])

    def maximum(reach):
        theta = np.linspace(-reach, reach, 141)

        def deficit(x):
            logs = special.log_softmax(-((theta / x[-1]) ** 2) / 2)
            for steps, column in zip(np.split(x, ends), patterns.T, strict=False):
                sums = np.vstack([0 * theta, np.cumsum(theta - steps[:, None], axis=0)])
                logs = logs + special.log_softmax(sums, axis=0)[column]
            return -counts @ special.logsumexp(logs, axis=1)

        start = np.append(fit.parameters.values[1], fit.parameters.population.sd)
        return -optimize.minimize(deficit, start, options={"gtol": 0.01}).fun

    fit = calibrate(responses, "rasch", estimator="ml")
    assert maximum(7) == pytest.approx(mirt["log_likelihood"], abs=0.002)
    assert maximum(14) == pytest.approx(fit.log_likelihood, abs=0.001)


@pytest.mark.parametrize("booklet", [1, 2, 5, 6])
def test_the_cllm_on_multiple_choice_with_rasch_on_the_rest_beats_either_alone(booklet):
    name = f"timss2011_g8_us_booklet{booklet}"
    mixed = {"model": "cllm", "item_models": rasch_on_constructed_response(name)}
    found = compare(read(name), ["cllm", "rasch", mixed]).recommendation
    assert (found.model, found.tied_with) == ("cllm + rasch", [])
