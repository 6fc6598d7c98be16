"""Replies that are files."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Concatenate, ParamSpec

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from ogive.service.domain.services import Services
from ogive.service.kit.spools import spool
from ogive.service.web import receiving

P = ParamSpec("P")

CHUNK_BYTES = 2**18


async def csv_reply(
    services: Services,
    name: str,
    size: int,
    export: Callable[Concatenate[Services, P], Iterable[bytes]],
    *args: P.args,
    **kwargs: P.kwargs,
) -> Response:
    """A `spooled_reply` that is saved as `name`.csv."""
    reply = await spooled_reply(services, "text/csv", size, export, *args, **kwargs)
    reply.headers.update(_headers(name))
    return reply


async def spooled_reply(
    services: Services,
    media_type: str,
    size: int,
    export: Callable[Concatenate[Services, P], Iterable[bytes]],
    *args: P.args,
    **kwargs: P.kwargs,
) -> Response:
    """Send the parts that `export` yields, and any headers that it returns.

    It is run as `Helpers.run` would, and the parts pass through a file. So a slow client holds
    no database connection, and a failure is an error reply and not a file that looks whole.
    """
    with ExitStack() as stack:
        file, path = stack.enter_context(spool())
        headers = await services.helpers.run(size, _fill, path, export, *args, **kwargs)
        return _Download(file, stack.pop_all(), headers, media_type)


def small_csv_reply(name: str, parts: Iterable[bytes]) -> Response:
    """Reply with a CSV file built in memory. Use it only for what the number of items bounds."""
    return Response(b"".join(parts), headers=_headers(name), media_type="text/csv")


def _headers(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}.csv"', "Vary": "Accept"}


def _fill(
    services: Services, path: Path, export: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> dict[str, str]:
    headers: dict[str, str] = {}

    def parts() -> Iterator[bytes]:
        headers.update((yield from export(services, *args, **kwargs)) or {})

    with path.open("r+b") as file:  # never made anew, or a cancelled request would leave it behind
        file.writelines(parts())
        return headers | {"Content-Length": str(file.tell())}


class _Download(StreamingResponse):
    """Lets go of its file however it ends: sent, dropped, or no longer being read."""

    def __init__(
        self, file: IO[bytes], closing: ExitStack, headers: dict[str, str], media_type: str
    ) -> None:
        super().__init__(iter(partial(file.read, CHUNK_BYTES), b""), 200, headers, media_type)
        self._closing = closing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            await asyncio.wait_for(send(message), receiving.SILENT_SECONDS)

        with self._closing, suppress(TimeoutError):  # the server drops an unfinished reply
            await super().__call__(scope, receive, send_in_time)
