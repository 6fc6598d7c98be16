"""A cut means what it says."""

import numpy as np
import pytest
import sqlalchemy as sa
from scipy.optimize import brentq
from scipy.special import expit

from ogive.engine import MODELS
from ogive.service.domain.versions.tables import versions
from tests.shared_data import DATA, needs_shared_data, read_rows
from tests.support.api import BANK, places, right
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, SCALE, simulated

LICENSURE = "credential_form1_with_pretest"

# Which database holds the data makes no difference to the arithmetic.


def raw_cut(raw_score, length, **more):
    return {"cuts": [{"label": "pass", "raw_score": raw_score}], "min_items": length} | more


def load(api, name):
    """The file, and the number of items that count."""
    file = (DATA / f"{name}.csv").read_bytes()
    rows = read_rows(f"{name}.items")
    roles = {row["item_id"]: row.get("role", "scored") for row in rows}
    api.create_bank(
        {"id": item, "status": role, "domain": f"d{at % 4}"}
        for at, (item, role) in enumerate(roles.items())
    )
    api.post(f"{BANK}/records", content=file)
    return file, list(roles.values()).count("scored")


def batch(api, file, query=""):
    return api.post(f"{BANK}/score/batch{query}", content=file)["scores"]


@needs_shared_data
@on_sqlite
@pytest.mark.parametrize(
    ("name", "models", "cuts"),
    [
        ("hci", MODELS, [6, 16, 18, 20]),
        ("sat12", MODELS, [8, 32]),
        (LICENSURE, ["2pl", "cllm"], [119, 170]),
    ],
    ids=["hci", "sat12", "licensure"],
)
@pytest.mark.slow
def test_by_default_level_and_raw_score_agree_for_every_candidate(api, name, models, cuts):
    file, length = load(api, name)
    for model in models:
        calibration = api.calibrate(model, standard_errors=False)
        stated = [{"label": str(raw_score), "raw_score": raw_score} for raw_score in cuts]
        version = api.publish(calibration, reporting={"cuts": stated, "min_items": length})
        for found in batch(api, file, f"?version={version['version']}"):
            reached = [str(cut) for cut in cuts if found["raw_score"] >= cut]
            assert found["level"] == ["below", *reached][-1]


@needs_shared_data
@on_sqlite
def test_a_standard_set_on_a_pool_gives_its_thirds_the_cuts_of_true_score_equating(api):
    _, length = load(api, LICENSURE)
    calibration = api.calibrate("rasch", standard_errors=False)
    version = api.publish(calibration, reporting=raw_cut(110, length, scale=SCALE))
    scored = {item["id"] for item in version["items"] if item["status"] == "scored"}
    curves = [curve for curve in version["curves"] if curve["item_id"] in scored]
    b = np.array([curve["b"] for curve in curves])
    standard = brentq(lambda theta: expit(theta - b).sum() - 110, -5, 5)
    found = []
    for third in range(3):
        api.put(f"{BANK}/forms/{third}", {"items": [c["item_id"] for c in curves[third::3]]})
        found.append(api.get(f"{BANK}/forms/{third}")["cuts"][0]["raw_score"])
    assert found == [np.ceil(expit(standard - b[third::3]).sum()) for third in range(3)]
    assert found == [40, 36, 35]


@on_sqlite
def test_by_default_every_raw_score_has_a_score_and_a_level_even_below_chance(api):
    items = [f"q{number}" for number in range(12)]
    api.create_bank(items)
    # The first item is nearly flat, which puts the extreme scores very far out.
    curves = [
        {"item_id": item, "a": 1 if at else 0.005, "b": at / 4 - 1, "c": 0.25}
        for at, item in enumerate(items)
    ]
    sent, scale = {"model": "3pl", "curves": curves}, SCALE | {"min": 200, "max": 800}
    problem = api.import_version({}, reporting=raw_cut(3, 12, scale=scale), status=422, **sent)
    assert "Guessing alone" in problem["errors"][0]["message"]
    api.import_version({}, reporting=raw_cut(8, 12, scale=scale), **sent)
    scores = [api.post(f"{BANK}/score", {"responses": right(n, items)}) for n in range(13)]
    assert [score["level"] for score in scores] == ["below"] * 8 + ["pass"] * 5
    reported = [score["scale_score"] for score in scores]
    assert (reported, reported[:4], reported[-1]) == (sorted(reported), [200] * 4, 800)
    chances = [score["level_probabilities"]["pass"] for score in scores]
    assert chances == sorted(chances)


