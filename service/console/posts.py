"""Reading what a form has posted, and refusing what another site has made a browser post."""

import hmac
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import IO

from anyio.to_thread import run_sync
from fastapi import Request
from starlette.datastructures import ImmutableMultiDict, UploadFile
from starlette.formparsers import FormParser, MultiPartException, MultiPartParser

from ogive.service.kit.errors import Forbidden, Invalid
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.spools import spool
from ogive.service.settings import MIB
from ogive.service.web.admission import SESSION_COOKIE
from ogive.service.web.receiving import receive

SIGN_IN_COOKIE = "ogive_sign_in"
FIELDS_BYTES = MIB


@dataclass(frozen=True)
class Posted:
    values: ImmutableMultiDict[str, str]
    upload: Upload | None = None
    file_name: str = ""
    file_digest: str = ""


def session_of(request: Request) -> str:
    """Give the token in a request's session cookie, or an empty text."""
    return request.cookies.get(SESSION_COOKIE, "")


def token_for(cookie: str) -> str:
    """Derive from a cookie the token that its forms must carry.

    Another site can make a browser send the cookie, but cannot read it to work this out.
    """
    return hmac.new(cookie.encode(), b"form", "sha256").hexdigest()


@asynccontextmanager
async def read(request: Request, cookie: str, max_bytes: int) -> AsyncIterator[Posted]:
    """Read a posted form and any file, and refuse one that came from another site.

    The file lasts only as long as the request, in a spool with no name.
    """
    # A sibling host could plant a cookie of its own, so the browser's word is asked for as well.
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise _foreign()
    async with AsyncExitStack() as stack:
        with spool() as (body, _):
            await receive(request, max_bytes, body.write)
            parts = await _parse(request, body)
        files = [part for _, part in parts if isinstance(part, UploadFile)]
        for file in files:
            stack.push_async_callback(file.close)
        values = ImmutableMultiDict([pair for pair in parts if isinstance(pair[1], str)])
        sent = str(values.get("token", "")).encode()
        if not (cookie and hmac.compare_digest(sent, token_for(cookie).encode())):
            raise _foreign()
        if not (files and files[0].filename):
            yield Posted(values)  # type: ignore[arg-type]
            return
        kept, path = stack.enter_context(spool())
        digest = await run_sync(_copy, files[0].file, kept)
        upload = Upload(path, "application/octet-stream", kept.tell(), max_bytes)
        yield Posted(values, upload, files[0].filename, digest)  # type: ignore[arg-type]


def _foreign() -> Forbidden:
    return Forbidden(
        "This form is out of date, or was sent from another site, so nothing was changed. "
        "Open the page again, and send it from there."
    )


async def _parse(request: Request, body: IO[bytes]) -> list[tuple[str, UploadFile | str]]:
    async def chunks() -> AsyncGenerator[bytes, None]:
        body.seek(0)
        while chunk := await run_sync(body.read, MIB):
            yield chunk
        yield b""

    is_multipart = request.headers.get("content-type", "").startswith("multipart/form-data")
    parser = partial(MultiPartParser, max_files=1) if is_multipart else FormParser
    try:
        return (await parser(request.headers, chunks()).parse()).multi_items()
    except MultiPartException as error:
        raise Invalid(f"The form could not be read. {error.message}") from None


def _copy(source: IO[bytes], target: IO[bytes]) -> str:
    digest = sha256()
    while chunk := source.read(MIB):
        digest.update(chunk)
        target.write(chunk)
    target.flush()
    source.close()
    return digest.hexdigest()
