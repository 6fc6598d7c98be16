"""Delivering events at least once each, as Standard Webhooks says."""

import asyncio
import logging
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx
from anyio.to_thread import run_sync
from standardwebhooks import Webhook

from ogive.service.domain.webhooks import hosts, schedule
from ogive.service.domain.webhooks.schedule import Failure, OutgoingEvent, Round
from ogive.service.kit.database import Database, now
from ogive.service.kit.errors import Unavailable
from ogive.service.settings import Settings

IDLE_SECONDS = 0.2
TIMEOUT_SECONDS = 15.0  # for the whole exchange, however slowly the reply trickles
ROUND_SECONDS = 5
MOST_REPLY_BYTES = 2**16
MOST_AT_ONCE = 6  # as many connections as a browser opens, so any web server takes them

log = logging.getLogger(__name__)


class Courier:
    """Sends the outbox's events. Each address has its own task, so a slow one holds up no other."""

    def __init__(self, settings: Settings, database: Database, stopping: threading.Event) -> None:
        self._settings, self._database, self._stopping = settings, database, stopping
        self._tls = httpx.create_ssl_context()

    async def run(self) -> None:
        """Deliver events as they fall due, until the worker stops."""
        rounds: dict[str, asyncio.Task[None]] = {}
        while not self._stopping.is_set():
            rounds = {webhook_id: task for webhook_id, task in rounds.items() if not task.done()}
            with suppress(Unavailable):
                for webhook_id in await run_sync(schedule.due_webhooks, self._database):
                    if webhook_id not in rounds:
                        rounds[webhook_id] = asyncio.create_task(self._keep_at(webhook_id))
            await asyncio.sleep(IDLE_SECONDS)
        await asyncio.gather(*rounds.values())

    async def _keep_at(self, webhook_id: str) -> None:
        try:
            while not self._stopping.is_set() and await self.deliver(webhook_id):
                pass
        except Unavailable:
            pass  # the claim runs out by itself
        except Exception:
            log.exception("delivering to webhook %s failed", webhook_id)

    async def deliver(self, webhook_id: str) -> bool:
        """Send an address a round of its events, and say whether it had any that were due.

        The first goes alone, so that a receiver that is down gets one request at a time. The round
        goes on while the receiver takes any of those that it is sent together.
        """
        database, claim_seconds = self._database, 2 * ROUND_SECONDS + TIMEOUT_SECONDS
        if not (numbers := await run_sync(schedule.claim, database, webhook_id, claim_seconds)):
            return False
        deadline, at_once = time.monotonic() + ROUND_SECONDS, 1
        outcome = Round()
        async with httpx.AsyncClient(verify=self._tls, timeout=None) as client:
            while numbers and not (
                outcome.is_over or self._stopping.is_set() or time.monotonic() > deadline
            ):
                events = await run_sync(schedule.load, database, numbers[:at_once])
                numbers, at_once = numbers[at_once:], MOST_AT_ONCE
                failures = await asyncio.gather(*(self._send(client, event) for event in events))
                outcome.add(events, failures)
        for event, failure in outcome.failed:
            log.warning("%s to %s failed: %s", event.event_id, webhook_id, failure.error)
        await run_sync(schedule.settle, database, webhook_id, outcome)
        return True

    async def _send(self, client: httpx.AsyncClient, event: OutgoingEvent) -> Failure | None:
        if event.bank and not hosts.is_allowed(event.url, self._settings.webhook_hosts):
            return Failure("the worker's OGIVE_WEBHOOK_HOSTS lacks its host")
        if not (secrets := self._secrets(event)):
            return Failure("the worker has no OGIVE_WEBHOOK_SECRET")
        moment = now()
        signatures = (Webhook(key).sign(event.event_id, moment, event.body) for key in secrets)
        headers = {
            "content-type": "application/json",
            "webhook-id": event.event_id,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": " ".join(signatures),
        }
        reply = None
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                client.stream("POST", event.url, content=event.body, headers=headers) as reply,
            ):
                async for _ in reply.aiter_raw():  # only so that the connection can be used again
                    if reply.num_bytes_downloaded > MOST_REPLY_BYTES:
                        break
        except Exception as error:  # httpx lets some through as they are, such as those of TLS
            if reply is None:  # once the status has come, it is the answer
                return Failure(type(error).__name__)
        if reply.is_success:
            return None
        wait = _seconds(reply.headers.get("retry-after", ""))
        if reply.status_code == 429:
            wait = max(wait, 1)
        return Failure(f"status {reply.status_code}", wait, is_gone=reply.status_code == 410)

    def _secrets(self, event: OutgoingEvent) -> list[str]:
        if event.secret is None:
            operators = self._settings.webhook_secret
            return [operators.get_secret_value()] if operators else []
        if event.old_secret and event.old_secret_until and now() < event.old_secret_until:
            return [event.secret, event.old_secret]
        return [event.secret]


def _seconds(retry_after: str) -> float:
    """Read a Retry-After header, a number or a date, as seconds from now; 0 if it is neither."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - now()).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0
