"""What every request that takes an Idempotency-Key has in common."""

from ogive.service.kit.errors import Invalid


def key_reused() -> Invalid:
    """The refusal of an Idempotency-Key that first came with a different request."""
    message = "This Idempotency-Key was already used for another request. Use a new one."
    return Invalid.at("header.Idempotency-Key", "idempotency_key_reused", message)
