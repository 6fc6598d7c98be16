"""Whether a caller has asked for CSV, with `Accept: text/csv`."""

from typing import Annotated, Any

from fastapi import Depends, Request
from python_multipart.multipart import parse_options_header

# For a route's `responses`.
OR_CSV: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "With `Accept: text/csv`, one CSV file that is not cut into pages.",
        "content": {"text/csv": {"schema": {"type": "string"}}},
    }
}


async def _wants_csv(request: Request) -> bool:
    accept = request.headers.get("accept", "").lower()
    weights = {
        media_type: float(options.get(b"q", b"1")) if _is_weight(options.get(b"q", b"1")) else 0
        for media_type, options in map(parse_options_header, accept.split(","))
    }
    return weights.get(b"text/csv", 0) > weights.get(b"application/json", 0)


def _is_weight(text: bytes) -> bool:
    return text.replace(b".", b"", 1).isdigit()


WantsCsv = Annotated[bool, Depends(_wants_csv)]
