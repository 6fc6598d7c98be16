"""Classical statistics of a bank's records, and a version's parameters by number of keys."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.engine.analysis.classical import (
    classical_statistics,
    parameter_by_keys,
    scheduled_parameter,
)
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import snapshot
from ogive.service.domain.calibrations.schemas import Selection
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.schema import example


class StatisticsRequest(Selection):
    model_config = example({"items": ["q18", "q19", "q20"]})


class Figures(BaseModel):
    n: int = Field(description="Responses. An omitted item is wrong; one not reached is left out.")
    p_value: float | None = Field(description="The share right, or the share of the points earned.")
    item_total: float | None = Field(description="Correlation with the record's share right.")
    item_rest: float | None = Field(description="The same, without this item.")


class CountFigures(Figures):
    scheduled_options: int


class ItemFigures(Figures):
    item_id: str
    by_count: list[CountFigures]


class Group(BaseModel):
    keys: int
    scheduled_options: int
    items: int


class GroupFigures(Figures, Group):
    """Means over the DOMC items that have responses at this count."""


class ClassicalStatistics(BaseModel):
    records: int
    items: list[ItemFigures]
    by_keys: list[GroupFigures]

    def rows(self) -> Iterator[dict[str, Any]]:
        """A row for each item as a whole, and then one for each of its counts."""
        for item in self.items:
            yield item.model_dump(exclude={"by_count"})
            yield from ({"item_id": item.item_id, **dict(each)} for each in item.by_count)


class GroupParameter(Group):
    mean: float
    sd: float | None


class ScheduleEffects(BaseModel):
    version: int
    parameter: Literal["xi", "b"] = Field(description="The one that the scheduled count moves.")
    by_keys: list[GroupParameter]


def of_records(connection: sa.Connection, bank: Bank, selection: Selection) -> ClassicalStatistics:
    found = classical_statistics(snapshot.take(connection, bank, selection).responses)
    return ClassicalStatistics(**asdict(found))


def schedule_effects(version: Version) -> ScheduleEffects:
    parameters = version.parameters()
    return ScheduleEffects.model_validate(
        {
            "version": version.version,
            "parameter": scheduled_parameter(parameters),
            "by_keys": parameter_by_keys(parameters),
        }
    )
