"""Replies as CSV, for callers who ask with `Accept: text/csv`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Annotated, Any, Concatenate, ParamSpec

from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse
from python_multipart.multipart import parse_options_header

from ogive.service.domain.services import Services

P = ParamSpec("P")

CHUNK_BYTES = 2**20
# For a route's `responses`.
OR_CSV: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "With `Accept: text/csv`, one CSV file that is not cut into pages.",
        "content": {"text/csv": {"schema": {"type": "string"}}},
    }
}


async def _wants_csv(request: Request) -> bool:
    accept = request.headers.get("accept", "").lower()
    weights = {
        media_type: float(options.get(b"q", b"1")) if _is_weight(options.get(b"q", b"1")) else 0
        for media_type, options in map(parse_options_header, accept.split(","))
    }
    return weights.get(b"text/csv", 0) > weights.get(b"application/json", 0)


def _is_weight(text: bytes) -> bool:
    return text.replace(b".", b"", 1).isdigit()


WantsCsv = Annotated[bool, Depends(_wants_csv)]


async def csv_reply(
    services: Services,
    name: str,
    size: int,
    export: Callable[Concatenate[Services, P], Iterable[bytes]],
    *args: P.args,
    **kwargs: P.kwargs,
) -> Response:
    """Stream the parts that `export` yields as `name`.csv. It is run as `Helpers.run` would.

    The parts pass through a file. So a slow client holds no database connection, and a failure
    is an error reply and not a file that looks whole.
    """
    with NamedTemporaryFile(prefix="ogive-") as spool:
        length = await services.helpers.run(size, _spool, Path(spool.name), export, args, kwargs)
        file = Path(spool.name).open("rb")  # noqa: SIM115 - it outlives its name
    headers = _headers(name) | {"Content-Length": str(length)}
    return StreamingResponse(_chunks(file), headers=headers, media_type="text/csv")


def small_csv_reply(name: str, parts: Iterable[bytes]) -> Response:
    """For what is in memory already, and is bounded by the number of items."""
    return Response(b"".join(parts), headers=_headers(name), media_type="text/csv")


def _headers(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}.csv"', "Vary": "Accept"}


def _spool(
    services: Services, path: Path, export: Callable[..., Iterable[bytes]], args: Any, kwargs: Any
) -> int:
    with path.open("r+b") as file:  # never made anew, or a cancelled request would leave it behind
        file.writelines(export(services, *args, **kwargs))
        return file.tell()


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
