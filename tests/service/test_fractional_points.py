"""Points in halves, thirds and quarters, through JSON, files and the console."""

import json
import re
from fractions import Fraction

import numpy as np
import pytest

from ogive.engine.scoring.scorer import METHODS
from tests.shared_data import DATA, needs_shared_data, read_rows
from tests.support.api import BANK, places
from tests.support.console import Visitor
from tests.support.databases import on_sqlite
from tests.support.files import CSV, faults, read_batch, read_items, read_records, rows_of

ITEMS = [
    {"id": "essay", "scores": [0, 0.5, 1, 1.5, 2], "domain": "Writing"},
    {"id": "lab", "scores": [0, 0.33, 0.67, 1], "domain": "Lab"},
    {"id": "match", "max_score": 0.75, "domain": "Lab"},
    {"id": "half", "scores": [0, 0.5], "answer_keys": ["B"], "domain": "Lab"},
    {"id": "domc", "scores": [0, 1.5], "domc": {"keys": 1, "options": 2}, "domain": "Lab"},
    {"id": "plain", "domain": "Lab"},
]


def sitting(essay, lab, match=0.25):
    marks = {"essay": essay, "lab": lab, "match": match}
    return {
        "responses": [
            *({"item_id": item_id, "score": score} for item_id, score in marks.items()),
            {"item_id": "half", "answer": "B"},
            {"item_id": "domc", "schedule": [False, True], "answers": [False, True]},
            {"item_id": "plain", "correct": False},
        ]
    }


def scores_of(text, **options):
    _, catalogue = read_batch(text, [], add_items=True, **options)
    return {item.id: list(item.possible_scores) for item in catalogue.items}


def test_items_and_records_come_back_as_they_were_sent(api):
    api.create_bank(ITEMS)
    api.put(f"{BANK}/records/r", sitting(2.000000000000011, 0.67))
    listed = api.client.get(f"{BANK}/items").text + api.client.get(f"{BANK}/records/r").text
    for text in ('"scores":[0,0.5,1,1.5,2]', '"max_score":2,', '"max_score":0.75', '"score":2}'):
        assert text in listed
    responses = api.get(f"{BANK}/records/r")["responses"]
    assert responses[1] == {"item_id": "lab", "score": 2 / 3}
    again = api.post(f"{BANK}/records", {"records": [{"id": "r", "responses": responses}]})
    assert again["unchanged"] == 1
    assert api.post(f"{BANK}/items", {"items": ITEMS})["unchanged"] == len(ITEMS)
    for part, count in (("items", len(ITEMS)), ("records", 1)):
        text = api.get(f"{BANK}/{part}", headers=CSV)
        assert api.post(f"{BANK}/{part}", content=text)["unchanged"] == count
    assert [row["score"] for row in rows_of(text)][:3] == ["2", str(2 / 3), "0.25"]


@on_sqlite
def test_a_score_that_the_item_lacks_is_refused(api):
    api.create_bank(ITEMS)
    problem = api.put(f"{BANK}/records/r", sitting(1, 0.5), status=422)
    assert places(problem) == [("impossible_score", "responses[1].score")]
    assert "a score of 0.5, only 0, 0.33, 0.67" in problem["detail"]
    assert (
        "thirds and quarters" in api.put(f"{BANK}/records/r", sitting(1.2, 1), status=422)["detail"]
    )
    problem = api.put(
        f"{BANK}/records/r", {"responses": [{"item_id": "lab", "correct": True}]}, status=422
    )
    assert places(problem) == [("missing_score", "responses[0].correct")]
    for wrong in ({"scores": [0, 0.33, 0.333]}, {"max_score": 0.001}, {"max_score": 25.25}):
        api.post(f"{BANK}/items", {"items": [{"id": "new"} | wrong]}, status=422)


