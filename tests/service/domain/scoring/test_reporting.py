"""Scales, cuts, levels and explanations."""

from dataclasses import asdict

import numpy as np
import pytest

from ogive.engine.simulation import domc_paper_design, simulate
from ogive.service.cli import simulated
from tests.support.api import BANK, answered, places
from tests.support.records import DIFFICULTIES, PASS_AT_520, SCALE
from tests.support.records import simulated as standard_records


def score(api, responses, query="", **options):
    return api.post(f"{BANK}/score{query}", {"responses": responses}, **options)


def batch(api, records, query=""):
    return api.post(f"{BANK}/score/batch{query}", {"records": records})["scores"]


def everything_right(**changes):
    return answered(**dict.fromkeys(DIFFICULTIES, 1) | changes)


@pytest.fixture
def domc(api):
    """A simulated bank of the DOMC paper's design under its true parameters."""
    truth, forms = domc_paper_design(4)
    sample = simulate(truth, 3000, 4, forms)
    api.create_bank(simulated.as_items(sample.responses))
    cuts = [{"label": "pass", "scale_score": 480}, {"label": "merit", "theta": 1}]
    version = {"model": "lpe", "population": asdict(truth.population), "curves": truth.curves()}
    api.post(
        f"{BANK}/versions", version | {"reporting": {"scale": SCALE, "cuts": cuts, "min_items": 59}}
    )
    return simulated.as_records(sample.responses), sample.theta, forms


def test_the_level_always_agrees_with_the_rounded_score(api):
    api.create_bank(DIFFICULTIES)
    coarse = {"slope": 3, "intercept": 10, "min": 7, "max": 13}
    reporting = {"scale": coarse, "cuts": [{"label": "pass", "theta": 0.3}], "min_items": 6}
    assert (
        api.import_version(DIFFICULTIES, reporting=reporting)["reporting"]["cuts"][0]["scale_score"]
        == 11
    )
    scores = batch(api, standard_records(500))
    for found in scores:
        assert found["scale_score"] == np.clip(np.floor(3 * found["theta"] + 10.5), 7, 13)
        assert found["level"] == ("pass" if found["scale_score"] >= 11 else "below")
    assert any(found["level"] == "pass" and found["theta"] < 0.3 for found in scores)


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"min_items": None}, "min_items"),
        ({"min_items": 7}, "min_items"),
        ({"method": "ml"}, "method"),
        ({"scale": None}, "cuts[0].scale_score"),
        ({"scale": SCALE | {"min": 900}}, "scale"),
        ({"cuts": [{"label": "pass", "scale_score": 520.5}]}, "cuts[0].scale_score"),
        ({"cuts": [{"label": "pass", "scale_score": 801}]}, "cuts[0]"),
        ({"cuts": [{"label": "pass", "scale_score": 200}]}, "cuts[0]"),
        ({"cuts": [{"label": "pass", "scale_score": 520, "theta": 0}]}, "cuts[0]"),
        ({"cuts": [{"label": "pass", "raw_score": 7}]}, "cuts[0].raw_score"),
        ({"cuts": [{"label": "pass", "raw_score": 3}], "min_items": 4}, "cuts[0].items"),
        ({"cuts": [{"label": "pass", "scale_score": 700}]}, "cuts[0]"),
        ({"cuts": [{"label": "pass", "raw_score": 3, "form_id": "A"}]}, "cuts[0].form_id"),
        (
            {"cuts": [{"label": "pass", "raw_score": 4}], "scale": {"slope": 0.5, "intercept": 5}},
            "cuts[0].raw_score",
        ),
        ({"cuts": [{"label": "below", "theta": 0}]}, "cuts"),
        ({"cuts": [{"label": "x", "theta": 0}, {"label": "y", "theta": 0.001}]}, "cuts"),
    ],
)
def test_reporting_that_could_mislead_is_refused(api, change, path):
    api.create_bank(DIFFICULTIES)
    problem = api.import_version(DIFFICULTIES, reporting=PASS_AT_520 | change, status=422)
    assert places(problem)[0][1] == f"reporting.{path}"


def test_a_short_record_and_another_method_get_no_level(api):
    api.create_bank([*DIFFICULTIES, {"id": "trial", "status": "pretest"}])
    api.import_version(DIFFICULTIES | {"trial": 0}, reporting=PASS_AT_520)
    whole = score(api, everything_right())
    assert whole["level"] == "pass"
    assert score(api, everything_right(trial=0)) == whole | {"unscored_items": ["trial"]}

    short = score(api, everything_right(trial=1)[1:])
    assert (short["flags"], short["level"], short["level_probabilities"]) == (
        ["incomplete"],
        None,
        None,
    )
    by_wle = score(api, everything_right(), "?method=wle")
    assert (by_wle["level"], by_wle["theta"] > whole["theta"]) == (None, True)
    by_ml = score(api, everything_right(), "?method=ml")
    assert (by_ml["theta"], by_ml["scale_score"], by_ml["flags"]) == (
        None,
        None,
        ["no_finite_estimate"],
    )

    api.import_version(DIFFICULTIES, reporting=PASS_AT_520 | {"method": "wle"})
    assert score(api, everything_right(), "?version=2")["theta"] == by_wle["theta"]
    assert score(api, everything_right(), "?version=2")["level"] == "pass"


