"""`ogive serve` and its sister commands, as an operator runs them."""

import json
import os
import re
import signal
import socket
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.support.api import ADMIN_KEY, BANK, answered
from tests.support.databases import on_sqlite
from tests.support.live import Deployment, eventually
from tests.support.records import DIFFICULTIES, simulated

pytestmark = pytest.mark.slow


@pytest.fixture
def bare(tmp_path):
    """No settings at all."""
    with Deployment(None, tmp_path) as deployment:
        deployment.settings.clear()
        yield deployment


@on_sqlite
def test_after_a_restart_everything_is_there_and_scores_the_same(deployment):
    server = deployment.serve()
    server.create_bank(DIFFICULTIES)
    records = {"records": simulated(100)}
    server.post(f"{BANK}/records", records)
    calibration = server.calibrate("cllm")
    server.publish(calibration)
    key = server.create_key("read", "score")
    paths = [BANK, f"{BANK}/records", f"{BANK}/versions/1", f"/v1/calibrations/{calibration['id']}"]

    def everything():
        scores = server.post(f"{BANK}/score/batch", records, key=key)
        return [scores, *(server.get(path, key=key) for path in paths)]

    before = everything()
    server.stop()
    server = deployment.serve()
    assert everything() == before


def children(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    pids = [int(pid) for task in tasks for pid in task.read_text().split()]
    return [pid for pid in pids if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="finds the worker through /proc")
def test_the_worker_is_restarted_and_never_orphaned(tmp_path):
    with Deployment(None, tmp_path) as deployment:
        server = deployment.serve()
        (first,) = eventually(lambda: children(server.process))
        os.kill(first, signal.SIGKILL)
        server.create_bank(DIFFICULTIES)
        server.post(f"{BANK}/records", {"records": simulated(100)})
        server.calibrate("cllm")
        (second,) = children(server.process)
        server.process.kill()
        eventually(lambda: not is_running(second))


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="only Linux lets a process choose")
def test_the_worker_keeps_off_a_core_while_scoring_is_busy(tmp_path):
    if len(cores := os.sched_getaffinity(0)) < 2 or os.nice(0) > 0:
        pytest.skip("needs two cores, and normal priority")
    with Deployment(None, tmp_path) as deployment:
        server = deployment.serve()
        (worker,) = eventually(lambda: children(server.process))
        server.create_bank(DIFFICULTIES)
        server.import_version(DIFFICULTIES)

        def has_given_way():
            for _ in range(200):
                server.post(f"{BANK}/score", {"responses": answered(a=1)})
            return os.sched_getaffinity(worker) == cores - {min(cores)}

        assert eventually(has_given_way)


def test_logs_and_metrics_cover_every_process_and_hold_no_secrets(tmp_path):
    with Deployment(None, tmp_path) as deployment:
        server = deployment.serve("--workers", "2", "--no-worker")
        server.create_bank(["secret-item"])
        key = server.create_key("score", "read")
        sitting = {"examinee_id": "secret-person", "responses": answered(**{"secret-item": 1})}
        server.post(f"{BANK}/records", {"records": [sitting | {"id": "secret-record"}]}, key=key)
        server.get(f"{BANK}/records?examinee_id=secret-person", key=key)
        server.get("/secret-path", status=404)
        server.post(f"{BANK}/score", {"responses": []}, status=409)
        for n in range(40):  # a connection each, so that both processes take some
            headers = {"Connection": "close", "X-Request-ID": f"call-{n}"}
            reply = server.client.get(f"{BANK}/records/secret-record", headers=headers)
            assert reply.headers["x-request-id"] == f"call-{n}"
        counted = 'count{method="GET",route="/v1/banks/{bank}/records/{id}",status="200"} 40.0'
        eventually(lambda: counted in server.get("/metrics"))
        assert "secret" not in server.get("/metrics")
        if killed := children(server.process)[:1]:
            os.kill(killed[0], signal.SIGKILL)
            eventually(lambda: f"[{killed[0]}] died" in deployment.log.read_text())
        server.stop()

        log = deployment.log.read_text()
        assert not any(secret in log for secret in ("secret-", key, ADMIN_KEY))
        lines = {line.get("request_id"): line for line in map(json.loads, log.splitlines())}
        assert lines["call-7"].items() >= {("status", 200), ("key_id", "admin")}
        assert '"route":"/v1/banks/{bank}/score"' in log
        stored = b"".join(file.read_bytes() for file in (tmp_path / "ogive-data").iterdir())
        assert key.encode() not in stored


