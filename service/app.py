"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from ogive.service.routes import (
    audit,
    banks,
    batches,
    health,
    items,
    jobs,
    keys,
    pages,
    parameter_files,
    records,
    schedules,
    scores,
    scoring,
    sittings,
    statistics,
    versions,
)
from ogive.service.settings import Settings
from ogive.service.web import openapi, problems
from ogive.service.web.context import Context
from ogive.service.web.observer import Observer

DESCRIPTION = """
Calibrates item response models and scores examinees. Make a bank, upload records, calibrate,
publish the calibration as a version, and score. Nobody's score changes unless someone asks.
"""

# In the order in which /docs shows them.
ROUTES = (
    *(scoring, batches, schedules, sittings, records, scores, banks, items),
    *(versions, parameter_files, jobs, statistics, pages, keys, audit, health),
)


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Context]]:
        context = Context(app.state.settings)
        yield {"context": context}
        context.close()

    app = FastAPIOffline(
        title="ogive",
        version=version("ogive"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # Its traces would carry paths and queries, which hold examinees' ids.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings
    for module in ROUTES:
        app.include_router(module.router)
    problems.install(app)
    app.add_middleware(scoring.Shortcut)
    app.add_middleware(Observer)
    app.openapi = cache(partial(openapi.describe, app))  # type: ignore[method-assign]
    return app
