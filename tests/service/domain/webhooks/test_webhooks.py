import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from ogive.service.domain.webhooks.courier import Courier
from ogive.service.domain.webhooks.tables import deliveries
from tests.support.api import BANK
from tests.support.databases import free_port
from tests.support.live import eventually
from tests.support.odd_worker import start_odd_worker
from tests.support.records import DIFFICULTIES, simulated

SECRET = "whsec_" + "dGVzdHMg" * 4


@contextmanager
def receiver(port, received, status=204):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received[self.headers["webhook-id"]] = Webhook(SECRET).verify(body, dict(self.headers))
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield
        finally:
            server.shutdown()


def test_every_event_arrives_across_a_restart_of_both_sides(deployment):
    port, received = free_port(), {}
    deployment.settings |= {"WEBHOOK_URLS": f"http://127.0.0.1:{port}/", "WEBHOOK_SECRET": SECRET}
    server, records = deployment.serve(), simulated(40)
    with receiver(port, received):
        server.create_bank(DIFFICULTIES)
        server.import_version(DIFFICULTIES)
        eventually(lambda: received)
    server.post(f"{BANK}/records", {"records": records[1:]})
    server.run_job("scoring-runs", {})
    calibration = server.calibrate("cllm")
    score = server.put(f"{BANK}/records/r0", records[0])["score"]
    server.stop()

    with receiver(port, received):
        deployment.serve()
        eventually(lambda: len(received) == 42)
    events = {
        (event["type"], event["data"].get("record_id")): event["data"]
        for event in received.values()
    }
    assert events["version.activated", None]["version"] == 1
    assert events["calibration.finished", None]["calibration_id"] == calibration["id"]
    assert events["score.issued", "r0"]["score"] == score
    assert all(("score.issued", record["id"]) in events for record in records)


def test_a_running_fit_holds_up_no_event(deployment):
    port, received = free_port(), {}
    deployment.settings |= {"WEBHOOK_URLS": f"http://127.0.0.1:{port}/", "WEBHOOK_SECRET": SECRET}
    server = deployment.serve("--no-worker")
    server.create_bank(DIFFICULTIES)
    server.post(f"{BANK}/records", {"records": simulated(40)})
    job = server.post(f"{BANK}/calibrations", {"model": "cllm"})
    start_odd_worker(deployment, stall=True)
    with receiver(port, received):
        server.import_version(DIFFICULTIES)
        eventually(lambda: received)
    assert server.get(f"/v1/calibrations/{job['id']}")["status"] == "running"


@pytest.fixture
def settings():
    return {"webhook_urls": f"http://127.0.0.1:{free_port()}/", "webhook_secret": SECRET}


def test_a_refused_event_waits_longer_each_time_and_a_refused_change_sends_none(api):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES)
    api.import_version(DIFFICULTIES, activate=True, status=409)
    (address,), database = api.services.settings.webhook_urls, api.services.database
    courier, waits = Courier(database, str(address), SECRET), []
    with database.read() as connection:
        (event,) = connection.execute(deliveries.select())
    assert json.loads(event.body)["type"] == "version.activated"
    with receiver(address.port, {}, status=500):
        for _ in range(4):
            courier.deliver_batch()
            with database.write() as connection:
                (row,) = connection.execute(deliveries.select())
                connection.execute(deliveries.update(), {"due_at": event.due_at})
            waits.append((row.due_at - event.due_at).total_seconds())
    assert all(wait >= least for wait, least in zip(waits, (1, 2, 4, 8), strict=True))
