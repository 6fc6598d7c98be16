"""A server of its own for each benchmark, simulated DOMC data for it, and load from wrk."""

import json
import re
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import uuid4

from pydantic_core import to_json

from ogive.service.cli import simulated
from tests.support.databases import Postgres, free_port, postgres_programs
from tests.support.live import Deployment, eventually

CSV = {"Content-Type": "text/csv"}


@contextmanager
def served(database_url=None):
    with TemporaryDirectory() as folder, Deployment(database_url, Path(folder)) as deployment:
        server = deployment.serve()
        server.deployment, server.folder = deployment, Path(folder)
        yield server
        deployment.log.unlink()


@contextmanager
def served_on_postgres(**setup):
    with (
        Postgres(postgres_programs(), durable=True, **setup) as postgres,
        postgres.fresh() as url,
        served(url) as server,
    ):
        yield server


def start_peer(server, program, *arguments):
    port = free_port()
    server.deployment.start(*arguments, str(port), program=program)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(is_listening)
    return f"http://127.0.0.1:{port}"


class Exam:
    """A simulated DOMC test as files, and as a bank on the server."""

    def __init__(self, server, examinees, seed):
        self.server, self.test = server, simulated.domc_test(examinees, seed)
        self.folder = server.folder / f"exam-{examinees}-{seed}"
        simulated.save(self.test, self.folder, "unused")
        self.file = self.folder / "responses.csv"
        self.sitting = {
            "responses": simulated.as_records(self.test.responses.take([0]))[0]["responses"]
        }
        self._banks = 0

    def new_bank(self):
        self._banks += 1
        bank_id = f"{self.folder.name}-{self._banks}"
        self.server.create_bank(simulated.as_items(self.test.responses), bank_id)
        return f"/v1/banks/{bank_id}"

    def import_truth(self, bank, **options):
        truth = json.loads((self.folder / "true_parameters.json").read_text())
        return self.server.post(f"{bank}/versions", truth | options)

    def send(self, path, accept="text/csv"):
        with self.file.open("rb") as file:
            parts = iter(lambda: file.read(2**20), b"")
            reply = self.server.client.post(path, content=parts, headers=CSV | {"Accept": accept})
        return reply.raise_for_status()


class Load(NamedTuple):
    per_second: float
    p99: float


# wrk sends the bodies in turn. Each PUT's id is the run's name and the body's number, from 1.
SCRIPT = """
local bodies, sent = {}, 0
for line in io.lines("BODIES") do bodies[#bodies + 1] = line end
wrk.headers["Content-Type"] = "application/json"
function request()
  sent = sent + 1
  local path = "METHOD" == "PUT" and wrk.path .. "RUN-" .. sent or wrk.path
  return wrk.format("METHOD", path, nil, bodies[(sent - 1) % #bodies + 1])
end
"""


@contextmanager
def load(url, bodies, key, seconds, connections=16, method="POST", run=None):
    """Loopback only, and it stops by itself. Yields a function that waits for the result."""
    assert url.startswith("http://127.0.0.1:")
    with TemporaryDirectory() as folder:
        script, lines = Path(folder, "load.lua"), Path(folder, "bodies")
        lines.write_bytes(b"\n".join(map(to_json, bodies)))
        filled = SCRIPT.replace("METHOD", method).replace("RUN", run or uuid4().hex[:8])
        script.write_text(filled.replace("BODIES", str(lines)))
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            f"-HAuthorization: Bearer {key}",
            "--latency",
            "-s",
            script,
            url,
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:

            def result():
                printed = wrk.communicate()[0]
                assert not re.search("Non-2xx|Socket errors", printed), printed
                p99, unit = re.search(r"99%\s+([\d.]+)(us|ms|s)", printed).groups()
                rate = re.search(r"Requests/sec:\s+([\d.]+)", printed)[1]
                return Load(float(rate), float(p99) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit])

            wrk.result = result
            yield wrk


def measure(url, bodies, key, seconds=3, connections=16, method="POST", run=None):
    with load(url, bodies, key, seconds, connections, method, run) as wrk:
        return wrk.result()


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return [pid, *(found for child in children for found in descendants(child))]


def megabytes(pid, field="VmHWM"):
    """The peak of a process's resident memory, or with VmRSS what it is now."""
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
