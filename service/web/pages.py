"""HTML replies."""

from fastapi.responses import HTMLResponse


class Page(HTMLResponse):
    """Should escaping ever fail, the browser still runs no script and fetches nothing."""

    def __init__(self, html: str) -> None:
        policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
        super().__init__(
            html, headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"}
        )
