"""Queries are strict: with unknown names ignored, a misplaced ?dry_run=true would act for real."""

from collections.abc import Collection
from typing import TypeVar, get_origin

from fastapi import Request
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, ValidationError
from starlette.datastructures import QueryParams

from ogive.service.kit.errors import Faults, invalid_json

Options = TypeVar("Options", bound=BaseModel)

_names_by_route: dict[int, list[str]] = {}  # routes cannot be hashed, and last as long as the app


def refuse_unknown_names(request: Request) -> None:
    """Refuse a query parameter that the OpenAPI document does not give this route."""
    route = request.scope["route"]
    if id(route) not in _names_by_route:
        (operations,) = get_openapi(title="-", version="-", routes=[route])["paths"].values()
        _names_by_route[id(route)] = [
            parameter["name"]
            for operation in operations.values()
            for parameter in operation.get("parameters", ())
            if parameter["in"] == "query"
        ]
    _refuse_others(request.query_params, _names_by_route[id(route)])


def parse_query(shape: type[Options], query: QueryParams) -> Options:
    """Validate the query of a direct route, which FastAPI does not parse."""
    _refuse_others(query, shape.model_fields)
    lists = {
        name for name, field in shape.model_fields.items() if get_origin(field.annotation) is list
    }
    try:
        return shape.model_validate(
            {name: query.getlist(name) if name in lists else query[name] for name in query}
        )
    except ValidationError as error:
        raise invalid_json(error, "query") from None


def _refuse_others(query: QueryParams, known: Collection[str]) -> None:
    faults = Faults()
    for name in query:
        if name not in known:
            message = f"Unknown parameter. This route's query takes {', '.join(known) or 'none'}."
            faults.add("extra_forbidden", message, {"path": f"query.{name[:200]}"})
    faults.raise_any()
