"""Choosing some of a bank's records, for a job to work on."""

from typing import Annotated, Any, Self

import sqlalchemy as sa
from pydantic import Field, model_validator

from ogive.engine.errors import TooLittleData
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import holds, queries, uploads
from ogive.service.domain.records.tables import records
from ogive.service.kit.bulk import is_among
from ogive.service.kit.errors import Faults, Invalid, NotFound
from ogive.service.kit.schema import AttributeName, Id, Label, Moment, Schema

AttributeValues = Label | Annotated[list[Label], Field(min_length=1, max_length=100)]
RecordIds = Annotated[list[Id], Field(max_length=10_000)]


class RecordSelection(Schema):
    """Which of a bank's records to use."""

    where: dict[AttributeName, AttributeValues] = Field(
        {}, max_length=50, description="Each attribute must have the value, or one of the values."
    )
    form_id: Id | None = Field(None, description="Only the records that name this form.")
    taken_from: Moment | None = Field(None, description="Leaves out records with no `taken_at`.")
    taken_before: Moment | None = Field(None, description="Likewise.")
    first_attempts: bool = Field(
        False, description="Only each examinee's earliest record in the whole bank."
    )
    hold_reason: Label | None = Field(None, description="Only the records that are held for this.")
    upload_id: Id | None = Field(None, description="Only those that this upload made or replaced.")
    record_ids: RecordIds | None = Field(None, description="Only these records.")
    without_record_ids: RecordIds = Field([], description="Leaves these records out.")

    @model_validator(mode="after")
    def _period_runs_forward(self) -> Self:
        if self.taken_from and self.taken_before and self.taken_from >= self.taken_before:
            raise ValueError("taken_from must be earlier than taken_before.")
        return self

    @property
    def names_a_cohort(self) -> bool:
        """Whether it picks a group of sittings. A form does not, as it can be given for years."""
        named = self.where, self.taken_from, self.taken_before, self.upload_id, self.record_ids
        return any(named)

    @property
    def wanted(self) -> dict[str, list[str]]:
        """`where`, with a list of values for every attribute."""
        return {name: [v] if isinstance(v, str) else v for name, v in self.where.items()}


def conditions(bank: Bank, selection: RecordSelection) -> list[queries.Condition]:
    """Choose records to study. Those held for a reason are left out, unless that is asked for."""
    undoubted = [] if selection.hold_reason else [records.c.hold_reason.is_(None)]
    return [*matching(bank, selection), *undoubted]


def studied(bank: Bank, selection: RecordSelection) -> sa.Select[Any]:
    """Make the query for the records that an analysis uses: those chosen, less the voided."""
    return queries.select(bank, ~records.c.voided, *conditions(bank, selection))


def matching(bank: Bank, selection: RecordSelection) -> list[queries.Condition]:
    """Choose records to act on, whether or not they are held or voided."""
    found = [queries.with_attributes(bank, selection.wanted)]
    if selection.hold_reason:
        found.append(holds.has(selection.hold_reason))
    if selection.upload_id:
        found.append(uploads.stored_by(selection.upload_id))
    if selection.record_ids is not None:
        found.append(is_among(records.c.id, selection.record_ids))
    if selection.without_record_ids:
        found.append(sa.not_(is_among(records.c.id, selection.without_record_ids)))
    if selection.form_id:
        found.append(records.c.form_id == selection.form_id)
    if selection.taken_from:
        found.append(records.c.taken_at >= selection.taken_from)
    if selection.taken_before:
        found.append(records.c.taken_at < selection.taken_before)
    if selection.first_attempts:
        found.append(records.c.number.in_(_attempts(bank, first=True)))
    return found


def check(connection: sa.Connection, bank: Bank, selection: RecordSelection) -> None:
    """Refuse a selection that names a record or an upload that the bank does not have."""
    faults = Faults()
    for field in ("record_ids", "without_record_ids"):
        ids = getattr(selection, field) or []
        named = sa.select(records.c.id).where(queries.named(bank.uuid, ids))
        stored = set(connection.scalars(named) if ids else ())
        for at in (at for at, record_id in enumerate(ids) if record_id not in stored):
            message = f"The bank has no record {ids[at]!r}."
            faults.add("unknown_record", message, {"path": f"{field}[{at}]"})
    faults.raise_any()
    try:
        if selection.upload_id:
            uploads.find(connection, bank, selection.upload_id)
    except NotFound as error:
        raise Invalid.at("upload_id", "unknown_upload", error.detail) from None


def require_matches(connection: sa.Connection, bank: Bank, selection: RecordSelection) -> None:
    """Name a part of `where` that no record meets, since it is likely to be misspelt."""
    for name, values in selection.wanted.items():
        having = queries.select(bank, queries.with_attributes(bank, {name: values}))
        if connection.execute(having.limit(1)).first() is None:
            raise TooLittleData(
                f"No record has the attribute {name!r} with any of the values that `where` gives "
                "for it. Check the spelling."
            )
    if selection.form_id and not queries.names_form(connection, bank, selection.form_id):
        raise TooLittleData(
            f"No record names the form {selection.form_id!r}. Check the spelling, or leave "
            "form_id out."
        )
    if selection.hold_reason and not holds.is_known(connection, bank, selection.hold_reason):
        raise TooLittleData("No record has been held for this hold_reason. Check the spelling.")


def repeat_attempts(connection: sa.Connection, bank: Bank) -> set[int]:
    """The numbers of the records that `first_attempts` leaves out."""
    return set(connection.scalars(_attempts(bank, first=False)))


def _attempts(bank: Bank, first: bool) -> sa.Select[tuple[int]]:
    """Select the numbers of the first attempts, or of the others.

    They are judged over the whole bank, or a retake would pass for a first in a later period.
    """
    every = records.alias()
    when = sa.func.coalesce(every.c.taken_at, every.c.stored_at)
    attempt = sa.func.row_number().over(
        partition_by=every.c.examinee_id, order_by=[when, every.c.number]
    )
    attempts = (
        sa.select(every.c.number, every.c.examinee_id, attempt.label("attempt"))
        .where(every.c.bank == bank.uuid, ~every.c.voided)
        .subquery()
    )
    is_first = (attempts.c.attempt == 1) | attempts.c.examinee_id.is_(None)
    return sa.select(attempts.c.number).where(is_first if first else ~is_first)
