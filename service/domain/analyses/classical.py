"""Classical statistics of a bank's records, and a version's parameters by number of keys."""

from collections.abc import Iterator
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.engine import Parameters
from ogive.engine.analysis.classical import (
    classical_statistics,
    parameter_by_keys,
    scheduled_parameter,
)
from ogive.engine.analysis.options import better_key
from ogive.engine.analysis.reliability import coefficient_alpha
from ogive.engine.blocks import ItemSets
from ogive.engine.calibration.rest_abilities import RestAbilities
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import answers, snapshot
from ogive.service.domain.calibrations.baseline import Baseline
from ogive.service.domain.calibrations.findings import Option
from ogive.service.domain.calibrations.schemas import Selection
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.files import writing
from ogive.service.kit.schema import example

OMITTED = "(omitted)"  # as an option, where null would look like the item as a whole


class StatisticsRequest(Selection):
    model_config = example({"items": ["q18", "q19", "q20"]})


class Figures(BaseModel):
    n: int = Field(description="Responses. An omitted item is wrong; one not reached is left out.")
    p_value: float | None = Field(description="The share right, or the share of the points earned.")
    item_total: float | None = Field(
        description="Correlation with the record's share right; in an adaptive test, its θ."
    )
    item_rest: float | None = Field(description="The same, without this item.")


class CountFigures(Figures):
    scheduled_options: int


class ItemFigures(Figures):
    item_id: str
    by_count: list[CountFigures]
    options: list[Option] = Field(description="Empty unless the item's answers are stored.")
    better_key: str | None = Field(description="A distractor that behaves like a key.")


class Group(BaseModel):
    keys: int
    scheduled_options: int
    items: int


class GroupFigures(Figures, Group):
    """Means over the DOMC items that have responses at this count."""


class ClassicalStatistics(BaseModel):
    records: int
    alpha: float | None = Field(description="Or KR-20. Null unless all had the same items.")
    items: list[ItemFigures]
    by_keys: list[GroupFigures]

    def to_table(self) -> Iterator[writing.Part]:
        """Write the figures as a table."""
        columns = ["item_id", "scheduled_options", *Figures.model_fields]
        return writing.from_rows([list(self._rows())], columns)

    def _rows(self) -> Iterator[dict[str, Any]]:
        """A row for each item as a whole, and then one for each of its counts and options."""
        for item in self.items:
            yield item.model_dump(exclude={"by_count", "options"})
            yield from ({"item_id": item.item_id, **dict(each)} for each in item.by_count)
            for each in item.options:
                row = each.model_dump(exclude={"by_ability"})
                yield {"item_id": item.item_id, **row, "option": each.option or OMITTED}


class GroupParameter(Group):
    mean: float
    sd: float | None


class ScheduleEffects(BaseModel):
    version: int
    parameter: Literal["xi", "b"] = Field(description="The one that the scheduled count moves.")
    by_keys: list[GroupParameter]


def of_records(connection: sa.Connection, bank: Bank, selection: Selection) -> ClassicalStatistics:
    """Describe the chosen records' items. Where those follow ability, the active version helps."""
    data, parameters = snapshot.take(connection, bank, selection), None
    if bank.active_version and len(ItemSets.from_responses(data.responses).sizes) > 1:
        base = Baseline(versions.get(connection, bank, bank.active_version), data.catalogue)
        parameters = base.parameters_for(data.responses)
    return of_snapshot(data, parameters)


def of_snapshot(data: snapshot.Snapshot, parameters: Parameters | None) -> ClassicalStatistics:
    """Describe a snapshot's items. Without `parameters`, every design counts as fixed."""
    abilities = RestAbilities.where_needed(parameters, data.responses) if parameters else None
    found = vars(classical_statistics(data.responses, abilities))
    options = answers.options(data, abilities)
    doubted = answers.in_doubt(options, abilities)
    for item in found["items"]:
        item["options"] = options.get(item["item_id"], [])
        rival = better_key(doubted.get(item["item_id"], ()))
        item["better_key"] = rival and rival.option
    found["alpha"] = coefficient_alpha(data.responses)
    return ClassicalStatistics.model_validate(found, from_attributes=True)


def schedule_effects(version: Version) -> ScheduleEffects:
    """Average the parameter that the scheduled count moves, by number of keys and count."""
    parameters = version.parameters()
    return ScheduleEffects.model_validate(
        {
            "version": version.version,
            "parameter": scheduled_parameter(parameters),
            "by_keys": parameter_by_keys(parameters),
        }
    )
