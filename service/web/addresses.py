"""Addresses as a browser must be given them, with a proxy's prefix."""

from urllib.parse import quote, urlencode

from fastapi import Request


def path_to(request: Request, /, *steps: object, **query: object) -> str:
    """Build a path from the site's root, with each step quoted as one segment.

    Empty values are left out of the query.
    """
    path = "/".join(quote(str(step), safe="") for step in steps)
    stated = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{request.scope.get('root_path', '')}/{path}" + (f"?{stated}" if stated else "")


def origin(request: Request) -> str:
    """The scheme and the host at which people reach ogive."""
    if stated := request.app.state.settings.public_origin:
        return str(stated)
    is_secure = request.url.scheme == "https" or (
        request.headers.get("x-forwarded-proto", "").startswith("https")
        or request.headers.get("origin", "").startswith("https:")
    )
    return f"{'https' if is_secure else 'http'}://{request.url.netloc}"


def report_link(request: Request, token: str) -> str:
    """Build the full address at which a token opens its score report."""
    return origin(request) + path_to(request, "score-reports", token)
