from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from ogive.service.api import metrics
from ogive.service.api.dependencies import Injected, Reader
from ogive.service.api.routing import Route
from ogive.service.domain import health

router = APIRouter(tags=["health"], route_class=Route)


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz", responses={503: {"description": "The database is away, read-only or full."}})
async def check_ready(services: Injected) -> Health:
    """The database answers, and takes writes."""
    await health.check_ready(services)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(caller: Reader, services: Injected) -> PlainTextResponse:
    """In Prometheus's text format."""
    caller.require_all_banks()
    return PlainTextResponse(metrics.exposition(services), media_type=CONTENT_TYPE_LATEST)
