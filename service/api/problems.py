"""Every error of the API leaves as application/problem+json."""

from collections.abc import Mapping

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from ogive.service.kit.errors import Problem, Unauthenticated
from ogive.service.web.admission import BASIC_CHALLENGE
from ogive.service.web.refusals import as_problem, wants_html

MEDIA_TYPE = "application/problem+json"


def reply(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    """Build the HTTP response for a problem."""
    body = problem.details().model_dump_json()
    return Response(body, problem.status, {**problem.headers, **(headers or {})}, MEDIA_TYPE)


async def handle(request: Request, error: Exception) -> Response:
    """Reply to an expected error. A browser that has no valid key is asked for one."""
    if isinstance(error, Unauthenticated) and wants_html(request):
        return reply(error, BASIC_CHALLENGE)
    return reply(as_problem(error), error.headers if isinstance(error, HTTPException) else None)
