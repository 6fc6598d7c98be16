"""Raw cuts, against large simulated populations."""

import numpy as np
import pytest

from ogive.engine import MODELS, EngineError, score, simulate
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.reporting import Scale
from ogive.engine.simulation import domc_paper_design, standard_bank

POINTS = Scale(100, 500, decimals=0)


def reported(form, method, scale, examinees):
    found = score(form, simulate(form, examinees, seed=7).responses, method)
    return np.array([scale.score(theta) for theta in found.theta]), found.raw_score


@pytest.mark.parametrize(
    ("theta", "shown"), [(0.125, 3), (0.375, 4), (-0.375, 1), (-0.625, 0), (-0.875, -1)]
)
def test_halves_round_up(theta, shown):
    assert Scale(4, 2, decimals=0).score(theta) == shown


@pytest.mark.parametrize("scale", [Scale(), POINTS])
@pytest.mark.parametrize("method", ["summed_eap", "tcc"])
@pytest.mark.parametrize("model", MODELS)
def test_under_number_correct_scoring_exactly_those_with_the_raw_score_pass(model, method, scale):
    form = standard_bank(model, 12, seed=1)
    conversion, (scores, raw_scores) = (
        Conversion(form, method, scale),
        reported(form, method, scale, 500),
    )
    for raw_score in range(4, 13):
        cut = conversion.place(raw_score)
        assert ((scores >= cut.score) == (raw_scores >= raw_score)).all()
        assert conversion.raw_cut(cut.score) == cut == (raw_score, cut.score, 0)


@pytest.mark.parametrize(
    ("model", "method"), [("2pl", "eap"), ("cllm", "eap"), ("3pl", "eap"), ("lpe", "summed_eap")]
)
def test_otherwise_the_same_share_passes(model, method):
    truth, (ids, _) = domc_paper_design(1)
    form = truth.only(ids[:20]) if model == "lpe" else standard_bank(model, 20, seed=1)
    conversion = Conversion(form, method, POINTS)
    scores, raw_scores = reported(form, method, POINTS, 20_000)
    for raw_score in (8, 16):
        cut = conversion.place(raw_score)
        passed, reached = scores >= cut.score, raw_scores >= raw_score
        assert passed.mean() == pytest.approx(reached.mean(), abs=0.008)
        assert cut.disagreement == pytest.approx((passed != reached).mean(), abs=0.008)
        assert conversion.raw_cut(cut.score).raw_score == raw_score


@pytest.mark.parametrize("method", ["eap", "wle"])
def test_under_rasch_a_pattern_method_agrees_with_the_raw_score(method):
    form = standard_bank("rasch", 20, seed=1)
    conversion, (scores, raw_scores) = (
        Conversion(form, method, Scale()),
        reported(form, method, Scale(), 2000),
    )
    for raw_score in (1, 16, 20):
        cut = conversion.place(raw_score)
        assert cut.disagreement == 0
        assert ((scores >= cut.score) == (raw_scores >= raw_score)).all()


@pytest.mark.parametrize("scale", [Scale(), POINTS])
@pytest.mark.parametrize("method", ["summed_eap", "tcc", "eap", "wle"])
def test_a_fraction_passes_the_next_raw_score_and_rises_between_the_two(method, scale):
    conversion = Conversion(standard_bank("rasch", 12, seed=1), method, scale)
    for whole in (0, 7, 11):
        cuts = [conversion.place(whole + part) for part in (1e-6, 0.2, 0.5, 0.8, 1 - 1e-6)]
        assert {(cut.raw_score, cut.disagreement) for cut in cuts} == {(whole + 1, 0)}
        assert {conversion.raw_cut(cut.score).raw_score for cut in cuts} == {whole + 1}
        scores = [cut.score for cut in cuts]
        assert scores == sorted(scores)
        assert scores[1] < scores[3]


def test_on_domc_items_a_fraction_lies_where_it_is_the_expected_score():
    truth, (ids, _) = domc_paper_design(1)
    form = truth.only(ids[:30])
    conversion = Conversion(form, "tcc", Scale())
    for stated in (17.1, 17.9):
        theta = np.array([conversion.place(stated).score])
        expected = form.index.probability @ form.expected_scores(theta)
        assert expected == pytest.approx(stated, abs=0.15)


def test_a_cut_out_of_reach_or_lost_in_rounding_is_refused():
    form = standard_bank("rasch", 20, seed=1)
    with pytest.raises(EngineError, match="out of 20"):
        Conversion(form, "summed_eap", POINTS).place(20.5)
    with pytest.raises(EngineError, match="both reported as 600"):
        Conversion(form, "summed_eap", Scale(100, 500, max=600, decimals=0)).place(19)
    assert Conversion(form, "eap", POINTS).raw_cut(900) is None
