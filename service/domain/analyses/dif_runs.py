"""DIF between groups of records, and drift over time or against a version."""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, Field, model_validator

from ogive import engine
from ogive.engine.analysis import Flagging, dif, drift
from ogive.engine.analysis.dif.detection import EVERYONE, MAX_GROUPS, large_groups
from ogive.engine.calibration.progress import stage
from ogive.engine.errors import TooLittleData
from ogive.service.domain.analyses import groupings
from ogive.service.domain.banks import items
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import baseline, snapshot
from ogive.service.domain.calibrations.findings import Difference
from ogive.service.domain.calibrations.schemas import ItemChoice, Selection
from ogive.service.domain.calibrations.warnings import Warnings
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.records.tables import records
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.kit.schema import AttributeName, Moment, Text, VersionNumber, example

_USUAL = Flagging()
_FITTING = 0.3  # of the work, where the curves are fitted first


class DifRequest(Selection):
    """Groups come from `attribute`, `period` or `split_at`. With none: drift from the version.

    If that was calibrated here, and neither `where` nor a period chooses the records, those stored
    before it was made are left out, as long as 20 others are left.
    """

    model_config = example({"attribute": "cohort"})

    attribute: AttributeName | None = Field(None, description="A group for each of its values.")
    period: Literal["year", "quarter", "month"] | None = Field(
        None, description="A group for each, by `taken_at` in UTC."
    )
    split_at: Annotated[list[Moment], Field(min_length=1, max_length=MAX_GROUPS - 1)] | None = (
        Field(None, description="The moments at which one group ends and the next begins.")
    )
    reference: Text | None = Field(
        None, description="A group's label. By default the largest group, or the earliest period."
    )
    against_version: bool = Field(
        False, description="Compare each group with the version's curves."
    )
    version: VersionNumber | None = Field(None, description="By default, the active version.")
    model: ModelName | None = Field(
        None, description="In place of a version: fit this model to all the groups together."
    )
    anchors: ItemChoice | None = Field(None, description="Judge items against these alone.")
    false_discovery_rate: float = Field(_USUAL.false_discovery_rate, gt=0, le=0.5)
    min_effect: float = Field(
        _USUAL.min_effect, ge=0, le=1, description="The least `rms_difference` that is flagged."
    )

    @property
    def has_groups(self) -> bool:
        return bool(self.attribute or self.period or self.split_at)

    @model_validator(mode="after")
    def _makes_one_comparison(self) -> Self:
        if sum(map(bool, (self.attribute, self.period, self.split_at))) > 1:
            raise ValueError("Send only one of attribute, period and split_at.")
        if self.model and self.version:
            raise ValueError("Send only one of version and model.")
        self.against_version = self.against_version or not self.has_groups
        if self.against_version and (self.model or self.reference is not None):
            raise ValueError(
                "model and reference apply only when groups are compared with each other. Define "
                "the groups with attribute, period or split_at, and leave against_version out."
            )
        return self


class Group(BaseModel):
    """`mean` and `sd` are of ability, with the items that differ set aside."""

    label: str
    records: int
    items_compared: int
    mean: float
    sd: float
    anchors: list[str] = Field([], description="The items that its others were judged against.")
    mean_on_all_items: float | None = Field(None, description="With no item set aside.")


class DifResult(BaseModel):
    reference: str | None = Field(description="Null where it is the version's curves.")
    groups: list[Group]
    records_left_out: int = Field(
        description="In no group, in one of fewer than 20 records, or older than the version."
    )
    flagged: list[str]
    anchors: list[str] = Field([], description="Those that served in every group that had them.")
    warnings: Warnings = []
    items: list[Difference] = Field(
        description="For each group. The flagged ones come first, and among them C and then B."
    )


class DifRun(Job):
    """Finds items that differ between groups, over time, or from a version. It changes nothing."""

    kind: ClassVar = "dif_run"

    request: DifRequest
    result: DifResult | None


def prepare(connection: sa.Connection, bank: Bank, request: DifRequest) -> DifRequest:
    """Refuse unknown items or anchors, and settle the version unless a model is to be fitted."""
    catalogue = items.catalogue(connection, bank)
    snapshot.selected_items(catalogue, request)
    catalogue.require(request.anchors or (), "anchors[{}]")
    if request.model:
        return request
    number = versions.settled_number(connection, bank, request.version)
    return request.model_copy(update={"version": number})


def run(work: Work, request: DifRequest) -> DifResult:
    """Compare the items between groups, or with the version's curves, on one snapshot."""
    with work.reading() as (connection, bank):
        base = None if request.model else baseline.read(connection, bank, request.version)
        marking = base.marking() if base else None
        data = snapshot.take(connection, bank, request, marking)
        groups = _groups(connection, bank, request)
    responses = data.responses
    if base:
        parameters = base.parameters_for(responses)
    else:
        parameters = engine.calibrate(
            responses,
            str(request.model),
            forms=data.forms,
            standard_errors=False,
            progress=stage(work.progress, 0, _FITTING),
        ).parameters
    options: dict[str, Any] = {
        "anchors": request.anchors,
        "flagging": Flagging(request.false_discovery_rate, request.min_effect),
        "progress": stage(work.progress, _FITTING, 1),
    }
    if base and request.against_version:
        if not (request.has_groups or large_groups(parameters, responses, groups)):
            groups = [EVERYONE] * len(responses)  # too few are fresh
        found = drift(parameters, responses, groups, calibrated_on=base.calibrated_on(), **options)
    else:
        reference = request.reference
        if reference is None and not request.attribute:  # periods' labels sort by date
            reference = min(large_groups(parameters, responses, groups), default=None)
        found = dif(parameters, responses, groups, reference, **options)
    return DifResult.model_validate(found, from_attributes=True)


def _groups(connection: sa.Connection, bank: Bank, request: DifRequest) -> list[str | None]:
    """Each record's label, in a snapshot's order."""
    if not request.has_groups:
        origin = versions.origin(connection, bank, versions.chosen(bank, request.version))
        fresh = snapshot.fresh(connection, bank, request, origin.version)
        fresh |= origin.source.kind == "import"  # such curves owe nothing to our records
        return [EVERYONE if is_fresh else None for is_fresh in fresh.tolist()]
    if request.attribute:
        return snapshot.attribute(connection, bank, request, request.attribute)
    values = list(connection.scalars(snapshot.select(bank, request, records.c.taken_at)))
    if not any(values):
        raise TooLittleData(
            f"None of the {len(values):,} records chosen has a taken_at, so they cannot be "
            "grouped by time. Group them by an attribute instead."
        )
    labels = {moment: _period(moment, request) for moment in set(values) - {None}}
    return [labels.get(moment) for moment in values]


def _period(moment: datetime, request: DifRequest) -> str:
    if not request.split_at:
        return groupings.period(str(request.period), moment)
    start = max((split for split in request.split_at if split <= moment), default=None)
    word, edge = ("from", start) if start else ("before", min(request.split_at))
    return f"{word} {edge.astimezone(UTC).isoformat().replace('+00:00', 'Z')}"
