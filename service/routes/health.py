from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from ogive.service.banks.tables import banks
from ogive.service.web import metrics
from ogive.service.web.context import Service
from ogive.service.web.permissions import Reader

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz", responses={503: {"description": "The database is unavailable."}})
def check_ready(service: Service) -> Health:
    """The database answers."""
    with service.database.read() as connection:
        connection.execute(banks.select().limit(1))
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(caller: Reader, service: Service) -> PlainTextResponse:
    """In Prometheus's text format."""
    caller.require_all_banks()
    return PlainTextResponse(metrics.exposition(service.database), media_type=CONTENT_TYPE_LATEST)
