"""What is kept of a delivery, and the correction of a DOMC item's key."""

import numpy as np
import pytest

from tests.support.api import BANK, answered, places
from tests.support.files import CSV, rows_of

RECORDS = f"{BANK}/records"
DOMC = {
    "id": "d",
    "domc": {"keys": 1, "options": 3},
    "option_ids": list("abc"),
    "answer_keys": ["a"],
}


def log(order, answers, **fields):
    return {"item_id": "d", "order": list(order), "answers": [a == "Y" for a in answers], **fields}


def publish(api):
    curves = [{"item_id": "d", "scheduled_options": k, "b": k / 2} for k in (1, 2, 3)]
    api.post(
        f"{BANK}/versions", {"model": "rasch", "population": {"mean": 0, "sd": 1}, "curves": curves}
    )


def correct(api, key, status=201, **more):
    request = {"from_version": 1, "answer_keys": {"d": [key]}, "activate": True, **more}
    return api.post(f"{BANK}/versions", request, status=status)


def test_orders_and_times_export_and_import_again(api):
    for bank_id in ("exam", "copy"):
        api.create_bank([DOMC, "p", "q"], bank_id)
    responses = [*answered(q=True), log("cab", "NY", seconds=12.5), *answered(p=False)]
    sent = [{"id": "r", "responses": responses}, {"id": "s", "responses": answered(p=True, q=True)}]
    api.post(RECORDS, {"records": sent})
    derived = {"schedule": [False, True, False], "scheduled_options": 2, "correct": True}
    expected = [responses[0], responses[1] | derived, responses[2]]
    assert api.get(f"{RECORDS}/r")["responses"] == expected

    text = api.get(RECORDS, headers=CSV)
    assert [(row["item_id"], row["order"], row["seconds"]) for row in rows_of(text)[:3]] == [
        ("q", "", ""),
        ("d", "c|a|b", "12.5"),
        ("p", "", ""),
    ]
    header, *lines = text.splitlines()
    api.post("/v1/banks/copy/records", content="\n".join([header, *sorted(lines)]))
    assert api.get("/v1/banks/copy/records/r")["responses"] == expected

    untimed = [log("cab", "NY"), *answered(p=False, q=True)]
    assert api.post(RECORDS, {"records": [{"id": "r", "responses": untimed}]})["unchanged"] == 1
    untimed[0]["seconds"] = 3
    api.post(RECORDS, {"records": [{"id": "r", "responses": untimed}]}, status=409)

    api.post(RECORDS, content="id,item,resp,order,answers\nt,q,1,,\nt,d,,b a c,Y\n")
    assert [each["correct"] for each in api.get(f"{RECORDS}/t")["responses"]] == [True, False]


def test_what_does_not_fit_the_item(api):
    api.create_bank([DOMC, {"id": "bare", "domc": DOMC["domc"]}])
    for response, code in [
        (log("ab", "Y"), "impossible_order"),
        (log("abb", "Y"), "impossible_order"),
        (log("abc", "Y", item_id="bare"), "impossible_order"),
        (log("abc", "Y", correct=False), "conflicting_order"),
        ({"item_id": "d", "answer": "a"}, "no_answer_keys"),
    ]:
        refused = api.put(f"{RECORDS}/r", {"responses": [response]}, status=422)
        assert refused["error_counts"] == {code: 1}
    for change, code in [
        ({"answer_keys": ["x"]}, "keys_on_domc_item"),
        ({"answer_keys": ["a", "b"]}, "keys_on_domc_item"),
        ({"option_ids": ["a", "b"]}, "invalid_options"),
    ]:
        assert api.post(f"{BANK}/items", {"items": [DOMC | change]}, status=422)[
            "error_counts"
        ] == {code: 1}
    api.put(f"{RECORDS}/r", {"responses": [log("abc", "Y")]})
    api.post(f"{BANK}/items", {"items": [DOMC | {"option_ids": list("abx")}]}, status=409)


def test_a_corrected_key_marks_again_what_the_log_decides_and_credits_the_rest(api):
    api.create_bank([DOMC])
    publish(api)
    sittings = {  # under the key a, and then b: the raw scores, and whether it is credited
        "chose b first": (log("bac", "Y", correct=False), 0, 1, False),
        "passed b for a": (log("bac", "NY"), 1, 0, False),
        "chose a": (log("abc", "Y"), 1, 0, False),
        "chose c": (log("cab", "Y"), 0, 0, False),
        "was stopped at a": (log("acb", "N"), 0, 1, True),
        "walked away": (log("cab", "N"), 0, 0, False),
    }
    for name, (response, before, *_) in sittings.items():
        assert (
            api.put(f"{RECORDS}/{name}", {"responses": [response]})["score"]["raw_score"] == before
        )
    correct(api, "b")
    api.run_job("scoring-runs", {"rescore": True})
    for name, (response, _, after, is_credited) in sittings.items():
        score = api.get(f"{RECORDS}/{name}/score?include=items")["score"]
        assert (score["raw_score"], score.get("undecided_items")) == (
            after,
            ["d"] if is_credited else None,
        )
        assert score["items"][0]["scheduled_options"] == response["order"].index("b") + 1
        api.put(f"{RECORDS}/{name}", {"responses": [response]}, status=200)  # a retry
    assert api.post(RECORDS, content=api.get(RECORDS, headers=CSV))["unchanged"] == len(sittings)

    late = log("acb", "N", schedule=[True, False, False])
    assert api.put(f"{RECORDS}/late", {"responses": [late]})["score"]["undecided_items"] == ["d"]
    assert api.put(f"{RECORDS}/new", {"responses": [log("abc", "NY")]})["score"]["raw_score"] == 1


def test_responses_with_no_order_cannot_keep_the_wrong_keys_mark(api):
    api.create_bank([DOMC])
    publish(api)
    api.put(
        f"{RECORDS}/r", {"responses": [{"item_id": "d", "correct": False, "scheduled_options": 1}]}
    )
    assert places(correct(api, "b", 422)) == [("unlogged_responses", "answer_keys.d")]
    assert places(correct(api, "x", 422)) == [("keys_on_domc_item", "answer_keys.d")]
    assert correct(api, "b", credit_items=["d"])["credited_items"] == ["d"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_curves_are_fitted_again_without_bias(api):
    """Examinees know that b is right, but the item was delivered with the key a."""
    draw, others = np.random.default_rng(0), [f"p{n}" for n in range(10)]
    api.create_bank([DOMC, *others])
    records = []
    for number, theta in enumerate(draw.normal(size=900)):
        knows, *right = (draw.logistic(size=11) < theta).tolist()
        order = "".join(draw.permutation(list("abc")))
        chosen = order.index("b") if knows else None  # the others say no to all
        answers = "".join("NY"[at == chosen] for at in range(order.index("a") + 1))
        responses = [log(order, answers[: answers.find("Y") + 1 or None])]
        records.append(
            {
                "id": str(number),
                "responses": responses + answered(**dict(zip(others, right, strict=True))),
            }
        )
    api.post(RECORDS, {"records": records})
    before = api.publish(api.calibrate("rasch"))["curves"][0]
    version = correct(api, "b")
    after = [curve for curve in version["curves"] if curve["item_id"] == "d"]
    assert (version["source"]["refitted_items"], len(after)) == (["d"], 3)
    assert before["b"] > 3
    assert [curve["b"] for curve in after[:2]] == pytest.approx([0, 0], abs=0.35)
