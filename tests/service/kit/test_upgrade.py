"""What release 0.1.0 left waiting goes on after the upgrade."""

import json
from contextlib import nullcontext
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic import command
from dbos import DBOS

from ogive.service.domain.access.keys import digest
from ogive.service.domain.jobs import queue
from ogive.service.kit import migrate
from ogive.service.kit.database import now
from tests.support.databases import opened
from tests.support.live import Deployment, eventually
from tests.support.receiver import SECRET, receiving

EVENT = {"type": "version.activated", "timestamp": "2027-01-01T00:00:00Z", "data": {"version": 1}}


def fill_as_released(database, address):
    """A bank whose id was used before, keys from before and after, two jobs and an event."""
    with database.write() as connection:
        command.upgrade(migrate.alembic_config(connection), "0001")
    DBOS.migrate(database.engine.url.render_as_string(hide_password=False))
    with database.write() as connection:
        old, (before, deleted, since) = (
            sa.MetaData(),
            (now() - timedelta(days) for days in (3, 2, 1)),
        )

        def insert(table, **row):
            connection.execute(sa.Table(table, old, autoload_with=connection).insert(), row)

        counts = {"items_revision": 0, "item_count": 0, "record_count": 0}
        insert("banks", uuid="u", id="exam", created_at=since, **counts)
        insert(
            "audit_log",
            at=deleted,
            key_id="admin",
            action="bank.deleted",
            bank_id="exam",
            details={},
        )
        for key, made in {"outlived": before, "sound": since}.items():
            rights = {"scopes": ["read"], "banks": ["exam"]}
            insert("api_keys", id=key, digest=digest(key), created_at=made, **rights)
        event = {"event_id": "evt_1", "attempts": 3, "due_at": since, "body": json.dumps(EVENT)}
        insert("webhook_deliveries", address=address, bank="u", **event)
        for kind, request in {"calibration": {"model": "rasch"}, "scoring_run": {}}.items():
            waiting = {"status": "queued", "progress": 0, "created_at": since, "request": request}
            insert("jobs", id=kind, bank="u", kind=kind, **waiting)
            names = {"queue_name": "jobs", "workflow_name": "run_job", "app_version": "1"}
            options = names | {"workflow_id": kind}
            queue.client(database).enqueue_in_transaction(connection, options, kind)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.slow
def test_jobs_events_and_keys_carry_over(kind, request, tmp_path):
    empty = (
        request.getfixturevalue(kind).fresh("template0")
        if kind == "postgres"
        else nullcontext(f"sqlite:///{tmp_path}/old.db")
    )
    with empty as url, receiving() as receiver, Deployment(url, tmp_path) as deployment:
        with opened(url) as database:
            fill_as_released(database, f"{receiver.url}/")
            migrate.migrate(database)
        deployment.settings |= {"WEBHOOK_URLS": receiver.url, "WEBHOOK_SECRET": SECRET}
        server = deployment.serve()
        server.get("/v1/banks/exam", key="outlived", status=401)
        for job in ("calibrations/calibration", "scoring-runs/scoring_run"):
            assert server.get(f"/v1/{job}?wait=60", key="sound")["started_at"]
        assert eventually(lambda: receiver.events().get("evt_1")) == EVENT
