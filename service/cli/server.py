"""`ogive serve`: the API processes, with a supervised worker beside them."""

import logging
import os
import signal
import socket
import sys
import threading
from contextlib import ExitStack
from ipaddress import ip_address
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI

from ogive.service.app import create_app
from ogive.service.domain.access import keys
from ogive.service.kit import logs
from ogive.service.kit.processes import defer_garbage_collection
from ogive.service.settings import Settings
from ogive.service.worker.supervisor import supervised_worker

SHORTEST_PUBLIC_KEY = 16
# A load balancer must be the one to close an idle connection. Google's waits 600 s.
KEEP_ALIVE_SECONDS = 620

log = logging.getLogger(__name__)


class CannotStart(Exception):
    pass


def run(
    settings: Settings, host: str, port: int, processes: int, *, demo: bool, with_worker: bool
) -> None:
    """Serve the API until it is stopped, with the worker and the demo if they are asked for."""
    is_private = _claim(host, port)
    if len(keys.admin_key(settings)) < SHORTEST_PUBLIC_KEY and not is_private:
        raise CannotStart(
            "OGIVE_ADMIN_KEY is too short for a server that other machines can reach. Use "
            f"{SHORTEST_PUBLIC_KEY} random characters or more."
        )
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    key_place = "OGIVE_ADMIN_KEY" if settings.admin_key else settings.admin_key_file
    log.info(
        "serving %s, with its reference at %s/docs; the admin key is in %s", url, url, key_place
    )

    # Uvicorn passes the signal on when it has drained, and the worker must still be stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        if processes > 1:  # they pool their metrics through files
            pool = stack.enter_context(TemporaryDirectory(prefix="ogive-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = pool
        if with_worker:
            stack.enter_context(supervised_worker(settings))
        if demo:
            from ogive.service.cli.demo import show

            threading.Thread(target=show, args=(settings, url), daemon=True).start()
        uvicorn.run(
            f"{__name__}:application",
            factory=True,
            host=host,
            port=port,
            workers=processes,
            log_config=logs.CONFIG,
            access_log=False,  # it would show paths and queries, which hold examinees' ids
            proxy_headers=False,  # nothing here uses the caller's address
            server_header=False,
            ws="none",  # its refusals would be logged with their paths
            root_path=settings.root_path,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_worker_healthcheck=30,  # it kills a process that is silent for this long
            timeout_graceful_shutdown=30,
        )


def application() -> FastAPI:
    """Build the app. Uvicorn calls this in each API process."""
    app = create_app(Settings())
    defer_garbage_collection()
    return app


def _claim(host: str, port: int) -> bool:
    """Fail before anything has started if the address is taken. Says whether it is loopback."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return ip_address(probe.getsockname()[0]).is_loopback
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
