from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from ogive.service.api import metrics
from ogive.service.api.dependencies import AllBanksReader, Injected, Router

router = Router(tags=["health"])


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """Check that the process is up."""
    return Health()


@router.get("/readyz", responses={503: {"description": "The database is away, read-only or full."}})
async def check_ready(services: Injected) -> Health:
    """Check that the database answers, and takes writes."""
    await services.readiness.get(None)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(_: AllBanksReader, services: Injected) -> PlainTextResponse:
    """Read the metrics, in Prometheus's text format."""
    return PlainTextResponse(metrics.exposition(services), media_type=CONTENT_TYPE_LATEST)
