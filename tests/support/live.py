"""Real ogive processes on loopback."""

import os
import subprocess
import sys
import time
from pathlib import Path

import httpx

from tests.support.api import ADMIN_KEY, Api
from tests.support.databases import free_port

OGIVE = Path(sys.executable).with_name("ogive")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


class Server(Api):
    def __init__(self, process, port):
        self.process = process
        self.url = f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
        super().__init__(
            httpx.Client(base_url=self.url, headers=headers, timeout=180, trust_env=False)
        )

    def is_ready(self):
        assert self.process.poll() is None, "the server has ended"
        try:
            return self.client.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        self.process.wait(60)


class Deployment:
    """`settings` holds the OGIVE_ variables of the processes that start from now on.

    `source` is a folder with another copy of the package, to run in place of the installed one.
    """

    def __init__(self, database_url, folder, source=None):
        self.paths = [str(path) for path in (source, Path(__file__).parents[2]) if path]
        self.folder = folder
        self.log = folder / "log"
        self.settings = {"ADMIN_KEY": ADMIN_KEY, "DATABASE_URL": database_url or ""}
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            process.wait(60)
        if self.log.exists():
            print(self.log.read_text()[-5000:])  # pytest shows it if the test failed

    @property
    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if "OGIVE_" not in name}
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # each start would compile ogive anew
        inherited["PYTHONPATH"] = os.pathsep.join(self.paths)  # the last is for tests.support
        return inherited | {f"OGIVE_{name}": str(value) for name, value in self.settings.items()}

    def start(self, *arguments, program=OGIVE):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [program, *arguments], env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    def run(self, *arguments):
        options = {
            "env": self.environment,
            "cwd": self.folder,
            "capture_output": True,
            "text": True,
        }
        return subprocess.run([OGIVE, *arguments], timeout=120, check=False, **options)

    def serve(self, *arguments, port=None):
        port = port or free_port()
        server = Server(self.start("serve", "--port", str(port), *arguments), port)
        eventually(server.is_ready)
        return server
