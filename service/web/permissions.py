"""A route states who may call it as a typed parameter: `caller: Admin`."""

from base64 import b64decode
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from ogive.service.access.caller import Caller
from ogive.service.access.schemas import Scope
from ogive.service.errors import Unauthenticated
from ogive.service.web.context import context_of
from ogive.service.web.parameters import refuse_unknown_parameters


class Permit(HTTPBearer):
    """Admits a key with one of the scopes, if it may know of the bank that the path names."""

    def __init__(self, *scopes: Scope) -> None:
        super().__init__(scheme_name="key", description="An API key.")
        self.scopes = scopes

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller = await (await context_of(request)).admit(_secret(request))
        request.scope["key_id"] = caller.key_id  # for the log
        caller.require(*self.scopes)
        if (bank_id := request.path_params.get("bank")) is not None:
            caller.require_bank(bank_id)
        if request.scope["query_string"]:
            refuse_unknown_parameters(request)
        return caller


def _secret(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    # A browser sends Basic credentials unasked, even from another site: they may only read.
    if scheme.lower() == "basic" and request.method in ("GET", "HEAD"):
        try:
            secret = b64decode(secret).decode().partition(":")[2]
        except ValueError:
            secret = ""
    elif scheme.lower() != "bearer":
        secret = ""
    if not (secret := secret.strip()):
        raise Unauthenticated("Send an API key, as the header Authorization: Bearer KEY.")
    return secret


may_score = Permit("score")

Admin = Annotated[Caller, Depends(Permit("admin"))]
Reader = Annotated[Caller, Depends(Permit("read"))]
Reporter = Annotated[Caller, Depends(Permit("report", "read"))]
Platform = Annotated[Caller, Depends(may_score)]
