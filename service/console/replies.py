"""HTML replies."""

from fastapi.responses import HTMLResponse

from ogive.service.console.rendering import security_policy


def page_reply(html: str) -> HTMLResponse:
    headers = {"Content-Security-Policy": security_policy(), "Cache-Control": "no-store"}
    return HTMLResponse(html, headers=headers)
