"""The problem that a caller is told of, for each error that is no fault in ogive."""

import errno
import logging

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ogive.engine import EngineError
from ogive.service.kit.errors import (
    Invalid,
    MethodNotAllowed,
    NotFound,
    Problem,
    Unavailable,
    invalid_json,
)

EXPECTED = (Problem, RequestValidationError, EngineError, HTTPException, ClientDisconnect, OSError)

log = logging.getLogger(__name__)


def wants_html(request: Request) -> bool:
    """Tell whether a request accepts HTML, as a browser's does."""
    return "text/html" in request.headers.get("accept", "")


def as_problem(error: Exception) -> Problem:
    """Turn an expected error into the problem that the caller is told of, and raise any other."""
    match error:
        case Unavailable():
            log.warning("%s", error.detail)
            return error
        case Problem():
            return error
        case RequestValidationError():
            return invalid_json(error)
        case EngineError():
            return Invalid.at("", error.code, str(error))
        case HTTPException(status_code=405):
            return MethodNotAllowed("This path does not take that method.")
        case HTTPException():
            return NotFound("There is no such path. See /docs.")
        case ClientDisconnect():
            return Invalid("The request was cut short.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return as_problem(Unavailable("The server's temporary folder is full."))
    raise error
