"""What a version or a calibration holds on single items.

Both are read as stored, and only the items that are asked for are made into models: with
thousands of items, making them all would take most of a second.
"""

from collections import defaultdict
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from ogive.service.domain.analyses.comparisons import advice
from ogive.service.domain.banks.schemas import Bank, Item
from ogive.service.domain.calibrations.findings import ItemStatistics, ObservedCurve, Option
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.tables import jobs as job_rows
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.domain.versions.schemas import Curve, Population, name_models
from ogive.service.domain.versions.tables import versions as version_rows

Json = dict[str, Any]


def _by_item(rows: list[Json]) -> dict[str, list[Json]]:
    found = defaultdict(list)
    for row in rows:
        found[row["item_id"]].append(row)
    return dict(found)


class CurveSource:
    def __init__(self, model: ModelName, population: Population, curves: list[Json]) -> None:
        self.model, self.population, self._curves = model, population, _by_item(curves)

    def curves(self, item_id: str) -> list[Curve]:
        """List an item's curves, which is empty if the source lacks the item."""
        found = [Curve(**row) for row in self._curves.get(item_id, ())]
        name_models(found, self.model)
        return found


class InVersion(CurveSource):
    def __init__(self, connection: sa.Connection, bank: Bank, number: int) -> None:
        self.version = versions.summary(connection, bank, number)
        query = sa.select(*version_rows.c["items", "curves"])
        items, curves = connection.execute(query.filter_by(bank=bank.uuid, version=number)).one()
        super().__init__(self.version.model, self.version.population, curves)
        self._items = {item["id"]: item for item in items}
        self._corrected = dict.fromkeys(self.version.credited_items, "credited")
        self._corrected |= dict.fromkeys(self.version.excluded_items, "excluded")

    def item(self, item_id: str) -> Item | None:
        """Give the version's own copy of an item, or None if it lacks it."""
        return Item(**self._items[item_id]) if item_id in self._items else None

    def role(self, item_id: str) -> str | None:
        """Give `excluded`, `credited` or the item's status, or None if the version lacks it."""
        return self._corrected.get(item_id) or self._items.get(item_id, {}).get("status")


class InCalibration(CurveSource):
    def __init__(self, connection: sa.Connection, bank: Bank, job_id: str) -> None:
        query = sa.select(*job_rows.c["finished_at", "result"]).where(job_rows.c.id == job_id)
        row = connection.execute(query.where(*_succeeded(bank))).first()
        if row is None:
            raise jobs.missing(Calibration, job_id)
        self.id, self.finished_at, result = job_id, row.finished_at, row.result
        super().__init__(result["model"], Population(**result["population"]), result["curves"])
        self.records: int = result["records"]
        self._fit, self._options = result["item_fit"], result.get("options", {})

    def statistics(self, item_id: str) -> ItemStatistics | None:
        """Give an item's fit statistics, or None if it has none."""
        own = (row for row in self._fit["items"] if row["item_id"] == item_id)
        return next((ItemStatistics(**row) for row in own), None)

    def observed(self, item_id: str) -> list[ObservedCurve]:
        """List the observed points that are plotted against an item's curves."""
        return [ObservedCurve(**row) for row in self._fit["curves"] if row["item_id"] == item_id]

    def options(self, item_id: str) -> list[Option]:
        """List the figures of an item's answer options, if the calibration stored any."""
        return [Option(**row) for row in self._options.get(item_id, ())]


def _succeeded(bank: Bank) -> list[sa.ColumnElement[bool]]:
    ours = job_rows.c.bank == bank.uuid, job_rows.c.kind == Calibration.kind
    return [*ours, job_rows.c.status == "succeeded"]


def newest_calibration(
    connection: sa.Connection, bank: Bank, since: datetime | None = None
) -> str | None:
    """Find the id of the newest calibration that succeeded, after `since` if that is given.

    Of those that a comparison made together, it is the recommended one.
    """
    query = sa.select(job_rows.c.id).where(*_succeeded(bank)).order_by(job_rows.c.number.desc())
    recent = query.where(job_rows.c.finished_at > since) if since else query
    job_id: str | None = connection.scalars(recent.limit(1)).first()
    advised = advice.on_calibration(connection, bank, job_id) if job_id else None
    return advised.calibration_id if advised and advised.has_fitted else job_id


def usual_calibration(connection: sa.Connection, bank: Bank) -> str | None:
    """Find the id of the calibration behind the active version, or else of the newest."""
    origin = bank.active_version and versions.origin(connection, bank, bank.active_version)
    return (origin and origin.source.calibration_id) or newest_calibration(connection, bank)
