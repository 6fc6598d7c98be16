"""A small simulated exam with a bit of everything: letters, DOMC, an essay, forms and groups."""

import numpy as np

from tests.support.api import BANK

LETTERS = [f"m{number}" for number in range(10)]
ITEMS = [
    *({"id": item_id, "answer_keys": ["A"], "domain": "Theory"} for item_id in LETTERS),
    {"id": "d1", "domc": {"keys": 1, "options": 3}, "domain": "Practice"},
    {"id": "e1", "max_score": 2, "domain": "Practice"},
    {"id": "s1", "status": "pretest"},
]
FORMS = {"A": LETTERS, "B": [*LETTERS[2:], "d1", "e1"]}
SCALE = {"slope": 100, "intercept": 500}
REPORTING = {"scale": SCALE, "cuts": [{"label": "pass", "scale_score": 500}]}


def records(count, miskeyed=(), site="South"):
    """The last tenth are retakes. At the second `site`, m5 is much harder."""
    rng = np.random.default_rng(count)
    for number, theta in enumerate(rng.normal(0, 1.5, count)):
        form, is_south = "AB"[number % 2], number % 3 == 0

        def is_right(b=0.0, theta=theta):
            return bool(theta + rng.logistic() > b)

        responses = [{"item_id": "s1", "correct": is_right()}]
        for item_id in FORMS[form]:
            if item_id == "d1":
                k = int(rng.integers(1, 4))
                given = {"correct": is_right(k - 2), "scheduled_options": k}
            elif item_id == "e1":
                given = {"score": is_right(-0.5) + is_right(0.5)}
            elif is_right(2.5 * (is_south and item_id == "m5")):
                given = {"answer": "C" if item_id in miskeyed else "aA"[number % 2]}
            else:
                wrong = rng.choice(["B", "A" if item_id in miskeyed else "C", "D", ""])
                given = {"answer": str(wrong)} if wrong else {"unanswered": "omitted"}
            responses.append({"item_id": item_id, **given})
        yield {
            "id": f"r{number}",
            "examinee_id": f"person-{number % (count * 9 // 10)}",
            "form_id": form,
            "taken_at": f"2027-0{1 + 2 * number // count}-15T09:00:00Z",
            "attributes": {"site": site if is_south else "North", "name": f"Name {number}"},
            "responses": responses,
        }


def store(api, count=300, **options):
    api.create_bank(ITEMS)
    for form_id, item_ids in FORMS.items():
        api.put(f"{BANK}/forms/{form_id}", {"items": item_ids, "pretest": ["s1"]})
    sent = list(records(count, **options))
    api.post(f"{BANK}/records", {"records": sent})
    return sent


def publish(api, reporting=REPORTING, **options):
    curves = [
        *({"item_id": item_id, "b": 0} for item_id in (*LETTERS, "s1")),
        *({"item_id": "d1", "scheduled_options": k, "b": k - 2} for k in (1, 2, 3)),
        {"item_id": "e1", "steps": [-0.8, 0.8]},
    ]
    version = {"model": "rasch", "population": {"mean": 0, "sd": 1.5}, "curves": curves}
    return api.post(f"{BANK}/versions", version | {"reporting": reporting}, **options)


def issue(api):
    """Each record's issued score, by id."""
    api.run_job("scoring-runs", {})
    return {e["record_id"]: e["score"] for e in api.get(f"{BANK}/scores?limit=1000")["items"]}
