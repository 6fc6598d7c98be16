"""Requests that are done together."""

import asyncio

import pytest

from ogive.service.kit.batching import LARGEST_BATCH, Batcher
from ogive.service.kit.errors import Invalid, Unavailable
from ogive.service.kit.turns import Overloaded


def outcomes(requests, failure=None, patience=30, seconds=0):
    """What became of each request, and the batches that were tried. 13 makes its batch fail."""
    batcher, tried = Batcher(patience), []

    async def double(batch):
        tried.append(batch)
        await asyncio.sleep(seconds)
        if 13 in batch:
            raise failure
        return [2 * request for request in batch]

    async def send():
        joined = (batcher.join("line", double, request) for request in requests)
        return await asyncio.gather(*joined, return_exceptions=True)

    return asyncio.run(send()), tried


def test_requests_that_wait_together_share_batches_and_get_their_own_replies():
    requests = range(100, 100 + LARGEST_BATCH + 3)
    replies, tried = outcomes(requests)
    assert replies == [2 * request for request in requests]
    assert list(map(len, tried)) == [LARGEST_BATCH, 3]


@pytest.mark.parametrize("failure", [Invalid("no"), ZeroDivisionError()])
def test_the_request_at_fault_fails_alone(failure):
    replies, tried = outcomes(range(32), failure)
    assert replies == [failure if request == 13 else 2 * request for request in range(32)]
    assert len(tried) == 11


def test_an_outage_is_not_tried_again_for_each_request():
    replies, tried = outcomes(range(32), failure := Unavailable("away"))
    assert (replies, len(tried)) == ([failure] * 32, 1)


def test_a_request_that_has_waited_too_long_is_refused():
    replies, _ = outcomes(range(100, 101 + LARGEST_BATCH), patience=0.5, seconds=0.55)
    assert replies[0] == 200
    assert isinstance(replies[-1], Overloaded)


def test_a_caller_who_gives_up_costs_the_others_nothing():
    async def echo(batch):
        await asyncio.sleep(0.01)
        return batch

    async def send():
        batcher = Batcher(30)
        first, second = (asyncio.ensure_future(batcher.join("line", echo, n)) for n in (1, 2))
        await asyncio.sleep(0)
        first.cancel()
        return await second

    assert asyncio.run(send()) == 2
