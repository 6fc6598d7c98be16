"""Path, query and header parameters that several routes share, and `Accept` for a file."""

from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request
from python_multipart.multipart import parse_options_header

from ogive.service.kit.files.writing import Format
from ogive.service.kit.paging import Paging
from ogive.service.kit.schema import Id, Label, VersionNumber
from ogive.service.web.downloads import MEDIA_TYPES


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


# For a route's `responses`.
OR_FILE: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "If `Accept` names CSV or Parquet, one file that is not cut into pages.",
        "content": {
            "text/csv": {"schema": {"type": "string"}},
            MEDIA_TYPES["parquet"]: {"schema": {"type": "string", "format": "binary"}},
        },
    }
}


async def _file_format(request: Request) -> Format | None:
    accept = request.headers.get("accept", "").lower()
    weights = {
        media_type: float(options.get(b"q", b"1")) if _is_weight(options.get(b"q", b"1")) else 0
        for media_type, options in map(parse_options_header, accept.split(","))
    }
    offered = {None: "application/json"} | MEDIA_TYPES  # the first wins a tie
    return max(offered, key=lambda each: weights.get(offered[each].encode(), 0))


def _is_weight(text: bytes) -> bool:
    return text.replace(b".", b"", 1).isdigit()


AsFile = Annotated[Format | None, Depends(_file_format)]