@on_sqlite
@pytest.mark.slow
def test_from_calibration_to_credit(api):
    rng, names = np.random.default_rng(0), [f"p{n}" for n in range(8)]
    api.create_bank([*ITEMS, *({"id": name} for name in names)])
    api.put(f"{BANK}/forms/A", {"items": [*(item["id"] for item in ITEMS), *names]})
    records, totals = [], []
    for number, chance in enumerate(rng.beta(3, 3, 120)):
        essay, lab, match, half, domc, *plain = rng.binomial([4, 3, 3, *[1] * 11], chance).tolist()
        responses = [
            {"item_id": "essay", "score": essay / 2},
            {"item_id": "lab", "score": round(lab / 3, 2)},
            {"item_id": "match", "score": match / 4},
            {"item_id": "half", "answer": "AB"[half]},
            {"item_id": "domc", "correct": domc, "scheduled_options": 1 + number % 2},
            *({"item_id": i, "correct": x} for i, x in zip(["plain", *names], plain, strict=True)),
        ]
        records.append({"id": f"r{number:03}", "form_id": "A", "responses": responses})
        totals.append(
            sum(plain) + Fraction(6 * (essay + half + 3 * domc) + 4 * lab + 3 * match, 12)
        )
    api.post(f"{BANK}/records", {"records": records})
    calibration = api.calibrate("2pl")
    judged = [item["id"] for item in ITEMS] + names
    ratings = {
        "one": dict.fromkeys(judged, 0.5),
        "two": dict.fromkeys(judged, 0.5) | {"essay": 1.1},
    }
    cuts = [{"label": "pass", "ratings": ratings}, {"label": "merit", "raw_score": 10.67}]
    version = api.publish(calibration, reporting={"cuts": cuts})
    passing, merit = version["reporting"]["cuts"]
    assert (passing["raw_score"], passing["exact_raw_score"]) == (22 / 3, 7.3)
    assert (merit["raw_score"], "exact_raw_score" in merit) == (32 / 3, False)
    assert passing["panel"]["max_score"] == api.get(f"{BANK}/forms/A")["max_score"] == 14.75

    api.run_job("scoring-runs", {})
    reply = api.client.get(f"{BANK}/scores?limit=200&include=domains,items,luck,person_fit").text
    assert not re.search(r'"(raw_)?score":\d+\.0\b', reply)
    scores = [entry["score"] for entry in json.loads(reply)["items"]]
    assert [score["raw_score"] for score in scores] == list(map(float, totals))
    for score in scores:
        assert sum(d["raw_score"] for d in score["domains"]) == pytest.approx(score["raw_score"])
        lab = score["items"][1]
        assert lab["correct"] == (lab["score"] == 1)
    exported = rows_of(api.get(f"{BANK}/scores", headers=CSV))
    assert [row["raw_score"] for row in exported] == [str(score["raw_score"]) for score in scores]
    rows = api.post(f"{BANK}/impact-table", {"metric": "raw_score"})["items"]
    assert {row["passed"] for row in rows} == {sum(t >= cut for t in totals) for cut in totals}
    (row,) = api.post(f"{BANK}/impact-table", {"metric": "raw_score", "cuts": [10.67]})["items"]
    assert (row["cut"], row["passed"]) == (32 / 3, sum(s["level"] == "merit" for s in scores))

    third = next(
        record["id"] for record, t in zip(records, totals, strict=True) if t.denominator == 3
    )
    report = api.run_job("technical-reports", {})
    visitor = Visitor(api)
    pages = ["", "/forms/A", "/versions/1", "/items", "/items/lab", f"/records/{third}"]
    texts = [visitor.get(f"/banks/exam{page}").text for page in pages]
    for path in (f"{BANK}/records/{third}", f"/v1/technical-reports/{report['id']}"):
        texts.append(visitor.get(f"{path}/report").text)
    assert not re.search("33333|66666", " ".join(texts))
    assert "10.67" in texts[1]
    assert "10.67" in texts[-1]
    assert "KR-20" not in texts[-1]

    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": ["match"], "activate": True})
    api.run_job("scoring-runs", {"rescore": True})
    credited = api.get(f"{BANK}/records/r000/score")["score"]["raw_score"]
    assert credited == float(totals[0] + Fraction(0.75 - records[0]["responses"][2]["score"]))


