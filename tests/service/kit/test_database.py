"""Databases that are locked, frozen, full, read-only, silent, pooled or oddly set up."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs import running
from ogive.service.kit import backends, helpers, leases, migrate
from ogive.service.kit.database_errors import Outage, Refusal
from tests.support import databases
from tests.support.api import BANK, answered
from tests.support.databases import on_postgres
from tests.support.live import Deployment, eventually
from tests.support.records import DIFFICULTIES, simulated

SENT = {"responses": answered(a=1), "taken_at": "2027-02-01T09:00:00Z"}
OTHER = "/v1/banks/other"


@pytest.fixture
def _banks(api):
    for bank_id in ("exam", "other"):
        api.create_bank(["a"], bank_id)
        api.import_version({"a": 0}, bank=f"/v1/banks/{bank_id}")


@contextmanager
def on_each_connection(api, statement):
    def run(driver, _):
        driver.execute(statement)
        driver.commit()

    engine = api.services.database.engine
    engine.dispose()
    sa.event.listen(engine, "connect", run)
    yield
    sa.event.remove(engine, "connect", run)
    engine.dispose()


@pytest.mark.usefixtures("_banks")
def test_requests_that_wait_for_one_bank_leave_threads_and_connections_for_the_rest(api):
    arrived, gate = threading.Semaphore(0), api.services.gate
    admit = gate.admit
    gate.admit = lambda secret: arrived.release() or admit(secret)
    with ThreadPoolExecutor(45) as pool:
        with api.services.changing("exam"):
            puts = [pool.submit(api.put, f"{BANK}/records/r{n}", SENT) for n in range(45)]
            assert all(arrived.acquire(timeout=30) for _ in puts)
            api.get("/readyz")
            api.get(f"{BANK}/records")
            api.post(f"{OTHER}/score", {"responses": answered(a=1)})
            if not api.services.database.is_sqlite:  # which has one lock for all
                api.put(f"{OTHER}/records/r", SENT)
            assert api.services.database.engine.pool.checkedout() <= 1 + helpers.THREADS_PER_LINE
        assert all(put.result()["score"] for put in puts)


@on_postgres
@pytest.mark.usefixtures("_banks")
@pytest.mark.parametrize("in_a_batch", [False, True])
def test_a_frozen_writer_loses_its_lock(api, monkeypatch, in_a_batch):
    monkeypatch.setattr(backends, "LOCK_SECONDS", 0.1)
    monkeypatch.setattr(backends, "SILENT_SECONDS", 0.5 + 30 * in_a_batch)
    with pytest.raises(Outage), api.services.changing("exam") as (connection, _):  # noqa: PT012
        if in_a_batch:  # a statement with no Sync after it, which stops the server's own clock
            wire = connection.connection.driver_connection.pgconn
            wire.enter_pipeline_mode()
            wire.send_query_params(b"SELECT 1", None)
            wire.send_flush_request()
            wire.flush()
            api.put(f"{BANK}/records/r", SENT, status=503)
            monkeypatch.setattr(backends, "SILENT_SECONDS", 0.5)
        eventually(lambda: api.client.put(f"{BANK}/records/r", json=SENT).is_success, 10)
        connection.exec_driver_sql("SELECT 1")
    api.get(f"{BANK}/records/r")  # out here, since leaving a broken connection hides any failure


@pytest.mark.usefixtures("_banks")
def test_a_read_only_database_is_not_ready_and_still_reads(api):
    is_sqlite = api.services.database.is_sqlite
    setting = "PRAGMA query_only=ON" if is_sqlite else "SET default_transaction_read_only=on"
    with on_each_connection(api, setting):
        assert "read-only" in api.put(f"{BANK}/records/r", SENT, status=503)["detail"]
        api.get("/readyz", status=503)
        api.post(f"{BANK}/score", {"responses": answered(a=1)})
    api.get("/readyz")


@pytest.mark.usefixtures("_banks")
def test_a_full_disk_fails_the_job_and_the_replica_is_not_ready(api, monkeypatch):
    api.post(f"{BANK}/records", {"records": simulated(100, items=["a"])})
    job = api.post(f"{BANK}/scoring-runs")
    if api.services.database.is_sqlite:
        with on_each_connection(api, "PRAGMA max_page_count=1"):  # no more than it has now
            api.run_jobs()
    else:
        with api.services.database.write() as connection:
            connection.exec_driver_sql(
                "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS "
                "'BEGIN RAISE disk_full; END';"
                "CREATE TRIGGER refuse BEFORE INSERT ON scores EXECUTE FUNCTION refuse()"
            )
        api.run_jobs()
    error = api.get(f"/v1/scoring-runs/{job['id']}")["error"]
    assert (error["code"], "disk is full" in error["message"]) == ("database_error", True)
    api.get("/readyz", status=503)


@on_postgres
@pytest.mark.usefixtures("_banks")
@pytest.mark.parametrize(
    ("statement", "starts"),
    [
        ("SET LOCAL statement_timeout = 1; SELECT pg_sleep(5)", 1),
        ("SELECT pg_terminate_backend(pg_backend_pid())", running.MOST_OUTAGES),
    ],
)
def test_a_job_that_the_database_cannot_do_ends(api, monkeypatch, statement, starts):
    def task(work, _):
        attempts.append(work)
        assert len(attempts) <= starts
        with work.database.read() as connection:
            connection.exec_driver_sql(statement)

    attempts = []
    monkeypatch.setattr(running, "RETRY_SECONDS", 0)
    monkeypatch.setitem(KINDS, "calibration", KINDS["calibration"]._replace(run=task))
    error = api.calibrate("rasch", ending="failed")["error"]
    assert (error["code"], len(attempts)) == ("database_error", starts)


@on_postgres
def test_a_statement_that_timed_out_is_explained_in_full(api):
    slow = "SET LOCAL statement_timeout = 1; SELECT pg_sleep(5)"
    with (
        pytest.raises(Refusal, match=r"Ask the operator to raise that limit\.$"),
        api.services.database.read() as connection,
    ):
        connection.exec_driver_sql(slow)


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_cannot_hold_every_name_is_refused(postgres, encoding):
    with (
        postgres.fresh(f"template0 ENCODING {encoding} LOCALE 'C'") as url,
        databases.opened(url) as database,
    ):
        for start in (migrate.migrate, migrate.prepare):
            with pytest.raises(migrate.WrongFormat, match=f"is {encoding}, and ogive needs UTF8"):
                start(database)


@on_postgres
def test_a_clients_own_encoding_loses_no_name(api, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    api.services.database.engine.dispose()
    api.create_bank(["a"])
    api.put(f"{BANK}/records/r", SENT | {"examinee_id": "Łukasz"})
    assert api.get(f"{BANK}/records/r")["examinee_id"] == "Łukasz"


@on_postgres
def test_a_silent_database_is_not_ready(api, monkeypatch):
    monkeypatch.setattr(leases, "PATIENCE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgres://ogive@127.0.0.1:{silent.getsockname()[1]}/none?connect_timeout=20"
        with databases.opened(url) as database:
            assert "connect_timeout" not in database.backend.connect_args
            monkeypatch.setattr(api.services, "database", database)
            assert "does not answer" in api.get("/readyz", status=503)["detail"]


def test_old_tables_of_the_job_queue_are_found_out_at_start_up(database_url, monkeypatch):
    monkeypatch.setattr(migrate, "migrate", lambda _: None)  # or SQLite would mend itself
    with databases.opened(database_url) as database:
        migrate.prepare(database)
        with database.write() as connection:
            table = "dbos_migrations" if database.is_sqlite else "dbos.dbos_migrations"
            connection.exec_driver_sql(f"UPDATE {table} SET version = version - 1")
        with pytest.raises(migrate.WrongFormat, match="ogive migrate"):
            migrate.prepare(database)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_log_that_a_reader_kept_full_is_emptied_later(api, database_url):
    file = database_url.removeprefix("sqlite:///")
    api.create_bank(["a"])
    api.put(f"{BANK}/records/r", SENT | {"examinee_id": "erase-me"})
    with api.services.reading("exam"):
        api.delete("/v1/examinees/erase-me")
    assert b"erase-me" in Path(f"{file}-wal").read_bytes()
    api.services.database.empty_log()
    assert b"erase-me" not in Path(f"{file}-wal").read_bytes() + Path(file).read_bytes()


@pytest.mark.slow
def test_all_works_through_pgbouncer_under_any_date_style(postgres, tmp_path):
    if not databases.PGBOUNCER:
        pytest.skip("PgBouncer is not installed")
    with postgres.fresh() as direct:
        name = direct.rpartition("/")[2]
        postgres.execute(f"ALTER DATABASE {name} SET DateStyle = 'German, DMY'")
        with postgres.pooled(name) as url, Deployment(url, tmp_path) as deployment:
            server = deployment.serve()
            server.create_bank(DIFFICULTIES)
            server.import_version(DIFFICULTIES)
            with ThreadPoolExecutor(6) as pool:
                list(pool.map(lambda n: server.put(f"{BANK}/records/p{n}", SENT), range(60)))
            server.post(f"{BANK}/records", {"records": simulated(30)})
            assert server.run_job("scoring-runs", {})["result"]["issued"] == 30
            assert server.get(f"{BANK}/records/p0")["taken_at"] == SENT["taken_at"]
            assert server.get(f"{BANK}/scores", headers={"Accept": "text/csv"}).count("\n") == 91
            assert '"level":"warning"' not in deployment.log.read_text()