@needs_shared_data
@on_sqlite
@pytest.mark.parametrize(
    ("method", "scale"),
    # A few tcc totals lie below the scale's floor, where their domains can only be above them.
    [("summed_eap", SCALE), ("tcc", SCALE | {"min": None, "max": None})],
)
@pytest.mark.slow
def test_domains_surround_the_total_and_do_not_flatter_those_who_fail(api, method, scale):
    file, length = load(api, LICENSURE)
    reporting = raw_cut(119, length, scale=scale, method=method)
    api.publish(api.calibrate("2pl", standard_errors=False), reporting=reporting)
    gaps = []
    for found in batch(api, file, "?include=domains"):
        domains = [domain["scale_score"] for domain in found["domains"]]
        assert min(domains) <= found["scale_score"] <= max(domains)
        if found["level"] == "below":
            gaps.append(np.mean(domains) - found["scale_score"])
    assert abs(np.mean(gaps)) < 1


@needs_shared_data
@on_sqlite
@pytest.mark.slow
def test_under_a_pattern_method_the_same_share_passes(api):
    file, length = load(api, LICENSURE)
    request = {
        "calibration_id": api.calibrate("2pl", standard_errors=False)["id"],
        "reporting": raw_cut(119, length, method="eap"),
    }
    impact = api.post(f"{BANK}/versions?dry_run=true", request)["impact"]
    api.post(f"{BANK}/versions", request)
    passed, reached = np.array(
        [(s["level"] == "pass", s["raw_score"] >= 119) for s in batch(api, file)]
    ).T
    # McNemar's test: the two rules are to differ as often one way as the other.
    assert abs(passed.sum() - reached.sum()) < 3 * np.sqrt(np.sum(passed != reached))
    assert impact["disagreements"] == {"pass": round(np.mean(passed != reached), 4)}


@pytest.mark.parametrize(
    ("earlier", "method"),
    [
        (None, "tcc"),
        ({"scale": SCALE}, "tcc"),
        (raw_cut(3, 6, method="summed_eap"), "summed_eap"),
        ({"method": "eap"}, "eap"),
        ({"cuts": [{"label": "pass", "theta": 0}], "min_items": 6}, "eap"),
    ],
)
@on_sqlite
def test_a_raw_cut_chooses_the_method_unless_that_is_settled(api, earlier, method):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, reporting=earlier)
    version = api.post(f"{BANK}/versions", {"from_version": 1, "reporting": raw_cut(4, 6)})
    assert version["reporting"]["method"] == method


def test_an_inherited_raw_cut_holds_while_its_items_all_count(api):
    def cut_of(version, **changes):
        request = {"from_version": version, "activate": True} | changes
        return api.post(f"{BANK}/versions", request)["reporting"]["cuts"][0]

    api.create_bank(DIFFICULTIES)
    (first,) = api.import_version(DIFFICULTIES, reporting=raw_cut(5, 6))["reporting"]["cuts"]
    shortened = cut_of(1, exclude_items=["a"])
    assert (shortened["theta"], shortened["raw_score"]) == (first["theta"], None)
    assert cut_of(2, restore_items=["a"]) == first
    assert cut_of(3, reporting={"method": "summed_eap"})["theta"] < first["theta"]
    levels = [
        api.post(f"{BANK}/score", {"responses": right(n, DIFFICULTIES)})["level"] for n in (4, 5, 6)
    ]
    assert levels == ["below", "pass", "pass"]
    harder = {item: b + 0.5 for item, b in DIFFICULTIES.items()}
    (linked,) = api.import_version(harder, same_scale_as=4)["reporting"]["cuts"]
    assert linked["theta"] == api.get(f"{BANK}/versions/4")["reporting"]["cuts"][0]["theta"]


@on_sqlite
@pytest.mark.parametrize(
    ("scores", "fault"),
    [
        ({"pass": 500, "merit": 460}, 1),
        ({"merit": 460, "pass": 500}, 0),
        ({"basic": 500, "advanced": 460}, 1),
        ({"basic": 480, "proficient": 560, "advanced": 530}, 2),
        ({"merit": 560, "Pass": 500}, None),
        ({"advanced": 560, "proficient": 530, "basic": 480}, None),
    ],
)
def test_a_slip_cannot_put_one_level_below_another(api, scores, fault):
    api.create_bank(DIFFICULTIES)
    cuts = [{"label": label, "scale_score": score} for label, score in scores.items()]
    reporting = {"scale": SCALE, "cuts": cuts, "min_items": 6}
    found = api.import_version(
        DIFFICULTIES, reporting=reporting, status=201 if fault is None else 422
    )
    if fault is None:
        assert [cut["label"] for cut in found["reporting"]["cuts"]] == sorted(
            scores, key=scores.get
        )
    else:
        assert places(found) == [("cuts_out_of_order", f"reporting.cuts[{fault}]")]