def test_behind_a_proxy_every_link_has_its_prefix(tmp_path):
    with Deployment(None, tmp_path) as deployment:
        deployment.settings["ROOT_PATH"] = "/ogive"
        server = deployment.serve("--no-worker")
        server.create_bank(["a"])
        started = server.client.post(f"{BANK}/calibrations", json={"model": "cllm"})
        links, report = (
            [started.headers["location"]],
            f"/v1/calibrations/{started.json()['id']}/report",
        )
        for page in ("/docs", "/", report):
            found = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", server.get(page))
            links += [urljoin(f"/ogive{page}", link) for link in found]
        for link in links:
            assert link.startswith("/ogive/")
            server.get(link.removeprefix("/ogive"))
        assert server.get("/openapi.json")["servers"] == [{"url": "/ogive"}]


def test_shutdown_lets_a_request_in_flight_finish(tmp_path):
    with Deployment(None, tmp_path) as deployment:
        server = deployment.serve("--no-worker")
        body = b'{"id": "late"}'
        head = f"POST /v1/banks HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        with socket.create_connection(("127.0.0.1", server.client.base_url.port)) as connection:
            connection.sendall(
                f"{head}Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode()
            )
            assert b"100" in connection.recv(100)
            server.process.terminate()
            eventually(lambda: not server.is_ready())
            connection.sendall(body)
            assert b"201" in connection.recv(100)
        assert server.process.wait(30) == 0


def test_keys_are_managed_from_the_command_line(tmp_path):
    with Deployment(None, tmp_path) as deployment:
        create = "keys", "create", "--scope", "read", "--name", "[bold]x"
        assert "There is no database" in deployment.run(*create).stderr
        assert not (tmp_path / "ogive-data").exists()
        server = deployment.serve("--no-worker")
        key = deployment.run(*create).stdout.strip()
        (listed,) = server.get("/v1/keys", key=key)["items"]
        assert re.search(rf"{listed['id']} +\[bold\]x +read", deployment.run("keys", "list").stdout)
        deployment.run("keys", "revoke", listed["id"])
        server.get("/v1/banks", key=key, status=401)


def test_a_clean_stop_leaves_the_database_in_one_file(tmp_path):
    with Deployment(None, tmp_path) as deployment:
        server = deployment.serve()
        server.create_bank(["a"])
        eventually(lambda: "is ready" in deployment.log.read_text())
        server.stop()
        assert [file.name for file in tmp_path.glob("ogive-data/ogive.db*")] == ["ogive.db"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"MAX_QUEUED_JOBS": "lots"}, "OGIVE_MAX_QUEUED_JOBS: Input should be a valid integer"),
        ({"DATABASE_URL": "mysql://u:hunter2@127.0.0.1/d"}, "OGIVE_DATABASE_URL: must be sqlite"),
        ({"WEBHOOK_URLS": "http://127.0.0.1/hook"}, "needs OGIVE_WEBHOOK_SECRET"),
    ],
)
def test_a_bad_setting_stops_start_up_with_a_message(bare, settings, message):
    bare.settings |= settings
    run = bare.run("serve")
    assert (run.returncode, message in run.stderr) == (1, True)
    assert "Traceback" not in run.stderr
    assert "hunter2" not in run.stderr


def test_the_command_names_the_release_that_heads_the_changelog(bare):
    changelog = (Path(__file__).parents[3] / "CHANGELOG.md").read_text()
    release = re.search(r"^## (\d\S+)", changelog, re.MULTILINE)[1]
    assert bare.run("--version").stdout == f"ogive {release}\n"
