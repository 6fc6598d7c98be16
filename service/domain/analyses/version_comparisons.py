"""What a version would change, before it is activated. The result names no record or examinee."""

from typing import Any, ClassVar

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.engine.analysis import curve_changes, level_moves, score_changes
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.records.selection import RecordSelection, studied
from ogive.service.domain.results.decisions import Intent
from ogive.service.domain.results.issuing import Issuer
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.changes import Change, changes
from ogive.service.kit.schema import VersionNumber, example

_FIELDS = ("theta", "scale_score", "level")


class VersionComparisonRequest(RecordSelection):
    model_config = example({"version": 1})

    version: VersionNumber = Field(description="The version that might be activated.")
    from_version: VersionNumber | None = Field(
        None, description="By default, each record's due score is compared."
    )


class CurveChange(BaseModel):
    """Differences are the later less the earlier, over the earlier population."""

    item_id: str
    scheduled_options: int | None
    b50_shift: float | None
    mean_difference: float
    rms_difference: float


class ScoreChanges(BaseModel):
    """Of the later score less the earlier, among the records that have both."""

    records: int
    changed: int
    mean: float
    sd: float
    lowest: float
    p05: float
    median: float
    p95: float
    highest: float


class LevelMove(BaseModel):
    before: str | None
    after: str | None
    records: int


class VersionComparisonResult(BaseModel):
    same_scale: bool = Field(description="If not, differences in θ and in curves mean little.")
    records: int = Field(description="Each is as a rescore would leave it, whatever it was issued.")
    theta: ScoreChanges | None
    scale_score: ScoreChanges | None
    levels_changed: int
    levels: list[LevelMove] = Field(description="A null level is a record that gets none.")
    changes: list[Change] = Field(description="In all but curves. An absent item's status is null.")
    curves: list[CurveChange] = Field(description="Those that differ, the most first.")


class VersionComparison(Job):
    """How curves, and the stored records' scores and levels, differ between two versions.

    It issues nothing. To see whose level would change, start a scoring run with `dry_run`.
    """

    kind: ClassVar = "version_comparison"

    request: VersionComparisonRequest
    result: VersionComparisonResult | None


def prepare(
    connection: sa.Connection, bank: Bank, request: VersionComparisonRequest
) -> VersionComparisonRequest:
    """Refuse a comparison with a version that the bank does not have."""
    for number in (request.from_version, request.version):
        versions.settled_number(connection, bank, number)
    return request


def run(work: Work, request: VersionComparisonRequest) -> VersionComparisonResult:
    """Plan a rescore by each of the two versions, and compare them."""
    with work.reading() as (connection, bank):
        issuer = Issuer(connection, Scorers(), bank, brief=True)
        asked = request.from_version, request.version
        before, after = (
            issuer.scorer(issuer.editions.in_force(versions.chosen(bank, number))).version
            for number in asked
        )
        query = studied(bank, request)
        found: dict[str, tuple[list[Any], list[Any]]] = {field: ([], []) for field in _FIELDS}
        for cases in issuer.cases(query):
            for side, number in enumerate(asked):
                plans = issuer.plan(cases, Intent("scoring_run", number, rescore=True))
                results = [plan.decision.result for plan in plans]
                for field, columns in found.items():
                    columns[side].extend(each and each.score.get(field) for each in results)
            work.progress(len(found["theta"][0]) / bank.record_count)
    levels = level_moves(*found["level"])
    result = {
        "same_scale": before.scale == after.scale,
        "records": len(found["theta"][0]),
        "theta": score_changes(*np.array(found["theta"], float)),
        "scale_score": score_changes(*np.array(found["scale_score"], float)),
        "levels_changed": sum(move.records for move in levels if move.before != move.after),
        "levels": levels,
        "changes": list(changes(before, after)),
        "curves": curve_changes(before.parameters(), after.parameters()),
    }
    return VersionComparisonResult.model_validate(result, from_attributes=True)
