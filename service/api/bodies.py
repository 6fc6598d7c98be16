"""Request bodies, as dependencies that a route lists after its caller.

FastAPI's own body is read before the key is checked, and parsed laxly by the slower json module.
"""

from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from typing import Generic, TypeVar

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from ogive.service.api.permissions import services_of
from ogive.service.kit.errors import TooLarge
from ogive.service.kit.files.upload import Upload, is_json
from ogive.service.kit.helpers import LIGHT_BYTES
from ogive.service.kit.schema import parse_json
from ogive.service.kit.spools import spool

T = TypeVar("T")

SILENT_SECONDS = 60


class Body(Generic[T]):
    """What the OpenAPI document needs to know of a body."""

    def __init__(self, shape: type[T]) -> None:
        self.shape = shape


class Json(Body[T]):
    """JSON whatever the Content-Type says, so that `curl -d` works."""

    async def __call__(self, request: Request) -> T:
        limit = (await services_of(request)).settings.max_json_bytes
        body = b"".join([chunk async for chunk in _chunks(request, limit)])
        body = body.removeprefix(BOM_UTF8) or b"{}"
        if len(body) > LIGHT_BYTES:
            return await run_in_threadpool(parse_json, self.shape, body)
        return parse_json(self.shape, body)


class JsonOrFile(Body[T]):
    async def __call__(self, request: Request) -> AsyncIterator[Upload]:
        settings = (await services_of(request)).settings
        content_type = request.headers.get("content-type", "")
        limit = settings.max_json_bytes if is_json(content_type) else settings.max_upload_bytes
        with spool() as (file, path):
            async for chunk in _chunks(request, limit):
                file.write(chunk)
            file.flush()
            yield Upload(path, content_type, file.tell(), limit)


async def _chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    # Starlette's own limit replies in plain text, and not with a problem.
    declared, received = int(request.headers.get("content-length", 0)), 0
    if declared <= limit:
        async for chunk in request.stream():
            received += len(chunk)
            if received > limit:
                break
            yield chunk
    if max(declared, received) > limit:
        raise TooLarge(f"This body may be at most {limit:,} bytes. Send it in parts.")
