import numpy as np
import pytest

from tests.support.api import BANK, answered, places

PAPER = dict(zip("abcde", (-3, -1.5, 0, 1.5, 3), strict=True))


def score(api, responses, **options):
    return api.post(f"{BANK}/score", {"responses": responses}, **options)


def pattern(digits):
    return answered(**dict(zip(PAPER, map(int, digits), strict=True)))


def test_the_published_cllm_scores(api):
    api.create_bank(PAPER)
    api.import_version(PAPER)
    published = {"10000": -1.474, "01000": -2.131, "11110": 0.864, "11101": 0.712, "11011": 0.284}
    assert {p: round(score(api, pattern(p))["theta"], 3) for p in published} == published


def test_a_batch_scores_each_record_as_if_alone_and_in_order(api):
    api.create_bank(PAPER)
    api.import_version(PAPER)
    patterns = [f"{n:05b}" for n in np.random.default_rng(1).integers(32, size=3000)]
    records = [{"id": f"r{n}", "responses": pattern(p)[::-1]} for n, p in enumerate(patterns)]
    records[1]["responses"] = []
    scores = api.post(f"{BANK}/score/batch", {"records": records})["scores"]

    empty = scores[1]
    assert (empty["theta"], empty["se"], empty["flags"]) == (None, None, ["no_scored_items"])
    alone = {p: score(api, pattern(p)) for p in set(patterns)}
    for n, (digits, found) in enumerate(zip(patterns, scores, strict=True)):
        assert n == 1 or found == {"id": f"r{n}", **alone[digits]}


def test_items_that_the_version_does_not_count_are_listed(api):
    api.create_bank(["a", {"id": "trial", "status": "pretest"}])
    api.import_version({"a": 0, "trial": 0})
    alone = score(api, answered(a=1))
    api.post(f"{BANK}/items", {"items": [{"id": "later"}]})
    assert score(api, answered(later=0, a=1, trial=0)) == alone | {
        "unscored_items": ["trial", "later"]
    }
    assert places(score(api, answered(trial=1), status=422)) == [("no_scored_items", "responses")]
    score(api, [], status=422)


def test_unanswered_items_score_as_wrong(api):
    api.create_bank(["a", "b"])
    api.import_version({"a": 0, "b": 1})
    wrong = score(api, answered(a=1, b=0))
    for kind in ("omitted", "not_reached"):
        assert score(api, [*answered(a=1), {"item_id": "b", "unanswered": kind}]) == wrong


def test_a_harder_schedule_earns_more(api):
    api.create_bank([{"id": "q18", "domc": {"keys": 1, "options": 4}}])
    exponents = dict(enumerate((0.441, 0.742, 1.107, 2.303), start=1))
    curves = [
        {"item_id": "q18", "scheduled_options": k, "a": 0.953, "b": 1.007, "xi": xi}
        for k, xi in exponents.items()
    ]
    api.import_version({}, "lpe", curves=curves)

    theta = np.linspace(-10, 10, 4001)
    for k, xi in exponents.items():
        posterior = np.exp(-(theta**2) / 2) / (1 + np.exp(-0.953 * (theta - 1.007))) ** xi
        found = score(api, [{"item_id": "q18", "correct": True, "scheduled_options": k}])
        assert found["theta"] == pytest.approx(np.average(theta, weights=posterior), abs=1e-6)
    problem = score(api, answered(q18=1), status=422)
    assert places(problem) == [("missing_scheduled_options", "responses[0].scheduled_options")]


def test_a_body_saved_with_a_byte_order_mark_is_read(api):
    api.create_bank(["a"], "marked")
    api.import_version({"a": 0}, bank="/v1/banks/marked")
    body = '{"responses": [{"item_id": "a", "correct": true}]}'.encode("utf-8-sig")
    assert api.post("/v1/banks/marked/score", content=body)["raw_score"] == 1
