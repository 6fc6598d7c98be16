"""Prometheus metrics: requests pooled over a replica's processes, and the database's counts."""

import os
from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from ogive.service.domain import health
from ogive.service.domain.services import Services
from ogive.service.kit.errors import Unavailable

_REQUESTS = Histogram(
    "ogive_request_seconds",
    "How long requests took.",
    ("method", "route", "status"),
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
    registry=None,
)


@cache
def request_seconds(method: str, route: str, status: int) -> Histogram:
    """Give the histogram of durations for one method, route and status."""
    return _REQUESTS.labels(method, route, status)


def exposition(services: Services) -> bytes:
    """Write all the metrics in Prometheus's text format."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # as under `ogive serve --workers 2`
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_REQUESTS)
    registry.register(_Stored(services))
    return generate_latest(registry)


class _Stored(Collector):
    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        try:
            gauges = list(_gauges(health.backlog(self._services)))
        except Unavailable:
            gauges = []
        yield GaugeMetricFamily("ogive_database_up", "Whether the database answers.", bool(gauges))
        yield from gauges


def _gauges(backlog: health.Backlog) -> Iterator[Metric]:
    by_status = GaugeMetricFamily("ogive_jobs", "Jobs by state.", labels=("kind", "status"))
    for kind, status, count in backlog.jobs:
        by_status.add_metric((kind, status), count)
    yield by_status
    for name, meaning, value in (
        ("workers", "Workers that are taking jobs.", backlog.workers),
        ("webhooks_pending", "Events that await delivery.", backlog.pending_events),
        ("webhooks_failed", "Events that await a replay.", backlog.failed_events),
    ):
        yield GaugeMetricFamily(f"ogive_{name}", meaning, value)
