"""A short way in, for the calls that a platform makes during an exam.

FastAPI takes twice as long to work out a route's dependencies as scoring takes, and its inner
layers add a little more. So a direct route is matched first and calls the same function, while
FastAPI's own route documents it.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import QueryParams
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ogive.service.api import problems
from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import may_score
from ogive.service.api.queries import parse_query
from ogive.service.kit.schema import Id, adapter
from ogive.service.web.admission import permit, services_of


def direct(
    path: str,
    endpoint: Callable[..., Awaitable[Response]],
    query: type[BaseModel],
    body: Json[Any],
    method: str = "POST",
) -> Route:
    """Make a route that admits a platform's key and calls `endpoint` without FastAPI.

    `endpoint` takes the caller, the services, the bank and other ids, the query and the body.
    """
    parsed = lru_cache(256)(lambda text: parse_query(query, QueryParams(text)))

    async def handle(request: Request) -> Response:
        caller, services = await permit(request, *may_score.scopes), await services_of(request)
        (_, bank_id), *others = request.path_params.items()
        ids = [_id(name, text) for name, text in others]
        options, sent = parsed(request.scope["query_string"]), await body(request)
        return await endpoint(caller, services, bank_id, *ids, options, sent)

    return Route(path, handle, methods=[method])


def _id(name: str, text: str) -> Any:
    try:
        return adapter(Id).validate_python(text)
    except ValidationError as error:
        raise RequestValidationError(
            [e | {"loc": ("path", name)} for e in error.errors()]
        ) from None


class DirectRoutes:
    def __init__(self, app: ASGIApp, routes: Sequence[Route]) -> None:
        self._app, self._routes = app, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes:
            match, found = route.matches(scope)
            if match is Match.FULL:
                scope.update(found, route=route)
                request = Request(scope, receive)
                try:
                    reply = await route.endpoint(request)
                except Exception as error:
                    reply = await problems.handle(request, error)
                await reply(scope, receive, send)
                return
        await self._app(scope, receive, send)
