import numpy as np
import pytest

from ogive.engine import Responses, calibrate, score
from tests.shared_data import mirt_fits, needs_shared_data, read_matrix, read_rows

pytestmark = needs_shared_data


def read(name, item_format="all"):
    ids, matrix = read_matrix(name)
    responses = Responses.from_matrix(matrix, items=ids)
    if item_format == "all":
        return responses
    rows = read_rows(f"{name}.items")
    return responses.only(row["item_id"] for row in rows if row["format"] == item_format)


@pytest.mark.parametrize("mirt", mirt_fits(), ids="{0[data]}-{0[format]}-{0[model]}".format)
def test_maximum_likelihood_matches_mirt(mirt):
    responses = read(mirt["data"], mirt["format"])
    fit = calibrate(responses, mirt["model"], estimator="ml", equivalent_groups=True)
    assert fit.log_likelihood == pytest.approx(mirt["log_likelihood"], abs=0.01)
    assert fit.parameters.population.sd == pytest.approx(mirt["population_sd"], abs=0.002)
    for ours, theirs in zip(fit.curves(), mirt["items"], strict=True):
        assert ours["item_id"] == theirs["id"]
        for name in fit.parameters.model.parameter_names:
            se = theirs[f"{name}_se"]
            allowed = 0.002 if mirt["model"] == "cllm" else max(0.002, 0.01 * se)
            assert ours[name] == pytest.approx(theirs[name], abs=allowed)
            assert ours[f"{name}_se"] == pytest.approx(se, rel=0.02)
    scores = score(fit.parameters, responses.take(range(10)))
    assert scores.theta == pytest.approx(mirt["first_ten_theta"], abs=0.002)
    assert scores.se == pytest.approx(mirt["first_ten_se"], abs=0.002)


@pytest.mark.parametrize("model", ["lpe", "cllm"])
@pytest.mark.parametrize(
    ("name", "weak"),
    [
        ("credential_form1_with_pretest", {"i015", "i021"}),
        ("mars_ib", set()),
        ("sat12", {"Item.32"}),
    ],
)
def test_defaults_calibrate_and_score(name, weak, model):
    responses = read(name)
    fit = calibrate(responses, model)
    scores = score(fit.parameters, responses)
    assert fit.parameters.items == responses.items
    assert (fit.standard_errors > 0).all()
    assert np.corrcoef(scores.theta, scores.raw_score / scores.items_scored)[0, 1] > 0.9
    assert weak <= {each.item_id for each in fit.warnings if each.code == "low_discrimination"}
