"""Templates, with every value escaped, and the headers that go with a page."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from ogive.service.console import messages, words
from ogive.service.kit.paging import Page


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= words.FILTERS | {"for_people": messages.plain}
    environment.globals |= {"say": words, "Page": Page}
    return environment


def render(template: str, /, **values: Any) -> str:
    """Fill in a template, escaping every value."""
    return _environment().get_template(template).render(values)


@cache
def _headers() -> dict[str, str]:
    """Build every page's security headers.

    Should escaping ever fail, the browser still runs only our script, and asks no other host.
    """
    script = b64encode(sha256(render("console.js").encode()).digest()).decode()
    policy = (
        f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script}'; "
        "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    )
    return {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "X-Frame-Options": "DENY",
        "X-Robots-Tag": "noindex",
    }


def page_reply(
    html: str, status: int = 200, headers: Mapping[str, str] | None = None
) -> HTMLResponse:
    """Reply with a page and its security headers."""
    return HTMLResponse(html, status, {**_headers(), **(headers or {})})
