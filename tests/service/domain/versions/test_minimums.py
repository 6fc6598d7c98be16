"""Sections that must each be passed."""

import csv
import io
from itertools import permutations

import numpy as np
import pytest

from ogive.engine import simulate
from ogive.engine.models import MODELS
from ogive.engine.simulation import domc_paper_design, standard_bank
from tests.shared_data import DATA, needs_shared_data, read_matrix, read_rows
from tests.support.api import BANK, places, right
from tests.support.databases import on_sqlite

pytestmark = on_sqlite
CSV = {"Accept": "text/csv"}
THEORY, LAB, HARD_LAB = (
    [f"{prefix}{n:02}" for n in range(count)] for prefix, count in (("t", 20), ("l", 10), ("h", 10))
)
DIFFICULTY = {
    **dict(zip(THEORY, np.linspace(-1.5, 1.5, 20).tolist(), strict=True)),
    **dict(zip(LAB, np.linspace(-1, 1, 10).tolist(), strict=True)),
    **dict(zip(HARD_LAB, np.linspace(0, 2, 10).tolist(), strict=True)),
}
FORMS = {"A": THEORY + LAB, "B": THEORY + HARD_LAB, "theory": THEORY}


def cut(label="pass", raw_score=15, **minimums):
    stated = [{"domain": domain, "raw_score": least} for domain, least in minimums.items()]
    return {"label": label, "raw_score": raw_score, "form_id": "A", "minimums": stated}


def exam(api, *cuts, status=201, **reporting):
    api.create_bank({"id": i, "domain": "Theory" if i in THEORY else "Lab"} for i in DIFFICULTY)
    for name, items in FORMS.items():
        api.put(f"{BANK}/forms/{name}", {"items": items})
    reporting["cuts"] = list(cuts or [cut(Lab=5)])
    return api.import_version(DIFFICULTY, "rasch", status=status, reporting=reporting)


def paper(theory, lab, form="A"):
    return {"form_id": form, "responses": right(theory, THEORY) + right(lab, FORMS[form][20:])}


def score(api, theory, lab, form="A"):
    return api.post(f"{BANK}/score", paper(theory, lab, form))


def correct(api, status=201, **changes):
    request = {"from_version": api.get(BANK)["active_version"], "activate": True}
    return api.post(f"{BANK}/versions", request | changes, status=status)


def needed(api, form):
    (found,) = api.get(f"{BANK}/forms/{form}")["cuts"][0]["minimums"]
    return found["raw_score"]


def rasch(theta, items):
    return 1 / (1 + np.exp(np.array([DIFFICULTY[i] for i in items]) - np.asarray(theta)[..., None]))


@pytest.mark.parametrize("method", ["tcc", "eap"])
def test_a_high_total_does_not_make_up_for_a_missed_minimum(api, method):
    (stated,) = exam(api, method=method)["reporting"]["cuts"][0]["minimums"]
    assert (stated["raw_score"], stated["max_score"], stated["form_id"]) == (5, 10, "A")
    missed, met = score(api, 20, 4), score(api, 12, 5)
    assert (missed["level"], missed["missed_minimums"]) == ("below", ["Lab"])
    assert missed["minimums"] == [
        {"domain": "Lab", "raw_score": 4, "max_score": 10, "needed": {"pass": 5}}
    ]
    assert (met["level"], met["missed_minimums"]) == ("pass", [])
    assert score(api, 4, 10)["level"] == "below"


def test_a_higher_level_needs_the_lower_levels_minimums(api):
    exam(api, cut(Lab=5), cut("merit", 20, Lab=2), cut("distinction", 24, Theory=18))
    found = {pair: score(api, *pair) for pair in ((20, 4), (17, 10), (20, 5), (12, 5))}
    assert [(each["level"], each["missed_minimums"]) for each in found.values()] == [
        ("below", ["Lab"]),
        ("merit", ["Theory"]),
        ("distinction", []),
        ("pass", []),
    ]
    top = api.get(f"{BANK}/forms/A")["cuts"][2]["minimums"]
    assert [(each["domain"], each["raw_score"]) for each in top] == [("Lab", 5), ("Theory", 18)]


