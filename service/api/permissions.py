"""Who is calling, and whether they may."""

from base64 import b64decode
from functools import partial

from fastapi import Request
from fastapi.security import HTTPBearer

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import Scope
from ogive.service.domain.services import Services
from ogive.service.kit.errors import Unauthenticated
from ogive.service.kit.turns import Asker, asker


async def services_of(request: Request) -> Services:
    services: Services = request.scope["state"]["services"]
    return services


class Permit(HTTPBearer):
    """Admits a key with one of the scopes, if it may know of the bank that the path names."""

    def __init__(self, *scopes: Scope) -> None:
        super().__init__(scheme_name="key", description="An API key.")
        self.scopes = scopes

    async def permit(self, request: Request) -> Caller:
        caller = await admit(request)
        caller.require(*self.scopes)
        owner = request.path_params.get("bank") or caller.key_id
        asker.set(Asker(owner, partial(_disconnection, request), request.method == "GET"))
        return caller


async def admit(request: Request) -> Caller:
    caller = await (await services_of(request)).gate.admit(_secret(request))
    request.scope["key_id"] = caller.key_id  # for the log
    if (bank_id := request.path_params.get("bank")) is not None:
        caller.require_bank(bank_id)
    return caller


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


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
