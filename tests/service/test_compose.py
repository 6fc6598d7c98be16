"""The commands of docker-compose.yml and the Dockerfile, run as plain processes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ogive.service.settings import Settings
from tests.support.api import ADMIN_KEY, BANK, answered
from tests.support.databases import Postgres
from tests.support.live import Deployment
from tests.support.records import DIFFICULTIES, simulated

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_no_secret_has_a_default():
    assert SERVICES["postgres"]["environment"]["POSTGRES_PASSWORD"].startswith(
        "${POSTGRES_PASSWORD:?"
    )
    assert SERVICES["api"]["environment"]["OGIVE_ADMIN_KEY"].startswith("${OGIVE_ADMIN_KEY:?")


def test_every_setting_reaches_the_containers():
    names = {f"OGIVE_{name.upper()}" for name in Settings.model_fields} - {"OGIVE_DATA_DIR"}
    for service in ("migrate", "api", "worker"):
        passed = SERVICES[service]["environment"]
        assert [name for name in names if not passed.get(name, "").startswith(f"${{{name}:")] == []


def test_small_log_files_leave_postgres_its_usual_room_for_the_log(postgres):
    def room(server, *options):
        program = [server.programs / "postgres", "-D", server.folder / "data", *options, "-C"]
        return [
            subprocess.check_output([*program, name], user=server.user, cwd=server.folder)
            for name in ("min_wal_size", "max_wal_size")
        ]

    stated = SERVICES["postgres"]
    initdb = stated["environment"]["POSTGRES_INITDB_ARGS"].split()
    with Postgres(postgres.programs, initdb=initdb) as composed:
        assert room(composed) != room(postgres) == room(composed, *stated["command"][1:])
    assert int(stated["shm_size"].removesuffix("mb")) > 64


@pytest.mark.slow
def test_the_commands_make_a_working_service(postgres, tmp_path):
    with postgres.fresh("template0") as url, Deployment(url, tmp_path) as deployment:
        named = [name.removeprefix("OGIVE_") for name in SERVICES["api"]["environment"]]
        deployment.settings = dict.fromkeys(named, "") | {
            "DATABASE_URL": url,
            "ADMIN_KEY": ADMIN_KEY,
        }
        assert deployment.run(*SERVICES["migrate"]["command"]).returncode == 0
        for _ in range(2):
            deployment.start(*SERVICES["worker"]["command"])
        serve, *options = SERVICES["api"]["command"]
        assert serve == "serve"
        server = deployment.serve(*options, "--host", "127.0.0.1")  # the last --host wins

        health_check = json.loads(
            re.search(r"^ +CMD (.*)", (ROOT / "Dockerfile").read_text(), re.M)[1]
        )
        code = health_check[2].replace("http://127.0.0.1:8000", server.url)
        subprocess.run([sys.executable, health_check[1], code], check=True)
        server.create_bank(DIFFICULTIES)
        server.post(f"{BANK}/records", {"records": simulated(100)})
        server.publish(server.calibrate("cllm"))
        assert server.post(f"{BANK}/score", {"responses": answered(a=1)})["theta"] > 0
