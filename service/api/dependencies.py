"""A route states what it needs as typed parameters: `caller: Admin, services: Injected`."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from functools import partial, wraps
from inspect import iscoroutinefunction
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from ogive.service.api.queries import refuse_unknown_names
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import Scope
from ogive.service.domain.services import Services
from ogive.service.domain.webhooks.actions import adopt_settings
from ogive.service.web.admission import mark_as_page, permit, services_of


class Entrance(HTTPBearer):
    """The scopes that a route asks for. The key is checked first, so a stranger learns nothing."""

    def __init__(self, *scopes: Scope, all_banks: bool = False) -> None:
        super().__init__(scheme_name="key", description="An API key.")
        self.scopes, self._all_banks = scopes, all_banks

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller = await permit(request, *self.scopes)
        if self._all_banks:
            caller.require_all_banks()
        if request.scope["query_string"]:
            refuse_unknown_names(request)
        return caller


class PageEntrance(Entrance):
    """For a report, which the console's session opens too."""

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        mark_as_page(request)
        return await super().__call__(request)


may_score = Entrance("score", "submit")

Admin = Annotated[Caller, Depends(Entrance("admin"))]
Reader = Annotated[Caller, Depends(Entrance("read"))]
Reporter = Annotated[Caller, Depends(Entrance("report", "read"))]
AllBanksAdmin = Annotated[Caller, Depends(Entrance("admin", all_banks=True))]
AllBanksReader = Annotated[Caller, Depends(Entrance("read", all_banks=True))]
Platform = Annotated[Caller, Depends(may_score)]
Injected = Annotated[Services, Depends(services_of)]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Services]]:
    """Open what an API process shares as it starts, and close it as it stops."""
    with closing(Services(app.state.settings)) as services:
        _ = services.gate  # which makes the operator's key at the first start
        adopt_settings(services)
        yield {"services": services}


class Route(APIRoute):
    """A plain function runs in its bank's turn, and not in threads that all banks share."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @wraps(endpoint)
        async def in_turn(**arguments: Any) -> Any:
            return await arguments["services"].helpers.in_thread(partial(endpoint, **arguments))

        super().__init__(path, endpoint if iscoroutinefunction(endpoint) else in_turn, **options)


Router = partial(APIRouter, route_class=Route)
