"""Sittings that end at the same moment."""

import asyncio

import httpx
import pytest

from ogive.service.domain.results import submitting
from tests.support.api import ADMIN_KEY, BANK, answered, places
from tests.support.records import DIFFICULTIES, PASS_AT_520, simulated

SITTINGS = {record.pop("id"): record for record in simulated(24)}
UNKNOWN_ITEM = {"responses": answered(a=1, z=0)}


@pytest.fixture(autouse=True)
def bank(api):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520)


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that was tried."""
    sizes, submit = [], submitting.Submitter.submit

    def counted(*arguments):
        sizes.append(len(arguments[-2]))
        return submit(*arguments)

    monkeypatch.setattr(submitting.Submitter, "submit", counted)
    return sizes


def together(api, method, requests):
    """Each request is a path, a body and perhaps a key. All arrive in one turn of the loop."""

    async def app(scope, receive, send):
        await api.client.app(scope | {"state": api.client.app_state}, receive, send)

    def send(client, path, body, key=ADMIN_KEY):
        headers = {"Authorization": f"Bearer {key}"}
        return client.request(method, f"{BANK}/{path}", json=body, headers=headers)

    async def send_all():
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            return await asyncio.gather(*(send(client, *request) for request in requests))

    return api.client.portal.call(send_all)


def scored_alone(api, sitting, query=""):
    return api.post(f"{BANK}/score{query}", {"responses": sitting["responses"]})


def test_each_gets_its_own_score_from_one_commit_and_the_feed_has_each_once(api, batches):
    replies = together(api, "PUT", [(f"records/{name}", s) for name, s in SITTINGS.items()])
    assert batches == [len(SITTINGS)]
    assert {reply.status_code for reply in replies} == {201}
    expected = {name: scored_alone(api, sitting) for name, sitting in SITTINGS.items()}
    assert [reply.json() for reply in replies] == [
        {"id": name, "score": score} for name, score in expected.items()
    ]
    feed = api.get(f"{BANK}/scores")["items"]
    assert [(entry["record_id"], entry["score"]) for entry in feed] == list(expected.items())
    assert api.get(BANK)["record_count"] == len(SITTINGS)


def test_a_bad_sitting_a_clash_and_a_retry_each_get_the_reply_that_they_would_alone(api):
    first, other = {"responses": answered(a=1)}, {"responses": answered(a=0)}
    stored = api.put(f"{BANK}/records/old", first)
    odd = [("bad", UNKNOWN_ITEM), ("old", first), ("old", other), ("new", first), ("new", first)]
    sent = [*odd, *SITTINGS.items(), ("new", other)]
    replies = together(api, "PUT", [(f"records/{name}", sitting) for name, sitting in sent])
    statuses = [reply.status_code for reply in replies]
    assert statuses == [422, 200, 409, 201, 200, *[201] * len(SITTINGS), 409]
    assert places(replies[0].json()) == [("unknown_item", "responses[1].item_id")]
    assert replies[1].json() == stored
    assert len(api.get(f"{BANK}/scores")["items"]) == api.get(BANK)["record_count"] == 26


def test_options_and_scopes_stay_with_their_own_request(api):
    first, other = {"responses": answered(a=1)}, {"responses": answered(a=0)}
    for name in ("one", "two"):
        api.put(f"{BANK}/records/{name}", first)
    held, plain, replaced, new, refused = together(
        api,
        "PUT",
        [
            ("records/held?hold=true", first),
            ("records/plain", first),
            ("records/one?replace=true", other),
            ("records/three?replace=true", other),
            ("records/two?replace=true", other, api.create_key("submit")),
        ],
    )
    assert held.json() == {"id": "held", "score": None, "held": True}
    assert plain.json()["score"]["raw_score"] == 1
    assert [reply.status_code for reply in (replaced, new, refused)] == [200, 201, 403]
    history = api.get(f"{BANK}/records/one/scores")["items"]
    assert [(entry["reason"], entry["current"]) for entry in history] == [
        ("submitted", False),
        ("replaced", True),
    ]


@pytest.mark.parametrize("method", ["eap", "summed_eap", "wle"])
def test_scores_that_are_asked_for_together_are_those_asked_for_alone(api, method):
    query = f"?method={method}"
    papers = [{"responses": s["responses"][at % 3 :]} for at, s in enumerate(SITTINGS.values())]
    expected = [scored_alone(api, paper, query) for paper in papers]
    sent = [UNKNOWN_ITEM, {"responses": []}, *papers]
    bad, empty, *replies = together(api, "POST", [(f"score{query}", paper) for paper in sent])
    assert places(bad.json()) == [("unknown_item", "responses[1].item_id")]
    assert places(empty.json()) == [("no_scored_items", "responses")]
    for reply, alone in zip(replies, expected, strict=True):
        assert reply.json() == alone | {"theta": pytest.approx(alone["theta"], abs=2e-9)}
