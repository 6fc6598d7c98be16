"""A route states what it needs as typed parameters: `caller: Admin, services: Injected`."""

from typing import Annotated

from fastapi import Depends, Request

from ogive.service.api.permissions import Permit, services_of
from ogive.service.api.queries import refuse_unknown_names
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.services import Services
from ogive.service.web.admission import mark_as_page


class Entrance(Permit):
    """The key is checked first, so that a stranger is told nothing else."""

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller = await self.permit(request)
        if request.scope["query_string"]:
            refuse_unknown_names(request)
        return caller


class PageEntrance(Entrance):
    """For a report, which the console's session opens too."""

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        mark_as_page(request)
        return await super().__call__(request)


may_score, may_read, may_report = (
    Entrance("score", "submit"),
    Entrance("read"),
    Entrance("report", "read"),
)

Admin = Annotated[Caller, Depends(Entrance("admin"))]
Reader = Annotated[Caller, Depends(may_read)]
Reporter = Annotated[Caller, Depends(may_report)]
Platform = Annotated[Caller, Depends(may_score)]
Injected = Annotated[Services, Depends(services_of)]
