from functools import cache

import numpy as np
import pytest

from ogive.engine import McmcSettings, calibrate
from ogive.engine.simulation import domc_paper_design
from studies import domc, domc_data, domc_luck


def test_the_luck_in_number_correct_is_the_variance_of_the_chances_over_counts():
    sitting = domc_data.sitting("Option by option", 0)
    retests = domc_luck.Retests.of(sitting, np.random.default_rng(0))
    index, chances = sitting.design.index, sitting.chances(np.unique(retests.theta))
    first, second = (index.per_item(index.probability[:, None] * chances**n) for n in (1, 2))
    on_form = [item.id in sitting.forms[0] for item in index.items]
    exact = (second - first**2)[on_form].sum(axis=0).mean() / retests.number_correct.var()
    assert domc_luck.luck_variance(retests.number_correct) == pytest.approx(exact, rel=0.3)


@pytest.mark.slow
def test_the_study_runs_on_a_small_bank(monkeypatch, capsys, tmp_path):
    """For speed, one run of MCMC stands in for all ten."""

    def small_design(seed):
        ids = ["q01", "q02", "q03", "q55", "q56", "q79"]
        return domc_paper_design(seed)[0].only(ids), [ids]

    @cache
    def sampled():
        responses = domc_data.sitting("LPE", 0).responses
        return calibrate(responses, estimator="mcmc", mcmc=McmcSettings(2, 60, 250))

    def quick(responses, **options):
        return sampled() if "mcmc" in options else calibrate(responses, **options)

    monkeypatch.setattr(domc_data, "domc_paper_design", small_design)
    monkeypatch.setattr(domc_luck, "REPEATS", 30)
    monkeypatch.setattr(domc, "calibrate", quick)
    domc.main(["--replications", "2", "--figures", str(tmp_path)])
    rows = [line[2:-2].split(" | ") for line in capsys.readouterr().out.splitlines()]
    luck = {row[1]: float(row[2]) for row in rows if len(row) == 5 and row[0] == "LPE"}
    assert luck["LPE, ordered"] < 0.7 * min(luck["Number correct"], luck["Model 1"])
    assert len(list(tmp_path.glob("*.png"))) == 4
