"""Every error leaves as application/problem+json."""

import errno
import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ogive.engine import EngineError
from ogive.service.kit.errors import (
    Faults,
    Invalid,
    MethodNotAllowed,
    NotFound,
    Problem,
    Unauthenticated,
    Unavailable,
    json_path,
)

MEDIA_TYPE = "application/problem+json"

log = logging.getLogger(__name__)


def reply(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    body = problem.details().model_dump_json()
    return Response(body, problem.status, {**problem.headers, **(headers or {})}, MEDIA_TYPE)


async def handle(request: Request, error: Exception) -> Response:
    match error:
        case Unauthenticated() if "text/html" in request.headers.get("accept", ""):
            return reply(
                error, {"WWW-Authenticate": 'Basic realm="ogive: the key is the password"'}
            )
        case Unavailable():
            log.warning("%s", error.detail)
            return reply(error)
        case Problem():
            return reply(error)
        case RequestValidationError():
            faults = Faults()
            faults.add_validation(error.errors(), json_path)
            return reply(Invalid(faults.summary, faults))
        case EngineError():
            return reply(Invalid.at("", error.code, str(error)))
        case HTTPException(status_code=405):
            return reply(MethodNotAllowed("This path does not take that method."), error.headers)
        case HTTPException():
            return reply(NotFound("There is no such path. See /docs."))
        case ClientDisconnect():
            return reply(Invalid("The request was cut short."))
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return await handle(request, Unavailable("The server's temporary folder is full."))
    raise error


def install(app: FastAPI) -> None:
    expected = (Problem, RequestValidationError, EngineError, HTTPException, ClientDisconnect)
    for kind in (*expected, OSError):
        app.add_exception_handler(kind, handle)