@needs_shared_data
@on_sqlite
def test_a_real_exam_with_every_score_halved_passes_the_same_candidates(api):
    header, *rows = (DATA / "czmatura2019_points.csv").read_text().splitlines()[:501]
    found = []
    for bank_id, unit in (("whole", 1), ("halved", 0.5)):
        bank = f"/v1/banks/{bank_id}"
        items = [
            {"id": row["item_id"], "scores": [int(x) * unit for x in row["scores"].split("|")]}
            for row in read_rows("czmatura2019_points.items")
        ]
        api.create_bank(items, bank_id)
        cells = [row.split(",") for row in rows]
        lines = [";".join([*own[:2], *(f"{int(x) * unit:g}" for x in own[2:])]) for own in cells]
        text = "\n".join([header.replace(",", ";"), *(line.replace(".", ",") for line in lines)])
        api.post(f"{bank}/records", content=text)
        reporting = {"cuts": [{"label": "pass", "raw_score": 17 * unit}], "min_items": len(items)}
        api.publish(api.calibrate("gpcm", bank), bank, reporting=reporting)
        paths = (f"{bank}/score/batch?method={method}" for method in METHODS)
        found.append([api.post(path, content=text)["scores"] for path in paths])
    for whole, halved in zip(*found, strict=True):
        for before, after in zip(whole, halved, strict=True):
            assert (after["raw_score"], after["level"]) == (
                before["raw_score"] / 2,
                before["level"],
            )
            assert after["theta"] == pytest.approx(before["theta"], abs=1e-3)
    assert all((each["level"] == "pass") == (each["raw_score"] >= 8.5) for each in halved)


class TestFiles:
    def test_new_items_take_the_fractions_in_their_cells(self):
        text = "id,q1,q2,q3\ns1,1.5,1,0.33\ns2,0.5,0,1.66666666666667\ns3,0,1,2.000000000000011\n"
        assert scores_of(text, cells="points") == {
            "q1": [0, 0.5, 1, 1.5],
            "q2": [0, 1],
            "q3": [n / 3 for n in range(7)],
        }
        assert read_records(text, [], add_items=True, cells="points")["s2"]["q3"] == 5 / 3

    def test_a_code_is_not_taken_for_points_beside_fractions(self):
        text = "id,q1\ns1,0.25\ns2,0.5\ns3,2\ns4,9\n"
        assert faults(scores_of, text, cells="points") == [("impossible_score", (5, "q1"))]

    def test_the_highest_fractions_keep_their_values(self):
        items = [{"id": "a", "max_score": 49.5}, {"id": "b", "scores": [0, 24.75, 25]}]
        for text in ("id;a;b\ns;49,5;24,75\n", "record_id,item_id,score\ns,a,49.5\ns,b,24.75\n"):
            assert read_records(text, items) == {"s": {"a": 49.5, "b": 24.75}}

    def test_an_item_worth_half_a_point_takes_words_and_flags_but_no_whole_point(self):
        items, right = [{"id": "a", "max_score": 0.5}], {"s": {"a": 0.5}}
        assert read_records("id,a\ns,right\n", items) == right
        assert read_records("record_id,item_id,correct\ns,a,1\n", items) == right
        assert faults(read_records, "id,a\ns,1\n", items) == [("impossible_score", (2, "a"))]

    def test_canvas_half_marks_add_up_to_its_own_totals(self):
        text = (
            "name,id,submitted,attempt,11: First,1,12: Match,1,13: Why,2.5,score\n"
            "A,1,2027-01-02 17:23:43 UTC,1,x,1,x,0.5,x,2.5,4\n"
            "B,2,2027-01-02 17:24:43 UTC,1,x,0,x,1,x,0,1\n"
        )
        assert scores_of(text) == {"11": [0, 1], "12": [0, 0.5, 1], "13": [0, 2.5]}
        assert [sum(r.values()) for r in read_records(text, [], add_items=True).values()] == [4, 1]

    @pytest.mark.parametrize(("first", "second"), [(1.25, 1.25), (0.83, 1.67)])
    def test_marks_scaled_to_a_total_are_shares_of_one_point(self, first, second):
        text = f"id,Q. 1 /{first},Q. 2 /{second}\na,{first},{second / 3:.2f}\nb,0.00,{second}\n"
        assert scores_of(text) == {"Q. 1": [0, 1], "Q. 2": [0, 1 / 3, 2 / 3, 1]}

    def test_a_mark_in_fifths_is_refused(self):
        text = "id,Q. 1 /1.00\na,0.40\nb,1.00\n"
        assert faults(scores_of, text) == [("impossible_score", (2, "Q. 1 /1.00"))]

    @pytest.mark.parametrize(
        "cell",
        ["0|0.5|1", "0|0,5|1", "0; 0,5; 1", "0 0,5 1", "0,0.5,1", "[0, 0.5, 1]", "0, 0,5, 1"],
    )
    def test_an_item_file_lists_scores_with_either_decimal_mark(self, cell):
        essay, lab = read_items(f'item_id,scores,max_score\nessay,"{cell}",\nlab,,"1,5"\n').items
        assert (essay.scores, lab.possible_scores) == ([0, 0.5, 1], [0, 0.5, 1, 1.5])
