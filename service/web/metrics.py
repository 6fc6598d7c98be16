"""Prometheus metrics: requests pooled over a replica's processes, and the database's counts."""

import os
from collections.abc import Iterator
from functools import cache

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from ogive.service.database import OUTAGES, Database
from ogive.service.jobs.tables import heartbeats, jobs
from ogive.service.webhooks.tables import deliveries

_REQUESTS = Histogram(
    "ogive_request_seconds",
    "How long requests took.",
    ("method", "route", "status"),
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
    registry=None,
)


@cache
def request_seconds(method: str, route: str, status: int) -> Histogram:
    return _REQUESTS.labels(method, route, status)


def exposition(database: Database) -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # as under `ogive serve --workers 2`
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_REQUESTS)
    registry.register(_Stored(database))
    return generate_latest(registry)


class _Stored(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        try:
            with self._database.read() as connection:
                gauges = list(_gauges(connection))
        except OUTAGES:
            gauges = []
        yield GaugeMetricFamily("ogive_database_up", "Whether the database answers.", bool(gauges))
        yield from gauges


def _gauges(connection: sa.Connection) -> Iterator[Metric]:
    by_status = GaugeMetricFamily("ogive_jobs", "Jobs by state.", labels=("kind", "status"))
    counts = sa.select(jobs.c.kind, jobs.c.status, sa.func.count()).group_by("kind", "status")
    for kind, status, count in connection.execute(counts):
        by_status.add_metric((kind, status), count)
    yield by_status
    for name, meaning, table in (
        ("ogive_workers", "Workers that have neither stopped nor been found dead.", heartbeats),
        ("ogive_webhooks_pending", "Events that await delivery.", deliveries),
    ):
        rows = connection.scalar(sa.select(sa.func.count()).select_from(table))
        yield GaugeMetricFamily(name, meaning, rows)
