"""Real and simulated data through a live server: upload, calibrate, publish, score, correct."""

import numpy as np
import pytest

from ogive import engine
from ogive.service.cli import simulated
from tests.shared_data import DATA, mirt_fits, needs_shared_data, read_rows
from tests.support.live import Deployment
from tests.support.records import SCALE

CSV = {"Content-Type": "text/csv"}


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    with postgres.fresh() as url, Deployment(url, tmp_path_factory.mktemp("served")) as deployment:
        yield deployment.serve()


def load(server, name, bank_id, items=()):
    server.create_bank(items, bank_id)
    bank, content = f"/v1/banks/{bank_id}", (DATA / f"{name}.csv").read_bytes()
    server.post(f"{bank}/records?add_items=true&not_given=", content=content, headers=CSV)
    return bank, content


@needs_shared_data
@pytest.mark.parametrize(
    "fit", mirt_fits(), ids=lambda fit: f"{fit['data']}-{fit['format']}-{fit['model']}"
)
@pytest.mark.slow
def test_mirts_fits_are_matched(server, fit):
    bank, content = load(server, fit["data"], f"{fit['data']}-{fit['format']}-{fit['model']}")
    ids = [item["id"] for item in fit["items"]]
    calibration = server.calibrate(
        fit["model"], bank, estimator="ml", items=ids, equivalent_groups=True
    )
    result = calibration["result"]
    assert result["fit"]["log_likelihood"] == pytest.approx(fit["log_likelihood"], abs=0.01)
    assert result["population"]["sd"] == pytest.approx(fit["population_sd"], abs=0.002)
    curves = {curve["item_id"]: curve for curve in result["curves"]}
    for item in fit["items"]:
        for name in item.keys() & {"a", "b"}:
            tolerance = 0.002 if fit["model"] == "cllm" else max(0.002, 0.01 * item[f"{name}_se"])
            assert curves[item["id"]][name] == pytest.approx(item[name], abs=tolerance)
            assert curves[item["id"]][f"{name}_se"] == pytest.approx(item[f"{name}_se"], rel=0.02)

    server.publish(calibration, bank)
    scores = server.post(f"{bank}/score/batch?not_given=", content=content)["scores"][:10]
    assert [score["theta"] for score in scores] == pytest.approx(fit["first_ten_theta"], abs=0.002)
    assert [score["se"] for score in scores] == pytest.approx(fit["first_ten_se"], abs=0.002)


@needs_shared_data
@pytest.mark.parametrize("model", ["cllm", "lpe"])
@pytest.mark.parametrize("name", ["credential_form1_with_pretest", "mars_ib"])
@pytest.mark.slow
def test_long_and_sparse_tests_are_calibrated_and_scored(server, name, model):
    bank, content = load(server, name, f"{name}-{model}")
    server.publish(server.calibrate(model, bank), bank)
    scores = server.post(f"{bank}/score/batch?not_given=", content=content, headers=CSV)["scores"]
    shares = [score["raw_score"] / score["items_scored"] for score in scores]
    assert len(scores) == len(read_rows(name))
    assert np.corrcoef(shares, [score["theta"] for score in scores])[0, 1] > 0.9


@needs_shared_data
@pytest.mark.slow
def test_the_history_explains_every_change_of_a_licensure_rescore(server):
    roles = read_rows("credential_form1_with_pretest.items")
    items = [{"id": row["item_id"], "status": row["role"]} for row in roles]
    bank, _ = load(server, "credential_form1_with_pretest", "licensure", items)
    reporting = {"scale": SCALE, "cuts": [{"label": "pass", "raw_score": 119}], "min_items": 170}
    server.publish(server.calibrate("2pl", bank), bank, reporting=reporting)

    def current():
        found, page = {}, {"next": "0-0-0"}
        while page["next"]:
            page = server.get(f"{bank}/scores?limit=1000&after={page['next']}")
            found |= {entry["record_id"]: entry["score"] for entry in page["items"]}
        return found

    server.run_job("scoring-runs", {}, bank)
    before = current()
    assert {(score["items_scored"], len(score["unscored_items"])) for score in before.values()} == {
        (170, 10)
    }
    server.post(
        f"{bank}/versions", {"from_version": 1, "exclude_items": ["i005"], "activate": True}
    )
    preview = server.run_job("scoring-runs", {"rescore": True, "dry_run": True}, bank)["result"]
    assert current() == before

    run = server.run_job("scoring-runs", {"rescore": True, "note": "i005 leaked."}, bank)
    after = current()
    changed = {name for name in before if before[name]["level"] != after[name]["level"]}
    assert run["result"] == preview
    assert changed == {change["record_id"] for change in preview["level_changes"]} != set()
    assert all(score["level"] for score in after.values())
    for name in changed:
        first, second = server.get(f"{bank}/records/{name}/scores")["items"]
        assert (first["score"], second["score"]) == (before[name], after[name])
        assert (second["reason"], second["note"], second["scoring_run_id"]) == (
            "rescored",
            "i005 leaked.",
            run["id"],
        )


@pytest.mark.slow
def test_simulated_files_give_over_http_what_the_engine_gives(server, tmp_path):
    with Deployment(None, tmp_path) as command:
        assert command.run("simulate", "out", "--seed", "3").returncode == 0
        assert "exists already" in command.run("simulate", "out").stderr
    bank, files = "/v1/banks/simulated", tmp_path / "out"
    content = (files / "responses.csv").read_bytes()
    server.post("/v1/banks", content=(files / "bank.json").read_bytes())
    server.post(f"{bank}/records", content=content, headers=CSV)
    server.publish(server.calibrate("lpe", bank), bank)
    server.post(f"{bank}/versions", content=(files / "true_parameters.json").read_bytes())

    test = simulated.domc_test(648, seed=3)
    for version, parameters in enumerate(
        [engine.calibrate(test.responses).parameters, test.truth], 1
    ):
        scores = server.post(f"{bank}/score/batch?version={version}", content=content, headers=CSV)[
            "scores"
        ]
        expected = engine.score(parameters, test.responses).theta
        assert [score["theta"] for score in scores] == pytest.approx(expected, abs=1e-6)
