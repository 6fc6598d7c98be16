"""Two API replicas on one database."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.api import BANK, answered

SENT = {"responses": answered(a=1)}

pytestmark = pytest.mark.slow


@pytest.fixture
def replicas(deployment):
    with ThreadPoolExecutor() as pool:
        pair = list(pool.map(deployment.serve, ["--no-worker"] * 2))
    pair[0].create_bank(["a"])
    pair[0].import_version({"a": 0})
    return pair


@contextmanager
def under_load(replicas, key):
    """Keeps both replicas' caches warm, which is when they could be stale."""
    done = threading.Event()

    def load(replica):
        while not done.wait(0.002):
            replica.client.post(
                f"{BANK}/score", json=SENT, headers={"Authorization": f"Bearer {key}"}
            )

    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(load, replica) for replica in replicas]
        try:
            yield
        finally:
            done.set()
    for finished in loads:
        finished.result()


def at_once(*calls):
    start = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (start.wait(), call())[1], calls))


def test_an_activation_or_a_revocation_holds_on_both_when_it_returns(replicas):
    first = replicas[0]
    first.import_version({"a": 1}, same_scale_as=1)
    for version in (2, 1, 2, 1):
        key = first.post("/v1/keys", {"scopes": ["score"]})
        with under_load(replicas, key["key"]):
            first.put(f"{BANK}/active-version", {"version": version})
            for replica in replicas[::-1]:
                assert replica.post(f"{BANK}/score", SENT, key=key["key"])["version"] == version
            first.delete(f"/v1/keys/{key['id']}")
            for replica in replicas[::-1]:
                replica.post(f"{BANK}/score", SENT, key=key["key"], status=401)


def test_racing_activations_cannot_dodge_the_scale_guard(replicas):
    for round_ in range(5):
        bank = f"/v1/banks/race-{round_}"
        replicas[0].create_bank(["a"], f"race-{round_}")
        for b in (0, 1):
            replicas[0].import_version({"a": b}, bank=bank, activate=False)
        replies = at_once(
            *(
                lambda r=replica, v=version, url=f"{bank}/active-version": r.client.put(
                    url, json={"version": v}
                )
                for version, replica in enumerate(replicas, start=1)
            )
        )
        assert sorted(reply.status_code for reply in replies) == [200, 409]


def test_concurrent_puts_of_one_record_issue_one_score(replicas):
    for round_ in range(5):
        path = f"{BANK}/records/r{round_}"
        replies = at_once(
            *(lambda r=r, url=path: r.client.put(url, json=SENT) for r in replicas * 4)
        )
        assert sorted(reply.status_code for reply in replies) == [200] * 7 + [201]
        assert len({reply.text for reply in replies}) == 1
        assert len(replicas[0].get(f"{path}/scores")["items"]) == 1
