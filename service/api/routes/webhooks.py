"""A bank's own webhooks, and the operator's view of all of them."""

from typing import Annotated

from fastapi import Depends, Path, Response

from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import (
    Admin,
    AllBanksAdmin,
    AllBanksReader,
    Injected,
    Reader,
    Router,
)
from ogive.service.api.parameters import BankId, IdempotencyKey, Paged
from ogive.service.domain.webhooks import actions
from ogive.service.domain.webhooks.schemas import (
    NewWebhook,
    Replayed,
    Rotation,
    UndeliveredEvent,
    Webhook,
    WebhookChange,
    WebhookWithSecret,
)
from ogive.service.kit.paging import Page

router = Router(prefix="/v1", tags=["webhooks"])

OF_BANK = "/banks/{bank}/webhooks"
WebhookId = Annotated[str, Path(alias="id")]


@router.post(OF_BANK, status_code=201)
def create_webhook(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    new: Annotated[NewWebhook, Depends(Json(NewWebhook))],
    key: IdempotencyKey = None,
) -> WebhookWithSecret:
    """Send this bank's events to an address, signed with a secret of its own."""
    return actions.create_webhook(services, caller, bank_id, new, key)


@router.get(OF_BANK)
def list_webhooks(_: Reader, services: Injected, bank_id: BankId, paging: Paged) -> Page[Webhook]:
    """List the bank's webhooks, each with its counts of pending and failed events."""
    return actions.list_webhooks(services, bank_id, paging)


@router.get(OF_BANK + "/{id}")
def get_webhook(_: Reader, services: Injected, bank_id: BankId, webhook_id: WebhookId) -> Webhook:
    """Read a webhook's state and last error. Its secret is not shown."""
    return actions.get_webhook(services, bank_id, webhook_id)


@router.patch(OF_BANK + "/{id}")
def update_webhook(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    webhook_id: WebhookId,
    change: Annotated[WebhookChange, Depends(Json(WebhookChange))],
) -> Webhook:
    """Change a webhook's address, or the events that it is sent."""
    return actions.update_webhook(services, caller, bank_id, webhook_id, change)


@router.delete(OF_BANK + "/{id}", status_code=204, response_class=Response)
def delete_webhook(
    caller: Admin, services: Injected, bank_id: BankId, webhook_id: WebhookId
) -> None:
    """Delete a webhook, with its undelivered events."""
    actions.delete_webhook(services, caller, bank_id, webhook_id)


@router.post(OF_BANK + "/{id}/rotate-secret")
def rotate_webhook_secret(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    webhook_id: WebhookId,
    rotation: Annotated[Rotation, Depends(Json(Rotation))],
    key: IdempotencyKey = None,
) -> WebhookWithSecret:
    """Make a new secret. For a while, events carry a signature by the old one too."""
    return actions.rotate_secret(services, caller, bank_id, webhook_id, rotation, key)


@router.get(OF_BANK + "/{id}/events")
def list_webhook_events(
    _: Reader, services: Injected, bank_id: BankId, webhook_id: WebhookId, paging: Paged
) -> Page[UndeliveredEvent]:
    """List the events that have not been delivered, oldest first."""
    return actions.list_undelivered(services, bank_id, webhook_id, paging)


@router.post(OF_BANK + "/{id}/replay")
def replay_webhook(
    caller: Admin, services: Injected, bank_id: BankId, webhook_id: WebhookId
) -> Replayed:
    """Try every undelivered event again now, even after a 410."""
    return actions.replay(services, caller, bank_id, webhook_id)


@router.get("/webhooks")
def list_all_webhooks(_: AllBanksReader, services: Injected, paging: Paged) -> Page[Webhook]:
    """List every bank's webhooks, and the addresses in OGIVE_WEBHOOK_URLS."""
    return actions.list_webhooks(services, None, paging)


@router.get("/webhooks/{id}/events")
def list_operator_webhook_events(
    _: AllBanksReader, services: Injected, webhook_id: WebhookId, paging: Paged
) -> Page[UndeliveredEvent]:
    """List the events that have not been delivered to an address in OGIVE_WEBHOOK_URLS."""
    return actions.list_undelivered(services, None, webhook_id, paging)


@router.post("/webhooks/{id}/replay")
def replay_operator_webhook(
    caller: AllBanksAdmin, services: Injected, webhook_id: WebhookId
) -> Replayed:
    """Try again every event for an address in OGIVE_WEBHOOK_URLS."""
    return actions.replay(services, caller, None, webhook_id)


@router.delete("/webhooks/{id}", status_code=204, response_class=Response)
def delete_operator_webhook(
    caller: AllBanksAdmin, services: Injected, webhook_id: WebhookId
) -> None:
    """Discard the events of an address that is no longer in OGIVE_WEBHOOK_URLS."""
    actions.delete_webhook(services, caller, None, webhook_id)
