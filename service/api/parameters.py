"""Path, query and header parameters that several routes share."""

from typing import Annotated

from fastapi import Depends, Header, Path, Query

from ogive.service.kit.database import Paging
from ogive.service.kit.schema import Id, Label, VersionNumber


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = Paging.limit,
    after: Annotated[Label | None, Query(description="The `next` of the page before.")] = None,
) -> Paging:
    return Paging(limit, after)


Paged = Annotated[Paging, Depends(_paging)]
BankId = Annotated[str, Path(alias="bank", examples=["demo"])]
RecordId = Annotated[Id, Path(alias="id", examples=["sim-001"])]
NewRecordId = Annotated[Id, Path(alias="id", examples=["r-1001"])]
ItemId = Annotated[Id, Path(alias="id", examples=["q84"])]
FormId = Annotated[Id, Path(alias="form", examples=["A"])]
AdaptiveFormId = Annotated[Id, Path(alias="form", examples=["adaptive"])]
JobId = Annotated[str, Path(alias="id")]
VersionInPath = Annotated[VersionNumber, Path(alias="version", examples=[1])]
IdempotencyKey = Annotated[
    Label | None,
    Header(alias="Idempotency-Key", description="A replay returns the first reply."),
]
