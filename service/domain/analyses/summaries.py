"""Pass rates and distributions of the scores that have been issued."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, Field, ValidationError, model_validator

from ogive.service.domain.analyses import groupings
from ogive.service.domain.analyses.distributions import GroupScores, Scores, summarise
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import anonymity, snapshot
from ogive.service.domain.records import attributes
from ogive.service.domain.records.selection import RecordSelection
from ogive.service.domain.records.tables import records
from ogive.service.domain.results.disclosure import Disclosure
from ogive.service.domain.results.ledger import WITH_CURRENT_SCORE
from ogive.service.domain.results.tables import scores
from ogive.service.domain.versions import versions
from ogive.service.kit.files import writing
from ogive.service.kit.schema import AT_COMMAS, AttributeName, Id, Moment, Schema, Text


class SummaryQuery(Schema):
    by: Annotated[list[AttributeName], AT_COMMAS] = Field(
        [], max_length=6, description=f"{groupings.DESCRIPTION} Separate several by commas."
    )
    attribute: list[Text] = Field(
        [], max_length=50, description="As name=value; several values of one name mean any of them."
    )
    form_id: Id | None = None
    taken_from: Moment | None = None
    taken_before: Moment | None = None
    first_attempts: bool = Field(False, description="Only each examinee's earliest record.")

    @model_validator(mode="after")
    def _selects_records(self) -> Self:
        try:
            self.selection()
        except ValidationError as error:
            fault = error.errors()[0]
            raise ValueError(
                "Write each attribute as name=value." if fault["loc"] else fault["ctx"]["error"]
            ) from None
        return self

    def selection(self) -> RecordSelection:
        """Turn the query's filters into a selection of records."""
        where = attributes.wanted(self.attribute)
        return RecordSelection(where=where, **self.model_dump(exclude={"by", "attribute"}))


class ScoreSummary(BaseModel):
    items: list[GroupScores] = Field(description="Only the groups that have a score.")
    by: list[str] = Field(exclude=True)

    def to_table(self) -> Iterator[writing.Part]:
        """Write a row for each group."""
        columns = [*(f"group.{name}" for name in self.by), "n"]
        return writing.from_rows([[group.row() for group in self.items]], columns)


def of_issued(
    connection: sa.Connection, bank: Bank, query: SummaryQuery, shown: Disclosure
) -> ScoreSummary:
    """Summarise the records' issued scores.

    Grouping by an attribute that the caller is not shown names only values that many share.
    """
    groupings.check(bank, query.by, "query.by[{}]")
    by = {name: groupings.named(connection, bank, name) for name in query.by}
    columns = scores.c["version", "reported", "level"]
    chosen = snapshot.select(
        bank, query.selection(), *columns, records.c.examinee_id, *(g.column for g in by.values())
    )
    rows: Iterable[Any] = connection.execute(chosen.select_from(WITH_CURRENT_SCORE).order_by(None))
    if not (scored := [row for row in rows if row[1] is not None]):
        return ScoreSummary(items=[], by=query.by)
    numbers, values, levels, examinee_ids, *groups = zip(*scored, strict=True)
    labels = {name: by[name].labels(own) for name, own in zip(by, groups, strict=True)}
    for name in (n for n in by if groupings.is_attribute(bank, n) and not shown.shows(n)):
        labels[name] = anonymity.pooled(labels[name], anonymity.number_people(examinee_ids))
    found = summarise(
        Scores(np.array(numbers), np.array(values, float), levels),
        [versions.summary(connection, bank, number) for number in set(numbers)],
        labels,
    )
    return ScoreSummary(items=found, by=query.by)