def test_the_chance_of_a_level_is_that_of_the_total_and_of_the_section(api):
    stated = exam(api)["reporting"]["cuts"][0]
    grid = np.linspace(-8, 8, 160_001)

    def above(theta, items, raw_score):
        heights = np.exp(raw_score * grid - grid**2 / 2) * (1 - rasch(grid, items)).prod(axis=1)
        return heights[grid >= theta].sum() / heights.sum()

    for theory, lab in ((20, 0), (11, 5), (15, 9)):
        chance = above(stated["theta"], FORMS["A"], theory + lab)
        chance *= above(stated["minimums"][0]["theta"], LAB, lab)
        found = score(api, theory, lab)["level_probabilities"]
        assert found == pytest.approx({"below": 1 - chance, "pass": chance}, abs=2e-4)
    assert score(api, 20, 0)["level_probabilities"]["pass"] < 0.01


def test_a_minimum_carries_to_a_harder_form_by_true_score_equating(api):
    theta = exam(api)["reporting"]["cuts"][0]["minimums"][0]["theta"]
    assert rasch(theta, LAB).sum() == pytest.approx(4.5, abs=0.02)
    assert needed(api, "B") == np.ceil(rasch(theta, HARD_LAB).sum()) == 3
    assert [score(api, 20, lab, "B")["level"] for lab in (2, 3)] == ["below", "pass"]


def test_a_form_with_no_item_of_the_domain_gives_no_level(api):
    exam(api)
    found, form = score(api, 20, 0, "theory"), api.get(f"{BANK}/forms/theory")
    assert (found["level"], found["flags"]) == (None, ["missing_domain"])
    assert (form["missing_domains"], form["cuts"]) == (["Lab"], [])
    rows = api.get(f"{BANK}/forms/theory/conversion-table")["items"]
    assert not any(row["level"] or row.get("level_with_minimums") for row in rows)


def test_exclusions_lower_a_minimum_and_credits_count_towards_it(api):
    theta = exam(api)["reporting"]["cuts"][0]["minimums"][0]["theta"]
    (after,) = correct(api, exclude_items=LAB[:3])["reporting"]["cuts"][0]["minimums"]
    assert (after["theta"], after["raw_score"]) == (theta, None)
    assert needed(api, "A") == np.ceil(rasch(theta, LAB[3:]).sum()) == 3
    assert [score(api, 20, lab)["level"] for lab in (5, 6)] == ["below", "pass"]
    restored = correct(api, restore_items=LAB[:3], credit_items=LAB[-1:])
    assert restored["reporting"]["cuts"][0]["minimums"][0]["raw_score"] == 5
    assert [score(api, 20, lab)["level"] for lab in (3, 4)] == ["below", "pass"]
    correct(api, exclude_items=LAB[:5])
    assert score(api, 20, 10)["level"] == "pass"
    correct(api, exclude_items=LAB[:6])
    assert (score(api, 20, 10)["flags"], score(api, 20, 10, "B")["level"]) == (
        ["missing_domain"],
        "pass",
    )
    assert api.get(f"{BANK}/forms/A")["missing_domains"] == ["Lab"]
    refused = correct(api, 422, exclude_items=LAB + HARD_LAB)
    assert places(refused) == [("unknown_domain", "reporting.cuts[0].minimums[0].domain")]


def test_a_link_keeps_a_minimums_ability(api):
    theta = exam(api)["reporting"]["cuts"][0]["minimums"][0]["theta"]
    harder = DIFFICULTY | {item: DIFFICULTY[item] + 1 for item in LAB}
    linked = api.import_version(harder, "rasch", same_scale_as=1, activate=True)
    (after,) = linked["reporting"]["cuts"][0]["minimums"]
    assert (after["theta"], after["raw_score"], needed(api, "A")) == (theta, None, 3)


