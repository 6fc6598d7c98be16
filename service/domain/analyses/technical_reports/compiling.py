"""The technical report's job. Everything is read at one moment, and worked out afterwards."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import fmean

import sqlalchemy as sa

from ogive.engine import EngineError, Parameters
from ogive.engine.analysis import dif
from ogive.engine.analysis.schedule_luck import measure_luck
from ogive.engine.arrays import Indices
from ogive.engine.calibration.progress import Progress, stage
from ogive.service.domain.analyses import administration, classical, groupings, item_fits
from ogive.service.domain.analyses.administration import Administration
from ogive.service.domain.analyses.dif_runs import DifResult
from ogive.service.domain.analyses.distributions import summarise
from ogive.service.domain.analyses.groupings import Labels
from ogive.service.domain.analyses.technical_reports import history
from ogive.service.domain.analyses.technical_reports.precision import Rater
from ogive.service.domain.analyses.technical_reports.schemas import (
    MAX_GROUPINGS,
    Breakdown,
    Candidates,
    DifReport,
    ItemReport,
    TechnicalReportRequest,
    TechnicalReportResult,
)
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import anonymity, baseline, snapshot
from ogive.service.domain.calibrations.findings import ItemFit
from ogive.service.domain.calibrations.schemas import Sample, Selection
from ogive.service.domain.delivery import tunings
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.records import queries
from ogive.service.domain.records.selection import conditions, matching
from ogive.service.domain.records.tables import records
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.versions import link_errors, versions
from ogive.service.domain.versions.schemas import Version

MOST_USUAL_GROUPS = 12


def prepare(
    connection: sa.Connection, bank: Bank, request: TechnicalReportRequest
) -> TechnicalReportRequest:
    """Refuse a report by an attribute or a version that the bank does not have."""
    groupings.check(bank, request.by or (), "by[{}]")
    versions.settled_number(connection, bank, request.version)
    return request


def run(work: Work, request: TechnicalReportRequest) -> TechnicalReportResult:
    """Compile the report on the chosen records that the version can score."""
    with work.database.read() as connection:
        bank = banks.get(connection, work.bank_uuid)
        scorers, scoring = Scorers(), stage(work.progress, 0, 0.2)
        taken = administration.load(connection, scorers, bank, request.version, request, scoring)
        version = taken.version
        base = baseline.Baseline(version, scorers.catalogue(connection, bank))
        # With the pretest items, and any that have been retired since.
        every_item = Selection(
            **request.model_dump(include={*Sample.model_fields}), items=list(base.catalogue.slots)
        )
        data = snapshot.take(connection, bank, every_item, base.marking())
        data = data.of_records(taken.is_scored)
        by = _groupings(connection, bank, request, taken)
        people = snapshot.people(connection, bank, request)[taken.is_scored]
        sample = _sample(connection, bank, request, taken)
        steps = history.trace(connection, bank, version)
        chains = {n: link_errors.chain(connection, bank, own) for n, own in taken.versions.items()}
        tuned = {
            form_id: tunings.latest(connection, bank.uuid, version.version, form_id)
            for form_id in taken.adaptive_forms
        }
    parameters = base.parameters_for(data.responses)
    fit = item_fits.assess(parameters, data, partial(work.progress, 0.25))
    rater = Rater(taken, fit.population.for_engine(), tuned)
    forms = list(rater.forms(chains, partial(work.progress, 0.4)))
    attributes = {
        name: anonymity.group_labels(own, people)
        for name, own in by.items()
        if groupings.is_attribute(bank, name)
    }
    result = {
        "bank_title": bank.title,
        "version": steps[-1].version,
        "models": list(dict.fromkeys([version.model, *(curve.model for curve in version.curves)])),
        "warnings": fit.warnings,
        "sample": sample,
        "population": fit.population,
        "rates_own_examinees": True,
        "scores": summarise(taken.scores, [version], {})[0],
        "breakdowns": [_breakdown(taken, name, own, people) for name, own in by.items()],
        "precision": rater.overall(forms, lambda _: work.progress(0.5)),
        "forms": forms,
        "domains": list(rater.domains()),
        "items": list(_items(version, parameters, data, fit.item_fit)),
        "dif": list(_dif(parameters, data, attributes, stage(work.progress, 0.7, 1))),
        "luck": measure_luck(rater.parameters, rater.measuring, base.calibrated_on()),
        "history": steps,
    }
    return TechnicalReportResult.model_validate(result, from_attributes=True)


def _groupings(
    connection: sa.Connection, bank: Bank, request: TechnicalReportRequest, taken: Administration
) -> dict[str, Labels]:
    found = {}
    for name in ("form", "attempt", *bank.attribute_names) if request.by is None else request.by:
        labels = taken.among_scored(groupings.labels(connection, bank, request, name))
        most = MOST_USUAL_GROUPS if groupings.is_attribute(bank, name) else len(labels)
        if request.by or 2 <= len(set(labels) - {None}) <= most:
            found[name] = labels
        if len(found) == MAX_GROUPINGS:
            break
    return found


def _breakdown(taken: Administration, name: str, labels: Labels, people: Indices) -> Breakdown:
    """Groups of few people are pooled, and are left out if even the pool has few."""
    pooled = anonymity.pooled(labels, people)
    groups = summarise(taken.scores, [taken.version], {name: pooled})
    shown = anonymity.shared(pooled, people)
    return Breakdown(by=name, groups=[group for group in groups if group.group[name] in shown])


def _sample(
    connection: sa.Connection, bank: Bank, request: TechnicalReportRequest, taken: Administration
) -> Candidates:
    chosen = snapshot.select(bank, request, records.c.examinee_id, records.c.taken_at)
    rows = taken.among_scored(connection.execute(chosen).all())
    examinees = Counter(row.examinee_id for row in rows)
    moments = [row.taken_at for row in rows if row.taken_at]
    is_held = ~records.c.voided & sa.not_(sa.and_(*conditions(bank, request)))
    absent = queries.select(bank, *matching(bank, request)).with_only_columns(
        sa.func.count().filter(records.c.voided), sa.func.count().filter(is_held)
    )
    voided, held = connection.execute(absent).one()
    issued = [sitting for sitting in taken.sittings if sitting.is_issued]
    return Candidates(
        records=len(rows),
        examinees=examinees.pop(None, 0) + len(examinees),
        left_out=len(taken.is_scored) - len(rows),
        voided=voided,
        held=held,
        versions=sorted(taken.versions),
        issued=len(issued),
        issued_another_level=sum(sitting.level != sitting.issued_level for sitting in issued),
        first_taken_at=min(moments, default=None),
        last_taken_at=max(moments, default=None),
    )


def _items(
    version: Version, parameters: Parameters, data: snapshot.Snapshot, fit: ItemFit
) -> Iterator[ItemReport]:
    items = {item.id: item for item in (*data.catalogue.items, *version.items)}
    statuses = (
        {item.id: item.status for item in version.items}
        | dict.fromkeys(version.excluded_items, "excluded")
        | dict.fromkeys(version.credited_items, "credited")
    )
    fits, places = {each.item_id: each for each in fit.items}, defaultdict(list)
    for curve in version.curves:
        if curve.b50 is not None:
            places[curve.item_id].append(curve.b50)
    for figures in classical.of_snapshot(data, parameters).items:
        item, own = items[figures.item_id], fits.get(figures.item_id)
        yield ItemReport(
            **dict(figures),
            status=statuses.get(item.id, "uncalibrated"),
            domain=item.domain,
            max_score=item.max_score,
            has_points=item.has_points,
            b50=fmean(places[item.id]) if places[item.id] else None,
            infit=own.infit if own else None,
            outfit=own.outfit if own else None,
        )


def _dif(
    parameters: Parameters, data: snapshot.Snapshot, by: dict[str, Labels], progress: Progress
) -> Iterator[DifReport]:
    for done, (name, labels) in enumerate(by.items()):
        own = stage(progress, done / len(by), (done + 1) / len(by))
        try:
            found = dif(parameters, data.responses, labels, progress=own)
        except EngineError as error:
            yield DifReport(attribute=name, result=None, error=str(error))
        else:
            result = DifResult.model_validate(found, from_attributes=True)
            result.items = [each for each in result.items if each.needs_review]
            yield DifReport(attribute=name, result=result, error=None)
