"""The key that a route asks for, in the form that the OpenAPI document can describe."""

from fastapi import Request
from fastapi.security import HTTPBearer

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import Scope
from ogive.service.web.admission import permit, services_of

__all__ = ["Permit", "services_of"]


class Permit(HTTPBearer):
    def __init__(self, *scopes: Scope) -> None:
        super().__init__(scheme_name="key", description="An API key.")
        self.scopes = scopes

    async def permit(self, request: Request) -> Caller:
        return await permit(request, *self.scopes)