@pytest.mark.slow
def test_new_keys_leave_the_raw_minimum_alone_in_any_order(api):
    ids, rng = FORMS["A"], np.random.default_rng(0)
    is_right = rng.random((300, 30)) < rasch(rng.standard_normal(300), ids)
    answers = np.where(is_right, "A", rng.choice(list("BCD"), is_right.shape))
    api.create_bank(
        {"id": i, "domain": "Lab" if i in LAB else None, "answer_keys": ["AB"[i == "l00"]]}
        for i in ids
    )
    api.put(f"{BANK}/forms/A", {"items": ids})
    lines = [["id", *ids], *([f"r{at}", *row] for at, row in enumerate(answers))]
    api.post(f"{BANK}/records?form_id=A", content="\n".join(map(",".join, lines)))
    first = api.publish(api.calibrate("rasch"), reporting={"cuts": [cut(Lab=5)]})
    steps = [{"answer_keys": {"l00": ["A"]}}, {"exclude_items": ["l05"]}]
    before, rekeyed = (
        v["reporting"]["cuts"][0]["minimums"][0] for v in (first, correct(api, **steps[0]))
    )
    assert rekeyed["raw_score"] == needed(api, "A") == 5
    assert rekeyed["theta"] < before["theta"] - 0.1
    ends = []
    for order in permutations(steps):
        api.put(f"{BANK}/active-version", {"version": 1})
        ends.append([correct(api, **step) for step in order][-1]["reporting"])
    assert ends[0] == ends[1]


def test_minimums_are_dropped_only_on_request(api):
    exam(api)
    moved = {"label": "pass", "raw_score": 16, "form_id": "A"}
    correct(api, reporting={"cuts": [moved]})
    assert score(api, 20, 4)["level"] == "below"
    renamed = correct(api, 422, reporting={"cuts": [moved | {"label": "Passed"}]})
    assert places(renamed) == [("lost_minimums", "reporting.cuts[0].minimums")]
    correct(api, reporting={"cuts": [moved | {"minimums": []}]})
    found = score(api, 20, 4)
    assert found["level"] == "pass"
    assert not {"minimums", "missed_minimums"} & found.keys()


def test_a_draft_cannot_undo_a_minimum_that_was_added_since(api):
    exam(api, cut())
    moved = {"label": "pass", "raw_score": 16, "form_id": "A"}
    draft = correct(api, activate=False, reporting={"cuts": [moved]})
    correct(api, reporting={"cuts": [cut(Lab=5)]})
    refused = api.put(f"{BANK}/active-version", {"version": draft["version"]}, status=409)
    assert "minimums" in refused["detail"]


@pytest.mark.parametrize(
    ("minimums", "place"),
    [
        ([{"domain": "lab", "raw_score": 5}], ".minimums[0].domain"),
        ([{"domain": "Lab", "raw_score": 11}], ".minimums[0].raw_score"),
        ([{"domain": "Lab", "raw_score": 0}], ".minimums[0].raw_score"),
        ([{"domain": "Lab"}], ".minimums[0]"),
        ([{"domain": "Lab", "raw_score": 5}] * 2, ""),
    ],
)
def test_a_minimum_that_means_nothing_is_refused(api, minimums, place):
    refused = exam(api, cut() | {"minimums": minimums}, status=422)
    assert [path for _, path in places(refused)] == [f"reporting.cuts[0]{place}"]


def test_a_cut_on_the_scale_takes_minimums_in_points_or_on_theta(api):
    minimums = [{"domain": "Lab", "raw_score": 4.2}, {"domain": "Theory", "theta": 0.5}]
    exam(api, {"label": "pass", "theta": -1, "form_id": "A", "minimums": minimums})
    found = [each["needed"]["pass"] for each in score(api, 0, 0)["minimums"]]
    assert found == [5, np.ceil(rasch(0.5, THEORY).sum())]


