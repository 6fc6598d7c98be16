"""What a panel needs to set a cut: where the items lie, and who would pass at each score."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.engine.analysis.locations import expected_raw_scores, item_locations
from ogive.engine.arrays import Floats, Indices
from ogive.engine.errors import TooLarge, TooLittleData
from ogive.engine.points import as_step, in_parts, parts_of
from ogive.service.domain.analyses import administration, groupings
from ogive.service.domain.analyses.administration import Administration
from ogive.service.domain.analyses.distributions import finest_step, metric_of, round_values
from ogive.service.domain.banks.schemas import Bank, RawScore
from ogive.service.domain.calibrations.schemas import Sample
from ogive.service.domain.forms.schemas import Form
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.reporting import Points
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict, Invalid
from ogive.service.kit.files import writing
from ogive.service.kit.schema import AttributeName, Id, Schema, VersionNumber, example

MAX_GROUPS = 60
_USUAL_CUTS = 60

CutMetric = Literal["scale_score", "theta", "raw_score"]


class LocationsQuery(Schema):
    form_id: Id | None = Field(None, description="By default, all the items that count.")


class ItemLocation(BaseModel):
    """A location is null if no θ gives that chance, as when guessing alone exceeds it."""

    item_id: str
    domain: str | None
    score: RawScore = Field(description="The chances are of earning this many points or more.")
    rp50: float | None = Field(description="The θ at which the chance is 0.50.")
    rp67: float | None = Field(description="The θ at which it is 0.67.")
    rp50_scale_score: float | None
    rp67_scale_score: float | None
    rp50_raw_score: float | None = Field(description="The raw score that is expected at `rp50`.")
    rp67_raw_score: float | None = Field(description="Likewise. It can be stated as a raw cut.")


class ItemLocations(BaseModel):
    version: int
    max_score: RawScore = Field(description="What the raw scores are out of.")
    items: list[ItemLocation] = Field(description="By rising RP67.")

    def to_table(self) -> Iterator[writing.Part]:
        """Write the locations as a table."""
        return writing.from_rows([list(map(dict, self.items))])


class ImpactRequest(Sample):
    model_config = example({"metric": "theta", "cuts": [-0.5, 0, 0.5], "by": "cohort"})

    version: VersionNumber | None = Field(None, description="By default, the active version.")
    metric: CutMetric | None = Field(
        None, description="By default the scale score, or θ if the version has no scale."
    )
    cuts: Annotated[list[Points], Field(min_length=1, max_length=1000)] | None = Field(
        None, description="By default, round values across the records' scores."
    )
    by: AttributeName | None = Field(None, description=groupings.DESCRIPTION)


class GroupImpact(BaseModel):
    group: str | None
    records: int
    passed: int
    pass_rate: float


class CutImpact(BaseModel):
    cut: float = Field(description="The lowest score that passes.")
    passed: int
    pass_rate: float
    groups: list[GroupImpact]


class ImpactTable(BaseModel):
    version: int
    metric: CutMetric
    records: int
    records_left_out: int = Field(
        description="Incomplete or unscored ones and, for raw scores, those on another form."
    )
    form_id: str | None = Field(description="Raw scores are out of the commonest form.")
    missed_minimums: int | None = Field(
        None,
        exclude_if=lambda count: count is None,
        description="If the version's first cut has minimums: the records that miss one, and so "
        "pass at none of these cuts.",
    )
    items: list[CutImpact]

    def to_table(self) -> Iterator[writing.Part]:
        """Write a row for each cut, with a column for each group's pass rate."""
        rows = [
            {self.metric: cut.cut, "passed": cut.passed, "pass_rate": cut.pass_rate}
            | {f"pass_rate.{each.group or '(none)'}": each.pass_rate for each in cut.groups}
            for cut in self.items
        ]
        return writing.from_rows([rows])