def test_quitting_early_never_scores_above_answering_the_rest_wrongly(api, domc):
    def ending(record, rest):
        kept, cut_off = record["responses"][:30], record["responses"][30:]
        counts = [{name: r[name] for name in ("item_id", "scheduled_options")} for r in cut_off]
        return record | {"responses": kept + [count | rest for count in counts]}

    records = domc[0][:50]
    wrong = batch(api, [ending(record, {"correct": False}) for record in records])
    for kind in ("omitted", "not_reached"):
        assert batch(api, [ending(record, {"unanswered": kind}) for record in records]) == wrong
    left_out = batch(api, [record | {"responses": record["responses"][:30]} for record in records])
    assert {found["level"] for found in left_out} == {None}


def test_level_probabilities_accuracy_and_person_fit_hold_in_simulation(api, domc):
    records, theta, _ = domc
    scores = batch(api, records, "?include=person_fit")
    truly_merit = np.round(100 * theta + 500) >= 600
    truly_below = np.round(100 * theta + 500) < 480
    for level, truth in {
        "below": truly_below,
        "pass": ~truly_below & ~truly_merit,
        "merit": truly_merit,
    }.items():
        chances = np.array([found["level_probabilities"][level] for found in scores])
        for fifth in range(5):
            alike = np.minimum(chances // 0.2, 4) == fifth
            error = np.sqrt(np.sum(chances[alike] * (1 - chances[alike])))
            assert abs(truth[alike].sum() - chances[alike].sum()) < 3.3 * error

    stated = api.get(f"{BANK}/versions/1")["reporting"]["cuts"][0]
    called_below = np.array([found["level"] == "below" for found in scores])
    assert stated["accuracy"] == pytest.approx(np.mean(called_below == truly_below), abs=0.015)
    assert stated["accuracy"] ** 2 < stated["consistency"] < stated["accuracy"]
    assert 0.04 < np.mean([found["person_fit"]["p_value"] < 0.05 for found in scores]) < 0.07


def test_balanced_schedules_cut_luck_tenfold_and_stay_unpredictable(api, domc):
    records, _, (form, _) = domc
    schedules = api.post(f"{BANK}/schedules", {"items": form, "count": 400})["schedules"]
    takers = records[:800:2]
    rescheduled = [
        record
        | {
            "responses": [
                r | {"scheduled_options": drawn["scheduled_options"][r["item_id"]]}
                for r in record["responses"]
            ]
        }
        for record, drawn in zip(takers, schedules, strict=True)
    ]
    random, balanced = (
        np.std([found["luck"]["raw_points"] for found in batch(api, group, "?include=luck")])
        for group in (takers, rescheduled)
    )
    assert random == pytest.approx(0.8, abs=0.15)
    assert balanced < random / 10
    assert len({tuple(drawn["scheduled_options"].values()) for drawn in schedules}) == 400


def test_explanations_agree_with_scoring_the_parts(api, domc):
    responses = domc[0][0]["responses"]
    found = score(api, responses, "?include=domains,items")
    domains = {item["id"]: item["domain"] for item in api.get(f"{BANK}/items")["items"]}
    for domain in found["domains"]:
        alone = score(api, [r for r in responses if domains[r["item_id"]] == domain["domain"]])
        assert all(alone[name] == domain[name] for name in ("items_scored", "raw_score"))
    thetas = [domain["theta"] for domain in found["domains"]]
    assert min(thetas) < found["theta"] < max(thetas)
    assert sum(domain["raw_score"] for domain in found["domains"]) == found["raw_score"]
    for at in (0, 31, 58):
        without = score(api, responses[:at] + responses[at + 1 :])["theta"]
        assert found["items"][at].items() >= responses[at].items()
        assert found["items"][at]["contribution"] == pytest.approx(
            found["theta"] - without, abs=1e-4
        )


def test_one_slip_that_sinks_a_score_is_flagged(api):
    bank = {f"i{n}": b for n, b in enumerate(np.linspace(-1, 2, 30).tolist())} | {"easy": -2.5}
    api.create_bank(bank)
    api.import_version(bank)
    able = {item: b < 1.6 for item, b in bank.items()}
    assert score(api, answered(**able))["flags"] == []
    assert score(api, answered(**able | {"easy": False}))["flags"] == ["influential_response"]
