"""Request bodies, as dependencies that a route lists after its caller.

FastAPI's own body is read before the key is checked, and parsed laxly by the slower json module.
"""

import sys
from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Generic, TypeVar

from fastapi import Request

from ogive.service.kit.errors import TooLarge
from ogive.service.kit.files.upload import Upload, is_json
from ogive.service.kit.helpers import LIGHT_BYTES
from ogive.service.kit.schema import parse_json
from ogive.service.kit.spools import spool
from ogive.service.settings import MIB
from ogive.service.web.admission import services_of
from ogive.service.web.receiving import receive

T = TypeVar("T")

# Parsing can take a hundred times a body's size, so each route's limit is just above real use.
ONE_RECORD = MIB
LISTS_OF_IDS = 4 * MIB
WHOLE_BANK = sys.maxsize  # leaves it to the setting


class Body(Generic[T]):
    """What the OpenAPI document needs to know of a body."""

    def __init__(self, shape: type[T]) -> None:
        self.shape = shape


class Json(Body[T]):
    """JSON whatever the Content-Type says, so that `curl -d` works."""

    def __init__(self, shape: type[T], max_bytes: int = ONE_RECORD) -> None:
        super().__init__(shape)
        self._max_bytes = max_bytes
        self._max_fields = max_bytes // 32  # each unknown one takes a kilobyte to report

    async def __call__(self, request: Request) -> T:
        services, chunks = await services_of(request), list[bytes]()
        limit = min(self._max_bytes, services.settings.max_json_bytes)
        await receive(request, limit, chunks.append)
        body = b"".join(chunks).removeprefix(BOM_UTF8) or b"{}"
        if len(body) > self._max_fields and body.count(b":") > self._max_fields:
            raise TooLarge(f"This body may have at most {self._max_fields:,} fields.")
        if len(body) > LIGHT_BYTES:
            return await services.helpers.in_thread(partial(parse_json, self.shape, body))
        return parse_json(self.shape, body)


class JsonOrFile(Body[T]):
    async def __call__(self, request: Request) -> AsyncIterator[Upload]:
        settings = (await services_of(request)).settings
        content_type = request.headers.get("content-type", "")
        limit = settings.max_json_bytes if is_json(content_type) else settings.max_upload_bytes
        async with _spooled(request, content_type, limit) as upload:
            yield upload


class ArchiveFile:
    """A bank's archive, whatever the Content-Type says. Its route describes it for OpenAPI."""

    async def __call__(self, request: Request) -> AsyncIterator[Upload]:
        limit = (await services_of(request)).settings.max_upload_bytes
        async with AsyncExitStack() as stack:
            try:
                upload = await stack.enter_async_context(
                    _spooled(request, "application/zip", limit)
                )
            except TooLarge:
                raise TooLarge(
                    f"An archive may be at most {limit:,} bytes here. Ask the operator to restore "
                    "it with `ogive restore`, or to raise OGIVE_MAX_UPLOAD_BYTES."
                ) from None
            yield upload


@asynccontextmanager
async def _spooled(request: Request, content_type: str, limit: int) -> AsyncIterator[Upload]:
    with spool() as (file, path):
        await receive(request, limit, file.write)
        file.flush()
        yield Upload(path, content_type, file.tell(), limit)
