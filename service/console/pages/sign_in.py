"""The pages that need no key, and signing out."""

import re
import secrets
from typing import Any

from fastapi import Response

from ogive.service.console import forms, posts, score_report
from ogive.service.console.fields import Field
from ogive.service.console.rendering import page_reply
from ogive.service.console.routing import ANYONE, REPORTER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.access import actions
from ogive.service.domain.reports.actions import open_report_link
from ogive.service.kit.errors import Forbidden, Invalid, Unauthenticated
from ogive.service.web import addresses
from ogive.service.web.admission import SESSION_COOKIE

pages = Pages()

KEY = Field("key", "Key", "password", required=True)
# What follows the console's root. With no slash or backslash first, it cannot name another host.
_WITHIN = re.compile(r"[a-z][\w.~%/?&=+-]*", re.ASCII)


@pages("form", "/sign-in", ANYONE)
async def sign_in(visit: Visit) -> Response:
    """Exchange a key for a session cookie, and go on to the page that was asked for."""
    form, cookies = forms.simple_form(visit, KEY), visit.request.cookies
    if form.is_sent:
        with form.checking():
            token = await _start_session(visit, form.data()["key"])
            wanted = visit.request.query_params.get("next", "")
            reply = visit.redirect(visit.url() + (wanted if _WITHIN.fullmatch(wanted) else ""))
            reply.set_cookie(SESSION_COOKIE, token, **_cookie(visit))
            return reply
    visit.sign_in_secret = cookies.get(posts.SIGN_IN_COOKIE) or secrets.token_urlsafe(32)
    reply = form.page("sign_in.html")
    reply.set_cookie(posts.SIGN_IN_COOKIE, visit.sign_in_secret, **_cookie(visit))
    return reply


async def _start_session(visit: Visit, key: str) -> str:
    try:
        token = await actions.sign_in(visit.services, key)
    except Unauthenticated as problem:
        raise Invalid.at("key", "unknown_key", problem.detail) from None
    except Forbidden:
        message = "This key can only send sittings. Use one with the scope report, read or admin."
        raise Invalid.at("key", "no_pages", message) from None
    if earlier := posts.session_of(visit.request):
        await visit.services.helpers.run(0, actions.sign_out, earlier)
    return token


@pages("button", "/sign-out", REPORTER)
def sign_out(visit: Visit) -> Response:
    """End the session, and clear its cookie."""
    actions.sign_out(visit.services, posts.session_of(visit.request))
    reply = visit.redirect(visit.url("sign-in"))
    reply.delete_cookie(SESSION_COOKIE, **_cookie(visit))
    return reply


def _cookie(visit: Visit) -> dict[str, Any]:
    """Give the cookies' settings. They are lax, so that a link in an email opens signed in."""
    is_secure = addresses.origin(visit.request).startswith("https:")
    return {"path": visit.url(), "httponly": True, "samesite": "lax", "secure": is_secure}


@pages("page", "/score-reports/{token}", ANYONE)
def linked_report(visit: Visit) -> Response:
    """Show the score report that a signed link opens, with no key."""
    return page_reply(score_report.page(open_report_link(visit.services, visit.step("token"))))
