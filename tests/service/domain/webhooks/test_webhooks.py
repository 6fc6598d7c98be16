"""Events through real processes."""

import pytest

from tests.support.api import BANK
from tests.support.databases import free_port, on_postgres
from tests.support.live import eventually
from tests.support.odd_worker import start_odd_worker
from tests.support.receiver import SECRET, receiving
from tests.support.records import DIFFICULTIES, simulated


@on_postgres
@pytest.mark.slow
def test_every_event_arrives_across_a_restart_of_both_sides(deployment):
    port = free_port()
    deployment.settings |= {"WEBHOOK_URLS": f"http://127.0.0.1:{port}/", "WEBHOOK_SECRET": SECRET}
    server, records = deployment.serve(), simulated(40)
    with receiving(port) as receiver:
        server.create_bank(DIFFICULTIES)
        server.import_version(DIFFICULTIES)
        eventually(lambda: not server.get("/v1/webhooks")["items"][0]["pending"])
    received = receiver.events()
    server.post(f"{BANK}/records", {"records": records[1:]})
    server.run_job("scoring-runs", {})
    calibration = server.calibrate("cllm")
    score = server.put(f"{BANK}/records/r0", records[0])["score"]
    server.import_version(DIFFICULTIES, activate=True, status=409)  # which must send nothing
    server.stop()

    with receiving(port) as receiver:
        deployment.serve()
        eventually(lambda: len(received | receiver.events()) == 42)
    events = {
        (event["type"], event["data"].get("record_id")): event["data"]
        for event in (received | receiver.events()).values()
    }
    assert events["version.activated", None]["version"] == 1
    assert events["calibration.finished", None]["calibration_id"] == calibration["id"]
    assert events["score.issued", "r0"]["score"] == score
    assert all(("score.issued", record["id"]) in events for record in records)


@on_postgres
@pytest.mark.slow
def test_a_running_fit_holds_up_no_event(deployment):
    port = free_port()
    deployment.settings |= {"WEBHOOK_URLS": f"http://127.0.0.1:{port}/", "WEBHOOK_SECRET": SECRET}
    server = deployment.serve("--no-worker")
    server.create_bank(DIFFICULTIES)
    server.post(f"{BANK}/records", {"records": simulated(40)})
    job = server.post(f"{BANK}/calibrations", {"model": "cllm"})
    start_odd_worker(deployment, stall=True)
    with receiving(port) as receiver:
        server.import_version(DIFFICULTIES)
        eventually(receiver.events)
    assert server.get(f"/v1/calibrations/{job['id']}")["status"] == "running"
