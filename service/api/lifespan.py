"""What an API process does as it starts, and as it stops."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI

from ogive.service.domain.services import Services
from ogive.service.domain.webhooks.actions import adopt_settings


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Services]]:
    with closing(Services(app.state.settings)) as services:
        _ = services.gate  # which makes the operator's key at the first start
        adopt_settings(services)
        yield {"services": services}
