"""A weak item's steps can lie far out on θ, and still be finite."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from ogive.engine import InvalidCurves, Item, Parameters, Population, calibrate, score, simulate
from ogive.engine.calibration.grouping import Grouping
from ogive.engine.calibration.parameterisation import Parameterisation
from ogive.engine.calibration.settings import Specification
from ogive.engine.simulation import standard_bank

WEAK = Item("weak", max_score=2)


def with_a_weak_item(a, steps):
    bank = standard_bank("2pl", 8, 1)
    row = {"item_id": "weak", "model": "gpcm", "a": a, "steps": steps}
    return Parameters.from_curves("2pl", Population(), [*bank.items, WEAK], [*bank.curves(), row])


def test_ml_finds_the_steps_of_a_weak_item():
    responses = simulate(with_a_weak_item(0.12, [17.7, 23.3]), 20_000, 1).responses
    fit = calibrate(responses, "2pl", estimator="ml")
    found, others = fit.curves()[-1], fit.parameters.only(f"q{n}" for n in range(1, 9))
    assert max(found["steps"]) > 20

    # The same maximum, by brute force in slopes and intercepts, with the other items held.
    patterns, counts = np.unique(responses.points.reshape(-1, 9), axis=0, return_counts=True)
    theta = np.linspace(-7, 7, 141)
    right = others.expected_scores(theta)
    rest = patterns[:, :8] @ np.log(right / (1 - right)) + np.log(1 - right).sum(0) - theta**2 / 2

    def deficit(x):
        own = log_softmax(np.arange(3)[:, None] * x[0] * theta + [[0], [x[1]], [x[2]]], axis=0)
        return -counts @ logsumexp(rest + own[patterns[:, 8]], axis=1)

    a, *intercepts = minimize(deficit, [0.5, 0, 0]).x
    assert found["a"] == pytest.approx(a, rel=0.002)
    assert found["steps"] == pytest.approx(-np.diff([0, *intercepts]) / a, rel=0.002)

    stored = Parameters.from_curves("2pl", Population(), fit.parameters.items, fit.curves())
    first = responses.points[:9]
    own = log_softmax(np.arange(3)[:, None] * a * theta + np.c_[[0, *intercepts]], axis=0)
    weights = np.exp(rest[(patterns == first).all(axis=1)][0] + own[first[8]])
    expected = np.average(theta, weights=weights)
    assert score(stored, responses.take([0])).theta[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("a", "limit"), [(2, 20), (0.5, 40), (0.01, 100)])
def test_the_limit_of_a_step_widens_as_the_curve_flattens(a, limit):
    with_a_weak_item(a, [-limit, limit])
    with pytest.raises(InvalidCurves, match=f"from -{limit} to {limit}"):
        with_a_weak_item(a, [0, limit + 0.1])


@pytest.mark.parametrize(("a", "step"), [(0.5, 25), (0.5, 39), (0.1, -97), (2, 19.5)])
def test_the_jacobian_is_right_where_a_step_nears_its_limit(a, step):
    index = with_a_weak_item(1, [0, 0]).only(["weak"]).index
    layout = Parameterisation(Specification.from_options("2pl", "ml"), index, Grouping.single(100))
    vector = np.array([np.log(a), 1, step])
    for place, nudge in enumerate(1e-6 * np.eye(3)):
        up, down = (layout.decode(vector + sign * nudge).values[:2].T for sign in (1, -1))
        found = layout.decode(vector).jacobian[:, :, place]
        assert found == pytest.approx((up - down) / 2e-6, abs=1e-5)
