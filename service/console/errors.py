"""Errors as pages, each with a sentence and a way on."""

import logging

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from ogive.service.console import posts
from ogive.service.console.visits import Visit
from ogive.service.kit import logs
from ogive.service.kit.errors import Problem, Unauthenticated
from ogive.service.web.admission import BASIC_CHALLENGE, services_of
from ogive.service.web.refusals import as_problem, wants_html

_HEADINGS = {
    401: "Please sign in",
    403: "That is not allowed",
    404: "That was not found",
    405: "That is not a page",
    409: "That cannot be done now",
    413: "That is too large",
    429: "Too much is going on",
    500: "Something went wrong",
    503: "ogive is busy or unavailable",
}

log = logging.getLogger(__name__)


def page(visit: Visit, error: Exception) -> Response:
    """Show an error as a page, or send a reader who is not signed in to the sign-in page."""
    request = visit.request
    visit.caller = request.scope.get("caller", visit.caller)
    try:
        problem = as_problem(error)
    except Exception:
        log.exception("the request failed")
        problem = Problem(
            f"This is a fault in ogive. The server's log has it under {logs.request_id.get()}."
        )
    detail, headers = problem.detail, problem.headers
    if isinstance(error, HTTPException):
        detail, headers = "There is no page at this address.", dict(error.headers or {})
    if isinstance(problem, Unauthenticated):
        # The reports under /v1 ask for HTTP Basic, unless this browser uses the console.
        if wants_html(request) and (visit.steps[0] != "v1" or posts.session_of(request)):
            return visit.redirect(visit.sign_in_address)
        detail, headers = "This page needs a key that is valid.", BASIC_CHALLENGE
    heading = _HEADINGS.get(problem.status, "That could not be done")
    reply = visit.page("error.html", problem.status, heading=heading, detail=detail, of=problem)
    reply.headers.update(headers)
    return reply


async def for_a_browser(request: Request, error: Exception) -> Response | None:
    """Show a browser an error from outside the console's routes, or return None for a program.

    Such errors come from a report, or from an address with no route.
    """
    visit = Visit(request, await services_of(request))
    is_stray = isinstance(error, HTTPException) and visit.steps[0] != "v1"
    is_page = is_stray or "is_page" in request.scope
    return page(visit, error) if is_page and wants_html(request) else None
