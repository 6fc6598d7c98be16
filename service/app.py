"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from ogive.service import routes
from ogive.service.settings import Settings
from ogive.service.web import openapi, problems
from ogive.service.web.context import Context
from ogive.service.web.observer import Observer

DESCRIPTION = """
Calibrates item response models and scores examinees. Make a bank, upload records, calibrate,
publish the calibration as a version, and score. Nobody's score changes unless someone asks.
"""


def create_app(settings: Settings | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.context = context = Context(settings or Settings())
        yield
        context.close()

    app = FastAPIOffline(
        title="ogive",
        version=version("ogive"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for module in iter_modules(routes.__path__):
        if router := getattr(import_module(f"{routes.__name__}.{module.name}"), "router", None):
            app.include_router(router)
    problems.install(app)
    app.add_middleware(Observer)
    app.openapi = cache(partial(openapi.describe, app))  # type: ignore[method-assign]
    return app
