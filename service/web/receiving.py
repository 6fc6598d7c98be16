"""Taking a request's body in, within limits of size and of time."""

import asyncio
from collections.abc import Callable

from fastapi import Request
from starlette.requests import ClientDisconnect

from ogive.service.kit.errors import TooLarge, TooSlow
from ogive.service.kit.leases import LEASE_SECONDS
from ogive.service.web.admission import admit

SILENT_SECONDS = 60.0
SLOWEST_BYTES_PER_SECOND = 1000


async def receive(request: Request, limit: int, keep: Callable[[bytes], object]) -> None:
    """Pass a body's chunks to `keep`, and refuse a body that is too large or too slow."""
    # Starlette's own limit replies in plain text, and not with a problem.
    declared, received, more = int(request.headers.get("content-length", 0)), 0, True
    clock = asyncio.get_running_loop().time
    deadline = (started := clock()) + SILENT_SECONDS
    while more and max(declared, received) <= limit:
        try:
            async with asyncio.timeout_at(deadline):
                message = await request.receive()
        except TimeoutError:
            raise TooSlow("The body stopped arriving, so nothing was stored.") from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunk, more = message.get("body", b""), message.get("more_body", False)
        keep(chunk)
        received += len(chunk)
        # Each chunk buys time, so that a trickle runs out of it too.
        deadline = min(deadline + len(chunk) / SLOWEST_BYTES_PER_SECOND, clock() + SILENT_SECONDS)
    if max(declared, received) > limit:
        raise TooLarge(f"This body may be at most {limit:,} bytes. Send it in parts.")
    if clock() - started > LEASE_SECONDS and "key_id" in request.scope:
        await admit(request)  # the key, or its bank, may have gone meanwhile
