"""Gives every request an id, a line in the log and a place in the metrics."""

import logging
import random
import re
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ogive.service.api import metrics, problems
from ogive.service.kit import logs
from ogive.service.kit.errors import Invalid, Problem
from ogive.service.kit.schema import composed

_PLAIN_ID = re.compile(rb"[\w.-]{1,64}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}

log = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._log = logs.RequestLog()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            self._log.flush()  # the lifespan has ended
            return
        started, status, request_id = perf_counter(), 0, _request_id(scope)
        logs.request_id.set(request_id.decode())
        if not scope["path"].isascii():
            scope["path"] = composed(scope["path"])  # as ids are stored

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        app = problems.reply(Invalid(fault)) if (fault := _fault_in_url(scope)) else self._app
        try:
            await app(scope, receive, send_with_id)
        except Exception:
            log.exception("the request failed")
            if status:
                raise  # drops the connection, so that half a reply cannot pass for a whole one
            ours = Problem("This is a fault in ogive. The log has it under the X-Request-ID.")
            await problems.reply(ours)(scope, receive, send_with_id)
        finally:
            self._log.add(_note(scope, status, perf_counter() - started))


def _fault_in_url(scope: Scope) -> str | None:
    if "\0" in scope["path"] or b"%00" in scope["query_string"]:
        return "A URL may not hold %00."  # PostgreSQL cannot even look such a text up
    if b"%2f" in scope["raw_path"].lower():
        return "An id may not hold a slash, even as %2F."  # it would lead to another route
    return None


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _PLAIN_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % random.getrandbits(64)


def _note(scope: Scope, status: int, seconds: float) -> dict[str, object]:
    # The route's template and never the path, which can hold an examinee's id.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    metrics.request_seconds(method, route, status).observe(seconds)
    ms = round(seconds * 1000, 1)
    return {
        "method": method,
        "route": route,
        "status": status,
        "ms": ms,
        "key_id": scope.get("key_id"),
    }
