"""Who is calling, and whether they may."""

from base64 import b64decode
from functools import partial

from fastapi import Request

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import Scope
from ogive.service.domain.services import Services
from ogive.service.kit.errors import Unauthenticated
from ogive.service.kit.turns import Asker, asker

SESSION_COOKIE = "ogive_session"
BASIC_CHALLENGE = {"WWW-Authenticate": 'Basic realm="ogive: the key is the password"'}


async def services_of(request: Request) -> Services:
    """Give the services of the process that handles a request."""
    services: Services = request.scope["state"]["services"]
    return services


def mark_as_page(request: Request) -> None:
    """Let this request be admitted by the console's cookie, which the JSON API never takes."""
    request.scope["is_page"] = True


async def permit(request: Request, *scopes: Scope) -> Caller:
    """Admits a caller with one of the scopes, who may know of the bank that the path names."""
    caller = await admit(request)
    caller.require(*scopes)
    take_turns_as(request, request.path_params.get("bank") or caller.key_id)
    return caller


def take_turns_as(request: Request, owner: str) -> None:
    """Make this request's work wait in the same line as the rest of `owner`'s."""
    asker.set(Asker(owner, partial(_disconnection, request), request.method == "GET"))


async def admit(request: Request) -> Caller:
    """Identify the caller by session or key, and refuse one who may not use the path's bank."""
    gate, caller = (await services_of(request)).gate, None
    if "is_page" in request.scope and (token := request.cookies.get(SESSION_COOKIE)):
        caller = await gate.resume(token)
    caller = caller or await gate.admit(secret_of(request))
    request.scope["key_id"] = caller.key_id  # for the log
    request.scope["caller"] = caller  # for the page that may have to refuse them
    if (bank_id := request.path_params.get("bank")) is not None:
        caller.require_bank(bank_id)
    return caller


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def secret_of(request: Request) -> str:
    """The secret of the key that a request carries."""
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
