"""The OpenAPI document, completed with what our own dependencies know."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import WithDefaultSchema

from ogive.service.api import problems
from ogive.service.api.bodies import Body, JsonOrFile
from ogive.service.api.permissions import Permit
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
    "409": "The request does not fit the state of the bank.",
    "413": "The request is past a stated limit of size.",
    "422": "The request is invalid. `errors` names each place, and nothing was stored.",
    "429": "Too many requests or waiting jobs. See Retry-After.",
    "503": "The database is unavailable. See Retry-After.",
}


class _NoNullDefaults(GenerateJsonSchema):
    """A generated client would send the null, which in a partial update clears the field."""

    def default_schema(self, schema: WithDefaultSchema) -> dict[str, Any]:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if (key, value) != ("default", None)}


def describe(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)

    def refer(shape: Any) -> dict[str, str]:
        schema = adapter(shape).json_schema(
            ref_template=_REFERENCE, schema_generator=_NoNullDefaults
        )
        for name, definition in (schema.pop("$defs", {}) | {schema["title"]: schema}).items():
            schemas.setdefault(name, definition)
        return {"$ref": _REFERENCE.format(model=schema["title"])}

    problem = {problems.MEDIA_TYPE: {"schema": refer(ProblemDetails)}}
    for route in iter_route_contexts(app.routes):
        if not getattr(route, "include_in_schema", False):
            continue
        (method,) = route.methods or {""}
        operation = document["paths"][route.path_format][method.lower()]
        for needed in (dependency.call for dependency in route.dependant.dependencies):
            if isinstance(needed, Permit):
                scopes = f"Scope: {' or '.join(f'`{scope}`' for scope in needed.scopes)}."
                operation["description"] = f"{operation.get('description', '')}\n\n{scopes}".strip()
                for status, meaning in _ERRORS.items():
                    operation["responses"][status] = {"description": meaning, "content": problem}
            if isinstance(needed, Body):
                content = {"application/json": {"schema": refer(needed.shape)}}
                files = _FILES if isinstance(needed, JsonOrFile) else {}
                operation["requestBody"] = {"required": True, "content": content | files}
    return document
