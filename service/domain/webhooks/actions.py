"""Managing webhooks. Where `bank_id` may be None, that means the operator's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import sqlalchemy as sa
from pydantic import HttpUrl

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.keys import digest
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.idempotency import Idempotent
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.services import Services, bank_query
from ogive.service.domain.webhooks import hosts, tables, webhooks
from ogive.service.domain.webhooks.schemas import (
    IssuedSecret,
    NewWebhook,
    Replayed,
    Rotation,
    UndeliveredEvent,
    Webhook,
    WebhookChange,
    WebhookWithSecret,
)
from ogive.service.kit.database import now
from ogive.service.kit.errors import Conflict, Invalid
from ogive.service.kit.paging import Page, Paging

MAX_PER_BANK = 10  # each has its own copy of every event


def adopt_settings(services: Services) -> None:
    """Bring the operator's webhooks in line with OGIVE_WEBHOOK_URLS, at start-up."""
    urls = list(map(str, services.settings.webhook_urls))
    with services.database.read() as connection:
        in_use = {row.url for row in webhooks.operators(connection) if row.status != "removed"}
    if in_use != set(urls):
        # Another replica may have added them just now.
        with suppress(sa.exc.IntegrityError), services.database.write() as connection:
            webhooks.set_operators(connection, urls)


def create_webhook(
    services: Services, caller: Caller, bank_id: str, new: NewWebhook, key: str | None
) -> WebhookWithSecret:
    """Register an address for a bank's events, once for each Idempotency-Key."""
    with services.changing(bank_id) as (connection, bank):

        def create() -> IssuedSecret:
            if bank.webhook_count >= MAX_PER_BANK:
                raise Conflict(f"A bank has at most {MAX_PER_BANK} webhooks. Delete one first.")
            url, secret = _allowed(services, new.url), webhooks.new_secret()
            made = webhooks.add(connection, url, bank=bank.uuid, events=new.events, secret=secret)
            banks.update(connection, bank, webhook_count=bank.webhook_count + 1)
            details = {"id": made, "host": new.url.host}
            audit.record(connection, caller.key_id, "webhook.created", bank.id, **details)
            return IssuedSecret(webhook_id=made, digest=digest(secret))

        issued = Idempotent("webhook", key, new, IssuedSecret).once(connection, bank, create)
        return _with_secret(connection, bank, issued)


def _with_secret(connection: sa.Connection, bank: Bank, issued: IssuedSecret) -> WebhookWithSecret:
    """Return a webhook with the secret that this request issued, if that is still in use.

    A replay must not reveal a later secret, which its caller was never given.
    """
    secret = webhooks.secret_of(connection, issued.webhook_id)
    if secret is None or digest(secret) != issued.digest:
        raise Conflict(
            "This request has already been carried out, but since then the webhook "
            f"{issued.webhook_id!r} has been deleted or given another secret. To carry it out "
            "again, use a new Idempotency-Key."
        )
    webhook = webhooks.find(connection, bank, issued.webhook_id)
    return WebhookWithSecret(**dict(webhook), secret=secret)


def list_webhooks(services: Services, bank_id: str | None, paging: Paging) -> Page[Webhook]:
    """Read a page of a bank's webhooks or, for the operator, of all webhooks."""
    with services.database.read() as connection:
        return webhooks.page(connection, _owner(connection, bank_id), paging)


get_webhook = bank_query(webhooks.find)


def list_undelivered(
    services: Services, bank_id: str | None, webhook_id: str, paging: Paging
) -> Page[UndeliveredEvent]:
    """Read a page of a webhook's events that are pending or have failed."""
    with services.database.read() as connection:
        webhooks.find(connection, _owner(connection, bank_id), webhook_id)
        return webhooks.undelivered(connection, webhook_id, paging)


def update_webhook(
    services: Services, caller: Caller, bank_id: str, webhook_id: str, change: WebhookChange
) -> Webhook:
    """Change a webhook's address or events. Stating an address also retries what is undelivered."""
    with _changing(services, caller, bank_id, webhook_id, "updated") as (connection, bank, _):
        if change.url:
            webhooks.restart(connection, webhook_id, url=_allowed(services, change.url))
        if "events" in change.model_fields_set:
            webhooks.update(connection, webhook_id, events=change.events)
        return webhooks.find(connection, bank, webhook_id)


def rotate_secret(
    services: Services,
    caller: Caller,
    bank_id: str,
    webhook_id: str,
    rotation: Rotation,
    key: str | None,
) -> WebhookWithSecret:
    """Give a webhook a new secret, once for each Idempotency-Key."""
    with services.changing(bank_id) as (connection, bank):
        webhooks.find(connection, bank, webhook_id)

        def rotate() -> IssuedSecret:
            secret = webhooks.new_secret()
            webhooks.update(
                connection,
                webhook_id,
                secret=secret,
                old_secret=tables.webhooks.c.secret,
                old_secret_until=now() + timedelta(seconds=rotation.overlap_seconds),
            )
            audit.record(connection, caller.key_id, "webhook.rotated", bank.id, id=webhook_id)
            return IssuedSecret(webhook_id=webhook_id, digest=digest(secret))

        request = Idempotent(f"rotation of {webhook_id}", key, rotation, IssuedSecret)
        return _with_secret(connection, bank, request.once(connection, bank, rotate))


def replay(services: Services, caller: Caller, bank_id: str | None, webhook_id: str) -> Replayed:
    """Try all of a webhook's undelivered events again, including those that were given up."""
    with _changing(services, caller, bank_id, webhook_id, "replayed") as (connection, _, webhook):
        if webhook.status == "removed":
            raise Conflict(
                "This address is not in OGIVE_WEBHOOK_URLS, so its events cannot be replayed. "
                "Put it back, or add a new one, and restart."
            )
        return Replayed(events=webhooks.restart(connection, webhook_id))


def delete_webhook(
    services: Services, caller: Caller, bank_id: str | None, webhook_id: str
) -> None:
    """Delete a webhook and its undelivered events.

    The operator's can be deleted only once OGIVE_WEBHOOK_URLS no longer lists it.
    """
    with _changing(services, caller, bank_id, webhook_id, "deleted") as (connection, bank, webhook):
        if bank:
            banks.update(connection, bank, webhook_count=bank.webhook_count - 1)
        elif webhook.status != "removed":
            raise Conflict("Take this address out of OGIVE_WEBHOOK_URLS first, and restart.")
        webhooks.delete(connection, webhook_id)


@contextmanager
def _changing(
    services: Services, caller: Caller, bank_id: str | None, webhook_id: str, change: str
) -> Iterator[tuple[sa.Connection, Bank | None, Webhook]]:
    with services.database.write() as connection:
        bank = _owner(connection, bank_id, lock=True)
        yield connection, bank, webhooks.find(connection, bank, webhook_id)
        audit.record(connection, caller.key_id, f"webhook.{change}", bank_id, id=webhook_id)


def _owner(connection: sa.Connection, bank_id: str | None, *, lock: bool = False) -> Bank | None:
    return None if bank_id is None else banks.find(connection, bank_id, lock=lock)


def _allowed(services: Services, url: HttpUrl) -> str:
    if url.username or url.password:
        message = "Leave the user and password out. The signature shows who sent an event."
        raise Invalid.at("url", "credentials_in_url", message)
    if not hosts.is_allowed(str(url), services.settings.webhook_hosts):
        message = (
            "Webhooks may not go to this host. The operator lists them in OGIVE_WEBHOOK_HOSTS."
        )
        raise Invalid.at("url", "host_not_allowed", message)
    return str(url)
