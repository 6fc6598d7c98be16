"""Rest abilities against their definition, and the designs that need them."""

import numpy as np
import pytest

from ogive.engine import Responses, score, simulate
from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.analysis.classical import classical_statistics
from ogive.engine.analysis.cohort import CohortPosteriors
from ogive.engine.calibration.rest_abilities import (
    RestAbilities,
    follows_ability,
    revise_key_warnings,
)
from ogive.engine.scoring.influence import theta_without
from ogive.engine.scoring.scorer import Scorer
from ogive.engine.simulation import standard_bank
from tests.support.pools import adaptive_form, ids_of, mixed_pool


def test_a_rest_ability_is_the_eap_without_the_response():
    (pool, _), rng = mixed_pool(), np.random.default_rng(0)
    sat = administer(adaptive_form(pool, Rules(15, 15)), rng.normal(size=100), rng).responses(pool)
    found = RestAbilities.where_needed(pool, sat)
    exact = theta_without(Scorer(pool, pool.items), sat, np.arange(len(sat.item)), "eap")
    assert found.rest == pytest.approx(exact, abs=1e-4)
    assert found.total[::15] == pytest.approx(score(pool, sat).theta, abs=1e-4)

    commonest = max(classical_statistics(sat, found).items, key=lambda item: item["n"])
    own = sat.item == ids_of(pool).index(commonest["item_id"])
    expected = np.corrcoef(sat.points[own], exact[own])[0, 1]
    assert commonest["item_rest"] == pytest.approx(expected, abs=1e-4)


def test_fixed_and_random_forms_do_not_follow_ability_even_for_different_cohorts():
    pool, rng = standard_bank("2pl", 60, 1), np.random.default_rng(0)
    ids, theta = ids_of(pool), rng.normal(np.tile([-0.4, 0.4], 300))
    for forms in ([ids], [ids[:40], ids[20:]], [rng.permutation(ids)[:20].tolist() for _ in theta]):
        assert not follows_ability(pool, simulate(pool, 600, 1, forms, theta).responses)


def test_a_handful_of_responses_raises_no_doubt_about_a_key():
    pool = standard_bank("rasch", 21, 1)
    marks = simulate(pool, 200, 1).responses.points.reshape(200, 21).astype(float)
    by_score = marks[:, 1:].sum(axis=1).argsort()
    marks[:, 0] = np.nan
    marks[by_score[[0, 1, -1]], 0] = 1, 1, 0
    sat = Responses.from_matrix(marks, items=pool.items)
    warned = CohortPosteriors(pool, sat).warnings()
    assert [(each.code, each.item_id) for each in warned] == [("low_discrimination", "q01")]
    assert list(revise_key_warnings(warned, sat, None)) == []
