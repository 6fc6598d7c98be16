"""Throwaway databases. Each test copies one that was migrated once."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

from ogive.service.kit.database import Database
from ogive.service.kit.migrate import migrate
from ogive.service.settings import Settings

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")

# For a slow test whose subject is not the database.
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)


def free_port():
    """Below the range that outgoing connections draw on, so that none takes it before we do."""
    for port in random.sample(range(20_000, 32_000), 100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("found no free port")


@contextmanager
def opened(url):
    database = Database(Settings(database_url=url).database)
    try:
        yield database
    finally:
        database.engine.dispose()


class Sqlite:
    def __init__(self, folder):
        self.template = folder / "template.db"
        with opened(f"sqlite:///{self.template}") as database:
            migrate(database)

    @contextmanager
    def fresh(self):
        with tempfile.TemporaryDirectory(dir=self.template.parent) as folder:
            yield f"sqlite:///{shutil.copy(self.template, folder)}"


def postgres_programs():
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, programs, durable=False, initdb=(), options=()):
        self.programs, self.durable, self.initdb = programs, durable, initdb
        self.options = options
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="ogive-postgres-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        options = "--username=ogive", "--auth=trust", "--encoding=UTF8", "--no-sync"
        self._run("initdb", *options, *self.initdb)
        self.start()
        self.execute("CREATE DATABASE template")
        with opened(self.url("template")) as database:
            migrate(database)
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self.programs / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync={self.durable}"
        options = " ".join([options, *self.options])
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def url(self, name):
        return f"postgresql://ogive@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def pooled(self, name):
        """A URL through PgBouncer, which gives each transaction another session."""
        port, settings = free_port(), self.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n{name} = host=127.0.0.1 port={self.port} user=ogive\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        with subprocess.Popen(
            [PGBOUNCER, settings], user=self.user, stderr=subprocess.PIPE
        ) as pool:
            try:
                assert any(b"process up" in line for line in pool.stderr)
                threading.Thread(target=pool.stderr.read, daemon=True).start()
                yield f"postgres://ogive@127.0.0.1:{port}/{name}"
            finally:
                pool.kill()
                pool.wait()

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    @contextmanager
    def fresh(self, template="template"):
        name = f"test_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield self.url(name)
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")
