"""One request for a page: who asks, what they sent, and the ways to answer."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from ogive.service.console import posts, words
from ogive.service.console.posts import Posted
from ogive.service.console.rendering import page_reply, render
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.services import Services
from ogive.service.kit.errors import NotFound
from ogive.service.kit.paging import Paging
from ogive.service.kit.schema import VersionNumber, composed, fits
from ogive.service.web.addresses import path_to

NOBODY = Caller("", frozenset(), frozenset())


@dataclass
class Visit:
    request: Request
    services: Services
    caller: Caller = NOBODY
    found_bank: Bank | None = None
    posted: Posted | None = None
    sign_in_secret: str = field(default="", repr=False)

    @property
    def bank(self) -> Bank:
        """The bank that the path names. Only a page within a bank may ask for it."""
        assert self.found_bank
        return self.found_bank

    @property
    def asking(self) -> tuple[Services, Caller, str]:
        """The first arguments of an action on the bank."""
        return self.services, self.caller, self.bank.id

    @cached_property
    def token(self) -> str:
        """The value for the hidden field of each form that changes something."""
        return posts.token_for(self.sign_in_secret or posts.session_of(self.request))

    def step(self, name: str) -> str:
        """Read a named part of the path."""
        return str(self.request.path_params[name])

    def asked(self, name: str) -> str:
        """Read a value from the query, trimmed to 200 characters. It is empty if absent."""
        return composed(self.request.query_params.get(name, "").strip()[:200])

    def whole_number(self, name: str) -> int:
        """Read a whole number from the path or the query, or 0 if there is none."""
        text = self.request.path_params.get(name) or self.asked(name)
        return int(text) if text.isascii() and text.isdecimal() and len(text) < 10 else 0

    def version_number(self) -> int:
        """Read the version's number from the path or the query, and refuse an impossible one."""
        if not fits(VersionNumber, number := self.whole_number("version")):
            raise NotFound("The bank has no such version.")
        return number

    def paging(self, limit: int = 50) -> Paging:
        """Read the page's number, the search and the sort from the query."""
        number = max(self.whole_number("page"), 1)
        return Paging(limit, number=number, search=self.asked("q"), sort=self.asked("sort"))

    @property
    def notice(self) -> str | None:
        """The sentence that confirms a change.

        The address only picks one of ours, so a link cannot put words on a page.
        """
        text = words.DONE.get(self.asked("done"))
        return text and text.format(n=f"{self.whole_number('n'):,}")

    @property
    def steps(self) -> list[str]:
        """The segments of this page's path, without a proxy's prefix."""
        scope = self.request.scope
        path: str = scope["path"].removeprefix(scope.get("root_path", "") + "/")
        return path.removeprefix("/").split("/")

    def url(self, *steps: object, **query: object) -> str:
        """Build an address from the console's root."""
        return path_to(self.request, *steps, **query)

    def at(self, *steps: object, **query: object) -> str:
        """Build an address within the bank."""
        return self.url("banks", self.bank.id, *steps, **query)

    def again(self, **changes: object) -> str:
        """Build this page's address with changes to its query, and without its notice."""
        kept = {**self.request.query_params, "done": None, "n": None}
        return path_to(self.request, *self.steps, **kept | changes)

    @property
    def sign_in_address(self) -> str:
        """The address of the sign-in page, which leads back here after a GET."""
        back = self.again().removeprefix(self.url()) if self.request.method == "GET" else None
        return self.url("sign-in", next=back)

    def page(self, template: str, /, status: int = 200, **values: Any) -> Response:
        """Render a template as the reply, with the values that every page has."""
        shared = {"visit": self, "caller": self.caller, "bank": self.found_bank, "at": self.at}
        return page_reply(render(template, **shared, **values), status)

    def redirect(self, address: str) -> Response:
        """Send the browser on to an address, which it will GET."""
        return RedirectResponse(address, 303, {"Cache-Control": "no-store"})
