"""The FastAPI application."""

from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline

from ogive.service.api import openapi, problems
from ogive.service.api.dependencies import PageEntrance, lifespan
from ogive.service.api.direct import DirectRoutes
from ogive.service.api.observer import Observer
from ogive.service.api.routes import (
    access,
    archives,
    banks,
    draws,
    examinees,
    forms,
    health,
    items,
    jobs,
    parameter_files,
    records,
    reports,
    schedules,
    scores,
    scoring,
    sittings,
    statistics,
    versions,
    webhooks,
)
from ogive.service.console import documents, errors, pages
from ogive.service.settings import Settings
from ogive.service.web.refusals import EXPECTED

DESCRIPTION = """
Calibrates item response models and scores examinees. Make a bank, upload records, calibrate,
publish the calibration as a version, and score. Nobody's score changes unless someone asks.
"""

# In the order in which /docs shows them.
ROUTES = (
    *(scoring, schedules, sittings, records, scores, reports, examinees, banks, archives),
    *(items, forms, draws, versions, parameter_files, jobs, statistics, webhooks, access, health),
)


def create_app(settings: Settings) -> FastAPI:
    """Assemble the API, the console and the reports into one application."""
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
    readers = PageEntrance("read"), PageEntrance("report", "read"), PageEntrance("admin")
    app.include_router(documents.routes(*readers))
    app.router.routes.extend(pages.ROUTES)
    for kind in EXPECTED:
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(
        DirectRoutes, routes=[module.direct_route for module in (scoring, sittings, forms, draws)]
    )
    app.add_middleware(Observer)
    app.openapi = cache(partial(openapi.describe, app))  # type: ignore[method-assign]
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return await errors.for_a_browser(request, error) or await problems.handle(request, error)