@on_sqlite
@pytest.mark.parametrize("has_form", [True, False])
def test_a_cut_set_after_an_exclusion_has_no_raw_score_once_the_item_is_back(api, has_form):
    def cut_of(version, **changes):
        return api.post(f"{BANK}/versions", {"from_version": version} | changes)["reporting"][
            "cuts"
        ][0]

    api.create_bank(DIFFICULTIES)
    if has_form:
        api.put(f"{BANK}/forms/A", {"items": list(DIFFICULTIES)})
    api.import_version(DIFFICULTIES)
    stated = cut_of(1, exclude_items=["a"], reporting=raw_cut(3, None if has_form else 6))
    restored = cut_of(2, restore_items=["a"])
    assert (stated["raw_score"], restored["raw_score"], restored["form_id"]) == (3, None, None)
    assert restored["theta"] == stated["theta"]
    assert cut_of(3, exclude_items=["a"]) == stated


@on_sqlite
def test_a_fraction_is_rounded_up_on_its_form_and_carries_to_others(api):
    # The easy item is worth 0.8 at these cuts, so 7.1 leaves 6.3 without it, and 7.9 leaves 7.06.
    b = {f"q{number}": 0 for number in range(11)} | {"easy": -1.2}
    api.create_bank(b)
    api.put(f"{BANK}/forms/whole", {"items": list(b)})
    api.put(f"{BANK}/forms/part", {"items": list(b)[:-1]})
    for stated, without in ((7.1, 7), (7.9, 8)):
        cuts = [{"label": "pass", "raw_score": stated, "form_id": "whole"}]
        version = api.import_version(b, "rasch", reporting={"cuts": cuts})
        (cut,), number = version["reporting"]["cuts"], version["version"]
        assert (cut["raw_score"], cut["exact_raw_score"]) == (8, stated)
        assert expit(cut["theta"] - np.array([*b.values()])).sum() == pytest.approx(stated)
        api.post(f"{BANK}/versions", {"from_version": number, "exclude_items": ["easy"]})
        asked = f"whole?version={number}", f"part?version={number}", f"whole?version={number + 1}"
        found = [api.get(f"{BANK}/forms/{each}")["cuts"][0]["raw_score"] for each in asked]
        assert found == [8, without, without]


@on_sqlite
def test_a_fraction_that_an_earlier_release_rounded_up_stays_where_it_is(api):
    api.create_bank(DIFFICULTIES)
    (whole,) = api.import_version(DIFFICULTIES, reporting=raw_cut(4, 6))["reporting"]["cuts"]
    with api.services.changing("exam") as (connection, _):
        stored = connection.scalar(sa.select(versions.c.reporting))
        stored["cuts"][0]["raw_rule"]["raw_score"] = 3.1
        del stored["cuts"][0]["keeps_fraction"]
        connection.execute(versions.update().values(reporting=stored))
    corrected = api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["a"]})
    assert corrected["reporting"]["cuts"] == [whole]


def test_a_dry_run_gives_the_impact_and_stores_nothing(api):
    api.create_bank(DIFFICULTIES)
    records = simulated(60)
    api.post(
        f"{BANK}/records", {"records": [*records, {"id": "short", "responses": right(1, "a")}]}
    )
    api.import_version(DIFFICULTIES, reporting=raw_cut(3, 6))
    api.run_job("scoring-runs", {})
    raw = np.array([sum(r["correct"] for r in record["responses"]) for record in records])
    before = [api.get(path) for path in (BANK, f"{BANK}/versions", "/v1/audit-log")]
    request = {"from_version": 1, "activate": True, "reporting": raw_cut(5, 6)}
    tried = api.post(f"{BANK}/versions?dry_run=true", request, status=200)
    assert tried["impact"] == {
        "records": 61,
        "levels": {"below": sum(raw < 5), "pass": sum(raw >= 5)},
        "without_level": 1,
        "pass_rates": {"pass": round(np.mean(raw >= 5), 4)},
        "disagreements": {"pass": 0},
        "levels_changed": sum((raw >= 3) & (raw < 5)),
    }
    assert [api.get(path) for path in (BANK, f"{BANK}/versions", "/v1/audit-log")] == before
    assert api.post(f"{BANK}/versions", request)["reporting"] == tried["reporting"]


def test_a_credited_domc_item_with_no_count_is_right_at_its_easiest(api):
    api.create_bank([{"id": "q", "domc": {"keys": 1, "options": 3}}])
    curves = [{"item_id": "q", "scheduled_options": k, "b": k - 2} for k in (1, 2, 3)]
    api.import_version({}, curves=curves)
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["q"], "activate": True})

    def theta(version, **response):
        sent = {"responses": [{"item_id": "q", **response}]}
        return api.post(f"{BANK}/score?version={version}", sent)["theta"]

    assert theta(2, unanswered="omitted") == theta(1, correct=True, scheduled_options=1)
    for count in (1, 2, 3):
        assert theta(2, correct=False, scheduled_options=count) == theta(
            1, correct=True, scheduled_options=count
        )
