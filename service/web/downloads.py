"""Replies that are files."""

import asyncio
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Concatenate, ParamSpec

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from ogive.service.domain.services import Services
from ogive.service.kit.files.writing import WRITERS, Format, Part
from ogive.service.kit.spools import spool
from ogive.service.web import receiving

P = ParamSpec("P")

CHUNK_BYTES = 2**18
MEDIA_TYPES: dict[Format, str] = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


async def table_reply(
    services: Services,
    name: str,
    file_format: Format,
    size: int,
    export: Callable[Concatenate[Services, P], Iterable[Part]],
    *args: P.args,
    **kwargs: P.kwargs,
) -> Response:
    """A `spooled_reply` of the table that `export` yields, which is saved under `name`."""
    written = partial(_written, file_format, export)
    reply = await spooled_reply(services, MEDIA_TYPES[file_format], size, written, *args, **kwargs)
    reply.headers.update(_headers(name, file_format))
    return reply


def _written(
    file_format: Format, export: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Generator[bytes, None, dict[str, str]]:
    headers: dict[str, str] = {}
    yield from WRITERS[file_format](_keeping(headers, export(*args, **kwargs)))
    return headers


def _keeping(headers: dict[str, str], parts: Any) -> Iterator[Any]:
    """Yield an export's parts, and add any headers that it returns to `headers`."""
    headers.update((yield from parts) or {})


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


def small_table_reply(name: str, file_format: Format, parts: Iterable[Part]) -> Response:
    """Reply with a file built in memory. Use it only for what the number of items bounds."""
    content = b"".join(WRITERS[file_format](parts))
    return Response(content, 200, _headers(name, file_format), MEDIA_TYPES[file_format])


def small_csv_reply(name: str, parts: Iterable[Part]) -> Response:
    """A `small_table_reply` for a spreadsheet."""
    return small_table_reply(name, "csv", parts)


def _headers(name: str, file_format: Format) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}.{file_format}"', "Vary": "Accept"}


def _fill(
    services: Services, path: Path, export: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> dict[str, str]:
    headers: dict[str, str] = {}
    with path.open("r+b") as file:  # never made anew, or a cancelled request would leave it behind
        file.writelines(_keeping(headers, export(services, *args, **kwargs)))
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
