"""The OpenAPI document, completed with what our own dependencies know."""

import re
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts
from pydantic_core import to_json

from ogive.service.api import problems
from ogive.service.api.bodies import Body, JsonOrFile
from ogive.service.api.dependencies import Entrance
from ogive.service.api.events import EVENTS
from ogive.service.kit.errors import ProblemDetails
from ogive.service.kit.schema import adapter

_REFERENCE = "#/components/schemas/{model}"
_BYTES = {"type": "string", "format": "binary"}
_FILES = {
    "application/octet-stream": {"schema": _BYTES},
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _BYTES}, "required": ["file"]}
    },
}
_ERRORS = {
    "401": "The key is missing, unknown or revoked.",
    "403": "The key lacks the scope, or is limited to other banks.",
    "404": "Something that the request names does not exist.",
    "408": "The body stopped arriving.",
    "409": "The request does not fit the state of the bank.",
    "413": "The request is past a stated limit of size.",
    "422": "The request is invalid. `errors` names each place, and nothing was stored.",
    "429": "Too many requests or waiting jobs. See Retry-After.",
    "503": "The database is unavailable, or the bank is busy. See Retry-After.",
}


_SIGNED = {
    "webhook-id": "The same on every attempt, so drop repeats by it.",
    "webhook-timestamp": "Of this attempt, in seconds since 1970.",
    "webhook-signature": "As Standard Webhooks says; two during a rotation.",
}


def describe(app: FastAPI) -> dict[str, Any]:
    """Build the OpenAPI document, adding scopes, errors, request bodies and webhooks."""
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)

    def refer(shape: Any) -> dict[str, str]:
        schema = adapter(shape).json_schema(ref_template=_REFERENCE)
        for name, definition in (schema.pop("$defs", {}) | {schema["title"]: schema}).items():
            schemas.setdefault(name, definition)
        return {"$ref": _REFERENCE.format(model=schema["title"])}

    problem = {problems.MEDIA_TYPE: {"schema": refer(ProblemDetails)}}
    for route in iter_route_contexts(app.routes):
        if not getattr(route, "include_in_schema", False):
            continue
        (method,) = route.methods or {""}
        operation = document["paths"][route.path_format][method.lower()]
        for parameter in operation.get("parameters", ()):
            if examples := parameter["schema"].get("examples"):
                parameter["example"] = examples[0]  # the one that /docs fills its field with
        for needed in (dependency.call for dependency in route.dependant.dependencies):
            if isinstance(needed, Entrance):
                scopes = f"Scope: {' or '.join(f'`{scope}`' for scope in needed.scopes)}."
                operation["description"] = f"{operation.get('description', '')}\n\n{scopes}".strip()
                for status, meaning in _ERRORS.items():
                    operation["responses"][status] = {"description": meaning, "content": problem}
            if isinstance(needed, Body):
                body = refer(needed.shape)
                content = {"application/json": {"schema": body}}
                files = _FILES if isinstance(needed, JsonOrFile) else {}
                operation["requestBody"] = {"required": True, "content": content | files}
                _describe_defaults(schemas, body["$ref"].rpartition("/")[2])
    document["webhooks"] = {
        event: {"post": _webhook(event, shape.__doc__, refer(shape))}
        for event, shape in EVENTS.items()
    }
    _add_notes(document)
    return document


def _add_notes(document: dict[str, Any]) -> None:
    """Add each page of `reference/` to the operation or the schema that it is named after."""
    operations = (each for path in document["paths"].values() for each in path.values())
    named = {each["operationId"]: each for each in operations} | document["components"]["schemas"]
    for page in (files(__package__) / "reference").iterdir():
        own = named[page.name.removesuffix(".md")]
        own["description"] = f"{own.get('description', '')}\n\n{page.read_text('utf-8')}".strip()


def _describe_defaults(schemas: dict[str, Any], name: str) -> None:
    """Move the defaults of a schema, and of those inside it, into the fields' descriptions.

    A generated client requires a field that has a `default`, or sends it unasked.
    """
    for field in schemas[name].get("properties", {}).values():
        if (default := field.pop("default", None)) is not None:
            said = f"{field.get('description', '')} By default `{to_json(default).decode()}`."
            field["description"] = said.strip()
    pattern = _REFERENCE.format(model=r'([^"]+)')
    for inner in set(re.findall(pattern, to_json(schemas[name]).decode())) - {name}:
        _describe_defaults(schemas, inner)


def _webhook(event: str, summary: str | None, body: dict[str, str]) -> dict[str, Any]:
    header = {"in": "header", "required": True, "schema": {"type": "string"}}
    return {
        "operationId": f"on_{event.replace('.', '_')}",
        "summary": summary,
        "tags": ["webhooks"],
        "parameters": [
            header | {"name": name, "description": why} for name, why in _SIGNED.items()
        ],
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": {
            "2XX": {"description": "The event is delivered."},
            "410": {"description": "Nothing more is sent until a replay."},
            "default": {"description": "It is sent again, no sooner than any Retry-After."},
        },
    }
