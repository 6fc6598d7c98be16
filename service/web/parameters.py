"""Path, query and header parameters that several routes share."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request, params
from fastapi.dependencies.utils import get_dependant, get_flat_params

from ogive.service.database import Paging
from ogive.service.errors import Faults
from ogive.service.schema import Id, Label, VersionNumber


def refuse_unknown_parameters(request: Request) -> None:
    """FastAPI would ignore them, so ?dry_run=true on a route that has none would act for real."""
    route, faults = request.scope["route"], Faults()
    known = _query_names(route.path_format, route.endpoint)
    for name in request.query_params:
        if name not in known:
            message = f"Unknown parameter. This route's query takes {', '.join(known) or 'none'}."
            faults.add("extra_forbidden", message, {"path": f"query.{name[:200]}"})
    faults.raise_any()


@cache
def _query_names(path: str, endpoint: Callable[..., Any]) -> list[str]:
    dependant = get_dependant(path=path, call=endpoint)
    elsewhere = params.Path, params.Header
    fields = get_flat_params(dependant)
    return [field.alias for field in fields if not isinstance(field.field_info, elsewhere)]


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = Paging.limit,
    after: Annotated[Label | None, Query(description="The `next` of the page before.")] = None,
) -> Paging:
    return Paging(limit, after)


Paged = Annotated[Paging, Depends(_paging)]
BankId = Annotated[str, Path(alias="bank", examples=["it-cert"])]
RecordId = Annotated[Id, Path(alias="id", examples=["r-1001"])]
JobId = Annotated[str, Path(alias="id")]
VersionInPath = Annotated[VersionNumber, Path(alias="version", examples=[1])]
IdempotencyKey = Annotated[
    Label | None,
    Header(alias="Idempotency-Key", description="A replay returns the first reply."),
]
