"""Templates, with every value escaped."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def _number(value: float | None, decimals: int = 2) -> str:
    return "–" if value is None else f"{value:z,.{decimals}f}".replace("-", "−")


def _percent(share: float | None, decimals: int = 1) -> str:
    return "–" if share is None else f"{share:.{decimals}%}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = _number
    environment.filters["percent"] = _percent
    environment.filters["moment"] = lambda moment: f"{moment:%Y-%m-%d %H:%M %Z}"
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def security_policy() -> str:
    """Should escaping ever fail, the browser still runs only our script, and fetches nothing."""
    script = b64encode(sha256(render("sort.js").encode()).digest()).decode()
    return f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script}'"
