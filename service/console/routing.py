"""What every page goes through: the caller, the bank, the posted form, and errors."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from inspect import iscoroutinefunction
from typing import Literal, TypeVar
from urllib.parse import quote

from fastapi import Request, Response
from starlette.routing import Route

from ogive.service.console import errors, posts
from ogive.service.console.visits import Visit
from ogive.service.domain.access.schemas import Scope
from ogive.service.domain.services import Services
from ogive.service.kit.errors import Unauthenticated
from ogive.service.web import admission

Handler = Callable[[Visit], Response] | Callable[[Visit], Awaitable[Response]]
H = TypeVar("H", bound=Handler)
Scopes = tuple[Scope, ...]

ANYONE: Scopes = ()
REPORTER: Scopes = ("report", "read")
READER: Scopes = ("read",)
ADMIN: Scopes = ("admin",)

BANK = "/banks/{bank}"
_ATTACHMENT = re.compile(r'attachment; filename="(.*)"')
_METHODS = {"page": ["GET"], "button": ["POST"], "form": ["GET", "POST"], "file": ["GET", "POST"]}
Kind = Literal["page", "button", "form", "file"]


class Pages:
    """A module's routes. A `file` is a form that may be as large as an upload."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self.routes: list[Route] = []

    def __call__(self, kind: Kind, path: str, scopes: Scopes) -> Callable[[H], H]:
        def add(handler: H) -> H:
            async def endpoint(request: Request) -> Response:
                request.scope["route"] = route  # for the log, as FastAPI does for its own routes
                visit = Visit(request, await admission.services_of(request))
                try:
                    return await _serve(visit, handler, kind, scopes)
                except Exception as error:
                    return errors.page(visit, error)

            route = Route(self._prefix + path, endpoint, methods=_METHODS[kind])
            route.include_in_schema = False
            self.routes.append(route)
            return handler

        return add


async def _serve(visit: Visit, handler: Handler, kind: Kind, scopes: Scopes) -> Response:
    request, helpers = visit.request, visit.services.helpers
    admission.mark_as_page(request)
    if scopes:
        visit.caller = await admission.permit(request, *scopes)
        if request.method == "POST" and not visit.caller.has_session:
            raise Unauthenticated("Sign in to make changes.")
    else:
        admission.take_turns_as(request, "/strangers")  # which no bank's id can be
    if bank_id := request.path_params.get("bank"):
        visit.found_bank = await helpers.run(0, Services.get_bank, bank_id)
    if request.method != "POST":
        return await _call(visit, handler)
    cookie = posts.session_of(request) if scopes else request.cookies.get(posts.SIGN_IN_COOKIE, "")
    limit = visit.services.settings.max_upload_bytes if kind == "file" else posts.FIELDS_BYTES
    async with posts.read(request, cookie, limit) as visit.posted:
        return await _call(visit, handler)


async def _call(visit: Visit, handler: Handler) -> Response:
    """Call a page's handler. A plain function runs in its bank's turn, as the API's do."""
    if iscoroutinefunction(handler):
        reply = await handler(visit)
    else:
        reply = await visit.services.helpers.in_thread(partial(handler, visit))
    assert isinstance(reply, Response)
    if visit.found_bank:
        _name_after(visit.bank.id, reply)
    return reply


def _name_after(bank_id: str, reply: Response) -> None:
    """Begin a download's name with its bank's id. A page percent-encodes any user's text in it."""
    if saved := _ATTACHMENT.fullmatch(reply.headers.get("Content-Disposition", "")):
        name = f"{quote(bank_id, safe='')}-{saved[1]}"
        reply.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{name}"
