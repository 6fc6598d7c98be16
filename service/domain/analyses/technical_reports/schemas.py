"""A technical report as it is stored and sent. It names no record and no examinee."""

from datetime import datetime
from operator import not_
from typing import Annotated, ClassVar

from pydantic import BaseModel, Field

from ogive.service.domain.analyses import groupings
from ogive.service.domain.analyses.classical import ItemFigures
from ogive.service.domain.analyses.dif_runs import DifResult
from ogive.service.domain.analyses.distributions import GroupScores
from ogive.service.domain.banks.schemas import RawScore
from ogive.service.domain.calibrations.findings import Link
from ogive.service.domain.calibrations.schemas import Sample
from ogive.service.domain.calibrations.warnings import Warnings
from ogive.service.domain.forms.minimums import FormMinimum
from ogive.service.domain.forms.schemas import ConversionTable, LinkedCut
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.versions.changes import Change
from ogive.service.domain.versions.schemas import Population, VersionSummary
from ogive.service.kit.schema import AttributeName, Label, VersionNumber, example

MAX_GROUPINGS = 8


class TechnicalReportRequest(Sample):
    model_config = example({"title": "Spring 2027", "by": ["cohort"]})

    title: Label | None = Field(None, description="What the administration is called.")
    version: VersionNumber | None = Field(
        None, description="By default, each record gets its due score."
    )
    by: Annotated[list[AttributeName], Field(max_length=MAX_GROUPINGS)] | None = Field(
        None,
        description=f"{groupings.DESCRIPTION} Each gets pass rates, and an attribute DIF too. By "
        "default the form, the attempt, and the attributes that make 2 to 12 groups.",
    )


class Candidates(BaseModel):
    records: int = Field(description="That the version scores. The report is about these.")
    examinees: int = Field(description="A record with no examinee_id counts as one.")
    left_out: int = Field(description="Chosen, but not scored, or left out for a score of zero.")
    voided: int
    held: int = Field(0, description="For a reason, and so left out.")
    versions: list[int] = Field([], description="That give the scores. The latest rates the items.")
    issued: int = Field(description="How many of the records have been issued a score.")
    issued_another_level: int = Field(description="Than this version gives them.")
    first_taken_at: datetime | None
    last_taken_at: datetime | None


class Breakdown(BaseModel):
    by: str
    groups: list[GroupScores] = Field(description="Values that under 5 people have are pooled.")


class CutPrecision(LinkedCut):
    se: float | None = Field(description="The conditional standard error of θ at the cut.")
    accuracy: float = Field(description="By simulating these examinees' abilities.")
    consistency: float
    sample_accuracy: float | None = Field(
        description="From these records: the mean chance that true θ is on the side they were put."
    )
    raw_score: RawScore | None = Field(None, description="What the cut takes on this form.")
    minimums: list[FormMinimum] = Field([], exclude_if=not_, description="It takes these too.")


class Precision(BaseModel):
    records: int
    items: float = Field(description="The mean number that count in a sitting.")
    alpha: float | None = Field(description="Or KR-20. Over several forms, their weighted mean.")
    marginal_reliability: float | None = Field(description="Among these examinees.")


class DomainPrecision(Precision):
    domain: str
    p_value: float = Field(description="The share of the points that was earned.")


class ExamPrecision(Precision):
    cuts: list[CutPrecision]


class FormReport(ExamPrecision):
    form_id: str | None = Field(description="Null where its records name none.")
    max_score: RawScore
    raw_mean: float
    raw_sd: float
    raw_counts: dict[RawScore, int] = Field(description="How many records have each raw score.")
    conversion: ConversionTable


class ItemReport(ItemFigures):
    """The last three are null for an item that the version lacks."""

    status: str
    domain: str | None
    max_score: RawScore
    has_points: bool = Field(False, description="Whether it is scored otherwise than as 0 or 1.")
    b50: float | None = Field(description="For a DOMC item, the mean over its scheduled counts.")
    infit: float | None
    outfit: float | None


class DifReport(BaseModel):
    attribute: str
    result: DifResult | None = Field(description="With only the items that are flagged, B or C.")
    error: str | None = Field(description="Why there is no result.")


class LuckOfTheDraw(BaseModel):
    """What the positions of DOMC keys did to these records, in raw points."""

    sd_in_raw_scores: float
    sd_left: float = Field(description="Once each response is judged by its own count's curve.")
    worst: float
    best: float


class Step(BaseModel):
    """A version in the line that leads to the report's own."""

    version: VersionSummary
    calibrated_on: int | None = Field(description="Records, if it came from a calibration.")
    estimator: str | None
    link: Link | None
    changes: list[Change] = Field(description="From the version before, in all but curves.")


class TechnicalReportResult(BaseModel):
    bank_title: str | None
    version: VersionSummary
    models: list[str] = Field(description="The version's, and any others that its items follow.")
    warnings: Warnings
    sample: Candidates
    population: Population = Field(description="Of these examinees, on the version's scale.")
    rates_own_examinees: bool = Field(
        False,
        description="False in a report from before release 0.3.0, whose marginal reliability, "
        "accuracy and consistency are of the version's population.",
    )
    scores: GroupScores
    breakdowns: list[Breakdown]
    precision: ExamPrecision = Field(description="Over all the sittings, whatever their items.")
    forms: list[FormReport] = Field(description="Up to 20, each taken by at least 20 records.")
    domains: list[DomainPrecision]
    items: list[ItemReport]
    dif: list[DifReport]
    luck: LuckOfTheDraw | None = Field(description="Null without DOMC items.")
    history: list[Step] = Field(description="From the first version on the scale.")


class TechnicalReport(Job):
    """Reliability, pass rates, item statistics, DIF and history, for chosen records.

    It changes nothing. GET /v1/technical-reports/{id}/report gives it as a printable page.
    """

    kind: ClassVar = "technical_report"

    request: TechnicalReportRequest
    result: TechnicalReportResult | None
