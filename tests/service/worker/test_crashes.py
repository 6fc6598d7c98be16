"""Processes are killed in the middle of their work, and nothing may be lost."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import psycopg
import pytest

from tests.support import odd_worker
from tests.support.api import BANK, answered
from tests.support.databases import Postgres, on_postgres, on_sqlite
from tests.support.live import Deployment, eventually
from tests.support.odd_worker import start_odd_worker
from tests.support.records import DIFFICULTIES, simulated

pytestmark = pytest.mark.slow


@pytest.fixture
def server(deployment):
    server = deployment.serve("--no-worker")
    server.create_bank(DIFFICULTIES)
    server.post(f"{BANK}/records", {"records": simulated(200)})
    return server


def start_job(server, **options):
    return (
        "/v1/calibrations/" + server.post(f"{BANK}/calibrations", {"model": "cllm"} | options)["id"]
    )


def test_killing_the_api_loses_no_acknowledged_record_and_keeps_no_half(deployment, server):
    server.import_version(DIFFICULTIES)
    upload_size, put, uploaded = 6000, [], []  # an upload of this size takes several statements
    submitters = 8  # whose sittings share commits

    def keep_writing(acknowledged, write, first=0, step=1):
        with pytest.raises(httpx.TransportError):  # noqa: PT012
            for n in count(first, step):
                write(n)
                acknowledged.append(n)

    def put_one(n):
        server.put(f"{BANK}/records/put-{n}", {"responses": answered(a=1)})

    def upload(n):
        server.post(f"{BANK}/records", {"records": simulated(upload_size, f"upload-{n}-")})

    with ThreadPoolExecutor(submitters + 1) as pool:
        writers = (
            *(pool.submit(keep_writing, put, put_one, n, submitters) for n in range(submitters)),
            pool.submit(keep_writing, uploaded, upload),
        )
        eventually(lambda: len(uploaded) >= 2 and put)
        time.sleep(0.2)
        server.process.kill()
    for writer in writers:
        writer.result()

    server, ids, after = deployment.serve("--no-worker"), set(), "0"
    while after:
        page = server.get(f"{BANK}/records?limit=1000&after={after}")
        ids, after = ids | {record["id"] for record in page["items"]}, page["next"]
    assert len(ids) == server.get(BANK)["record_count"]
    assert {f"put-{n}" for n in put} <= ids
    assert server.get(f"{BANK}/records/put-{put[-1]}/scores")["items"]
    stored = sum(record_id.startswith("upload") for record_id in ids)
    assert stored in (len(uploaded) * upload_size, (len(uploaded) + 1) * upload_size)


def test_another_worker_finishes_the_fit_of_a_killed_one(deployment, server):
    job = start_job(server)
    start_odd_worker(deployment, stall=True).kill()
    assert server.get(job)["status"] == "running"
    deployment.start("worker")
    result = server.get(f"{job}?wait=60")["result"]
    assert result == server.calibrate("cllm")["result"]
    assert len(server.get(f"{BANK}/calibrations")["items"]) == 2


@on_postgres
def test_repeated_deploys_do_not_fail_a_job(deployment, server):
    job = start_job(server)
    for _ in range(4):
        worker = start_odd_worker(deployment, stall=True)
        worker.terminate()
        assert worker.wait(30) == 0
    start_odd_worker(deployment)
    assert server.get(f"{job}?wait=60")["status"] == "succeeded"


@on_sqlite
def test_a_job_that_always_crashes_its_worker_fails_alone(deployment, server):
    crashing, neighbour = start_job(server, seed=odd_worker.CRASHING_SEED), start_job(server)
    workers = [start_odd_worker(deployment)]

    def has_ended():
        if workers[-1].poll() is not None:
            workers.append(start_odd_worker(deployment))
        return server.get(crashing)["finished_at"]

    eventually(has_ended, 120)
    assert server.get(crashing)["error"]["code"] == "worker_crashed"
    assert server.get(f"{neighbour}?wait=60")["status"] == "succeeded"


def test_a_restart_of_postgresql_gives_503_and_then_heals(postgres, tmp_path):
    with Postgres(postgres.programs) as own, own.fresh() as url, Deployment(url, tmp_path) as live:
        server = live.serve()
        server.create_bank(DIFFICULTIES)
        server.post(f"{BANK}/records", {"records": simulated(200)})
        server.publish(server.calibrate("cllm"))
        sent = {"responses": answered(a=1)}
        before = server.post(f"{BANK}/score", sent)

        own.stop()
        with pytest.raises(psycopg.OperationalError):
            own.execute("SELECT 1")
        time.sleep(1.5)  # long enough for the worker to notice too
        for method, path in [("POST", "score"), ("PUT", "records/x"), ("GET", "records")]:
            reply = server.client.request(method, f"{BANK}/{path}", json=sent)
            assert (reply.status_code, reply.headers["retry-after"]) == (503, "2")
        server.get("/readyz", status=503)
        server.get("/healthz")
        assert "ogive_database_up 0.0" in server.get("/metrics")

        own.start()
        assert server.post(f"{BANK}/score", sent) == before
        server.calibrate("cllm")
