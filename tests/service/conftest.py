"""Fixtures for the service. A test that takes a database runs on both, unless it is marked."""

import pytest
from fastapi.testclient import TestClient

from ogive.service.app import create_app
from ogive.service.kit import leases
from ogive.service.settings import Settings
from tests.support import databases
from tests.support.api import ADMIN_KEY, Api
from tests.support.live import Deployment


@pytest.fixture(scope="session")
def postgres():
    if (programs := databases.postgres_programs()) is None:
        pytest.skip("PostgreSQL is not installed")
    with databases.Postgres(programs) as server:
        yield server


@pytest.fixture(scope="session")
def sqlite(tmp_path_factory):
    return databases.Sqlite(tmp_path_factory.mktemp("sqlite"))


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """An empty, migrated database."""
    with request.getfixturevalue(request.param).fresh() as url:
        yield url


@pytest.fixture
def settings():
    """Override or parametrize this with the settings that a test needs."""
    return {"webhook_hosts": "hooks.example.com"}  # as in the examples; `api` sends nothing


@pytest.fixture(scope="session")
def app():
    """Made once, since FastAPI takes longer to set its routes up than most tests take."""
    return create_app(Settings())


@pytest.fixture
def api(app, database_url, settings, tmp_path, monkeypatch):
    """The application in this process. Its jobs run when the test calls `api.run_jobs()`."""
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
    given = Settings(database_url=database_url, admin_key=ADMIN_KEY, data_dir=tmp_path, **settings)
    app.state.settings = given
    with TestClient(app, headers={"Authorization": f"Bearer {ADMIN_KEY}"}) as client:
        yield Api(client, client.app_state["services"])


@pytest.fixture
def deployment(database_url, tmp_path):
    """Starts real `ogive` processes on loopback, and ends them."""
    with Deployment(database_url, tmp_path) as processes:
        yield processes


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Where a test runs on both databases, PostgreSQL's turn is `slow`."""

    def turn(item):
        return getattr(item, "callspec", None) and item.callspec.params.get("database_url")

    on_sqlite = {item.function for item in items if turn(item) == "sqlite"}
    for item in items:
        if turn(item) == "postgres" and item.function in on_sqlite:
            item.add_marker(pytest.mark.slow)
