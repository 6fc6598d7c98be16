"""Migrations, backups, and the databases of earlier releases."""

import gzip
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import command

from ogive.service.kit import migrate
from tests.support.api import BANK
from tests.support.databases import opened
from tests.support.live import Deployment
from tests.support.records import DIFFICULTIES, simulated

RELEASED = sorted((Path(__file__).parents[1] / "released").glob("*.db.gz"))


def test_the_migrations_make_the_tables_that_the_code_uses(api):
    with api.services.database.read() as connection:
        command.check(migrate.alembic_config(connection))


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.slow
def test_many_processes_may_migrate_at_once(kind, request, tmp_path):
    def race(url):
        with Deployment(url, tmp_path) as deployment, ThreadPoolExecutor() as pool:
            runs = list(pool.map(deployment.run, ["migrate"] * 3))
        assert [run.returncode for run in runs] == [0] * 3, [run.stderr for run in runs]
        with opened(url) as database, database.read() as connection:
            assert migrate.is_current(connection)

    if kind == "sqlite":
        race(f"sqlite:///{tmp_path}/new.db")
    else:
        with request.getfixturevalue(kind).fresh("template0") as url:
            with opened(url) as database, pytest.raises(migrate.WrongFormat, match="ogive migrate"):
                migrate.prepare(database)
            race(url)


def test_a_database_from_a_later_release_is_refused(database_url):
    with opened(database_url) as database:
        with database.write() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        for start in (migrate.prepare, migrate.migrate):
            with pytest.raises(migrate.WrongFormat, match="later release"):
                start(database)


@pytest.mark.slow
def test_a_backup_of_a_live_database_restores(deployment, database_url, request, tmp_path):
    server = deployment.serve("--no-worker")
    server.create_bank(DIFFICULTIES)
    server.import_version(DIFFICULTIES)
    server.post(f"{BANK}/records", {"records": simulated(50)})
    paths = [BANK, f"{BANK}/records", f"{BANK}/versions/1"]
    before, backup = [server.get(path) for path in paths], tmp_path / "backup"

    def check(url):
        server.delete(f"{BANK}?confirm=exam")
        with Deployment(url, tmp_path) as restored:
            assert list(map(restored.serve("--no-worker").get, paths)) == before

    if database_url.startswith("sqlite"):
        assert deployment.run("backup", backup).returncode == 0
        assert "exists already" in deployment.run("backup", backup).stderr
        check(f"sqlite:///{backup}")
    else:
        postgres = request.getfixturevalue("postgres")
        dump = [postgres.programs / "pg_dump", "--format=custom", f"--file={backup}", database_url]
        subprocess.run(dump, check=True)
        with postgres.fresh("template0") as url:
            subprocess.run(
                [postgres.programs / "pg_restore", f"--dbname={url}", backup], check=True
            )
            check(url)


def holds(found, expected):
    """A later release may add fields to a reply, and must keep those that were there."""
    if isinstance(expected, dict):
        return all(name in found and holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == (pytest.approx(expected, abs=1e-6) if isinstance(expected, float) else expected)


@pytest.mark.parametrize("archive", RELEASED, ids=lambda path: path.name)
def test_a_released_database_opens_whole(archive, tmp_path):
    with gzip.open(archive) as packed, (tmp_path / "old.db").open("wb") as file:
        shutil.copyfileobj(packed, file)
    calls = json.loads(archive.with_name(archive.name.replace(".db.gz", ".json")).read_text())
    with Deployment(f"sqlite:///{tmp_path}/old.db", tmp_path) as deployment:
        server = deployment.serve()
        for call in calls:
            found = server.call(call["method"], call["path"], call.get("body"), key=call.get("key"))
            assert holds(found, call["reply"]), call["path"]
        versions = server.get("/v1/banks/it-cert/versions")["items"]
        assert [(v["parent"], bool(v["activated_at"])) for v in versions[:3]] == [
            (None, True),
            (None, False),
            (1, True),
        ]
