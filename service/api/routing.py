"""The class of every route."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import iscoroutinefunction
from typing import Any

from fastapi.routing import APIRoute


class Route(APIRoute):
    """A plain function runs in its bank's turn, and not in threads that all banks share."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @wraps(endpoint)
        async def in_turn(**arguments: Any) -> Any:
            return await arguments["services"].helpers.in_thread(partial(endpoint, **arguments))

        super().__init__(path, endpoint if iscoroutinefunction(endpoint) else in_turn, **options)