def locate_items(version: Version, form: Form | None) -> ItemLocations:
    """List the items from easiest to hardest, with the scores that a bookmark at each means.

    A credited item is right for all, so it lies nowhere, and adds its points to every raw score.
    """
    counted = version.split(form.items).counted if form else version.counted_items()
    parameters = version.parameters().only(set(counted) - set(version.credited_items))
    if not parameters.items:
        raise Conflict(f"Version {version.version} counts none of these items.")
    (labels, rp50), (_, rp67) = (item_locations(parameters, chance) for chance in (0.5, 0.67))
    scale = version.reporting and version.reporting.scale
    on_scale, domains = scale and scale.for_engine(), {i.id: i.domain for i in version.items}
    max_score = sum(item.max_score for item in version.parameters().only(counted).items)
    credit = max_score - sum(item.max_score for item in parameters.items)
    located = {
        name: (theta, credit + expected_raw_scores(parameters, np.nan_to_num(theta)))
        for name, theta in (("rp50", rp50), ("rp67", rp67))
    }
    rows = []
    # Rounded, so that equally hard items keep their order.
    for at in np.argsort(np.nan_to_num(rp67.round(9), nan=-np.inf), kind="stable"):
        (item_id, score), row = labels[at], dict[str, Any]()
        for name, columns in located.items():
            theta, raw_score = (float(column[at]) for column in columns)
            exists = not np.isnan(theta)
            row[name] = round(theta, 6) if exists else None
            row[f"{name}_scale_score"] = on_scale.score(theta) if on_scale and exists else None
            row[f"{name}_raw_score"] = round(raw_score, 2) if exists else None
        rows.append(ItemLocation(item_id=item_id, domain=domains[item_id], score=score, **row))
    return ItemLocations(version=version.version, max_score=max_score, items=rows)


def impact_table(
    connection: sa.Connection, scorers: Scorers, bank: Bank, request: ImpactRequest
) -> ImpactTable:
    """Score the chosen records, and count the complete ones that pass at each cut, by group."""
    groupings.check(bank, [request.by] if request.by else [], "by")
    version = versions.summary(connection, bank, versions.chosen(bank, request.version))
    metric = request.metric or metric_of(version)
    if metric == "scale_score" and metric_of(version) != metric:
        message = f"Version {version.version} has no scale. Use theta or raw_score."
        raise Invalid.at("metric", "no_scale", message)
    taken = administration.load(connection, scorers, bank, version.version, request)
    form_id, judged = _judged(taken, metric)
    scores = taken.column("score" if metric == "scale_score" else metric)[judged]
    stated = request.cuts
    if stated and metric == "raw_score":
        parts = parts_of(np.unique(scores).tolist())
        stated = [as_step(cut, parts) or cut for cut in stated]
    cuts = np.unique(stated or _usual_cuts(scores, metric, finest_step(version)))
    missed = None
    if taken.scorer.reporting.cuts and taken.scorer.reporting.cuts[0].minimums:
        is_met = taken.scorer.minimums.met(taken.responses.take(judged))[0]
        scores, missed = np.where(is_met, scores, -np.inf), int(np.count_nonzero(~is_met))
    members = defaultdict(list)
    if request.by:
        labels = taken.among_scored(groupings.labels(connection, bank, request, request.by))
        for place, record in enumerate(judged.tolist()):
            members[labels[record]].append(place)
    if len(members) > MAX_GROUPS:
        raise TooLarge(f"That makes {len(members):,} groups, and the limit is {MAX_GROUPS}.")
    by_group = [
        [GroupImpact(group=label, records=len(own), **row) for row in _passing(scores[own], cuts)]
        for label, own in sorted(members.items(), key=lambda pair: (not pair[0], pair[0] or ""))
    ]
    return ImpactTable(
        version=version.version,
        metric=metric,
        records=len(scores),
        records_left_out=len(taken.is_scored) - len(scores),
        form_id=form_id,
        missed_minimums=missed,
        items=[
            CutImpact(cut=cut, groups=groups, **row)
            for cut, row, *groups in zip(
                cuts.tolist(), _passing(scores, cuts), *by_group, strict=True
            )
        ],
    )


def _judged(taken: Administration, metric: CutMetric) -> tuple[str | None, Indices]:
    """The records whose scores compare, and their form if it must be one."""
    complete = np.flatnonzero(taken.column("is_complete"))
    if not len(complete):
        raise TooLittleData("None of the records chosen is complete, so none could pass.")
    if metric != "raw_score":
        return None, complete
    for form in taken.commonest_forms(1):
        return form.form_id, form.records
    message = "Raw scores on an adaptive or drawn form do not compare. Use theta or scale_score."
    raise Invalid.at("metric", "adaptive_form", message)


def _usual_cuts(scores: Floats, metric: CutMetric, finest: float) -> Floats:
    if metric == "raw_score":
        parts = parts_of(np.unique(scores).tolist())
        low, high = in_parts([scores.min(), scores.max()], parts).clip(1)
        return np.arange(low, high + 1) / parts
    return round_values(scores, _USUAL_CUTS, finest if metric == "scale_score" else 0.01)


def _passing(scores: Floats, cuts: Floats) -> list[dict[str, Any]]:
    passed = len(scores) - np.sort(scores).searchsorted(cuts)
    return [{"passed": n, "pass_rate": round(n / len(scores), 4)} for n in passed.tolist()]