def test_exports_name_the_minimum_that_was_missed(api):
    exam(api)
    api.put(f"{BANK}/records/r1", paper(20, 4))
    (row,) = csv.DictReader(io.StringIO(api.get(f"{BANK}/scores", headers=CSV)))
    names = "missed_minimums", "minimums.Lab.raw_score", "minimums.Lab.needed.pass"
    assert [row[name] for name in names] == ["Lab", "4", "5"]
    assert api.get(f"{BANK}/scores")["items"][0]["score"]["missed_minimums"] == ["Lab"]


@pytest.mark.parametrize("model", [*MODELS, "domc"])
def test_exactly_those_with_the_raw_score_meet_it_under_every_model(api, model):
    truth = domc_paper_design(0)[0] if model == "domc" else standard_bank(model, 16, seed=1)
    truth = truth.only(item.id for item in truth.items[:16])
    items, given = truth.items, simulate(truth, 150, seed=2).responses
    points, counts = (
        column.reshape(150, 16).tolist() for column in (given.points, given.scheduled)
    )
    least = int(np.median([sum(row[:7]) for row in points]))
    api.create_bank(
        {"id": item.id, "domain": "Lab" if at < 7 else None, "scores": item.scores}
        | ({"domc": {"keys": item.domc.keys, "options": item.domc.options}} if item.domc else {})
        for at, item in enumerate(items)
    )
    api.put(f"{BANK}/forms/A", {"items": [item.id for item in items]})
    stated = {"label": "pass", "theta": -1, "minimums": [{"domain": "Lab", "raw_score": least}]}
    population = {"mean": 0, "sd": 1}
    version = {"model": truth.model.name, "population": population, "curves": truth.curves()}
    api.post(f"{BANK}/versions", version | {"reporting": {"cuts": [stated]}})
    records = [
        {
            "id": f"r{at}",
            "form_id": "A",
            "responses": [
                {"item_id": item.id, "score": earned} | ({"scheduled_options": k} if k else {})
                for item, earned, k in zip(items, points[at], counts[at], strict=True)
            ],
        }
        for at in range(150)
    ]
    scores = api.post(f"{BANK}/score/batch", {"records": records})["scores"]
    expected = [
        s["theta"] >= -1 and sum(row[:7]) >= least for s, row in zip(scores, points, strict=True)
    ]
    assert [each["level"] == "pass" for each in scores] == expected
    assert 30 < sum(expected) < sum(each["theta"] >= -1 for each in scores)


@needs_shared_data
def test_passes_on_real_data_match_a_direct_count(api):
    name = "timss2011_g8_us_booklet1"
    ids, marks = read_matrix(name)
    marks = np.nan_to_num(marks)  # on a form, a blank is an omitted item
    domains = {row["item_id"]: row["content"] for row in read_rows(f"{name}.items")}
    api.create_bank({"id": item, "domain": domains[item]} for item in ids)
    api.put(f"{BANK}/forms/A", {"items": ids})
    api.post(f"{BANK}/records?form_id=A", content=(DATA / f"{name}.csv").read_bytes())
    least = {"Number": 4, "Algebra": 4}
    api.publish(api.calibrate("2pl"), reporting={"cuts": [cut(raw_score=12, **least)]})
    api.run_job("scoring-runs", {})
    issued = api.get(f"{BANK}/scores?limit=1000")["items"]
    reaches = marks.sum(axis=1) >= 12
    short = {d: marks[:, [domains[i] == d for i in ids]].sum(axis=1) < least[d] for d in least}
    passes = reaches & ~short["Number"] & ~short["Algebra"]
    assert [each["score"]["level"] == "pass" for each in issued] == passes.tolist()
    assert [each["score"]["missed_minimums"] for each in issued] == [
        [domain for domain in least if short[domain][at]] for at in range(len(marks))
    ]
    assert passes.sum() < reaches.sum() - 20
