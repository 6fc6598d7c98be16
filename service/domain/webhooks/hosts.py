"""Where a bank's webhook may point. Its owner could otherwise reach the operator's network."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

import httpx

_USUAL_PORTS = {"http": 80, "https": 443}


def is_allowed(address: str, allowed: Iterable[str]) -> bool:
    """Tell whether an address's host, with or without its port, matches an allowed pattern.

    It is parsed by the library that will send to it, so that the two cannot disagree.
    """
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        return False
    host = url.raw_host.decode()
    names = host, f"{host}:{url.port or _USUAL_PORTS[url.scheme]}"
    return any(fnmatchcase(name, pattern.lower()) for name in names for pattern in allowed)
