"""The comparison job: its calibrations are stored all at once or not at all."""

from dataclasses import asdict

import sqlalchemy as sa

from ogive.engine import analysis
from ogive.engine.calibration.progress import stage
from ogive.engine.errors import TooLittleData
from ogive.service.domain.analyses import administration
from ogive.service.domain.analyses.comparisons.schemas import (
    ComparedModel,
    ComparisonRequest,
    ComparisonResult,
)
from ogive.service.domain.analyses.distributions import summarise
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import fitting, snapshot
from ogive.service.domain.calibrations.choices import ModelChoice
from ogive.service.domain.calibrations.schemas import Calibration, CalibrationResult
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.work import JobEnded, Work
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.kit.errors import Conflict

_COMPARING = 0.95  # of the work; describing the fits is the rest


def prepare(connection: sa.Connection, bank: Bank, request: ComparisonRequest) -> ComparisonRequest:
    """Refuse a comparison if a calibration of any one of its models would be refused."""
    for choice in request.models:
        fitting.prepare(connection, bank, request.calibration(choice))
    return request


def compare(work: Work, request: ComparisonRequest) -> ComparisonResult:
    """Fit and cross-validate each model, and store each fit as a calibration."""
    with work.reading() as (connection, bank):
        data = snapshot.take(connection, bank, request)
        pass_rates = _pass_rates(connection, bank, request)
    found = analysis.compare(
        data.responses,
        [choice.engine_options(request.seed) for choice in request.models],
        pass_rates=pass_rates,
        folds=request.folds,
        seed=request.seed,
        groups=data.groups,
        forms=data.forms,
        equivalent_groups=request.equivalent_groups,
        progress=stage(work.progress, 0, _COMPARING),
    )
    fitted = {}
    for model in found.models:
        work.progress(_COMPARING)
        if model.fit:
            fitted[model.name] = fitting.describe(model.fit, data)

    with work.database.write() as connection:
        bank, ids = banks.get(connection, work.bank_uuid, lock=True), {}
        for model, choice in zip(found.models, request.models, strict=True):
            if model.fit:
                job = jobs.create(connection, Calibration, bank, request.calibration(choice))
                jobs.advance(connection, job.id, 1)
                jobs.succeed(connection, job.id, fitted[model.name])
                ids[model.name] = job.id
        result = _result(found, request, fitted, ids)
        # Ended in this transaction, so that a cancel or a second run leaves no calibrations.
        if not jobs.succeed(connection, work.job_id, result):
            raise JobEnded
    return result


def _pass_rates(
    connection: sa.Connection, bank: Bank, request: ComparisonRequest
) -> dict[str, float]:
    """Work out the records' pass rates at the active version's cuts, if it can judge them."""
    if bank.active_version is None:
        return {}
    try:
        taken = administration.load(connection, Scorers(), bank, bank.active_version, request)
    except (TooLittleData, Conflict):
        return {}
    return summarise(taken.scores, [taken.version], {})[0].pass_rates


def _result(
    found: analysis.Comparison,
    request: ComparisonRequest,
    fitted: dict[str, CalibrationResult],
    ids: dict[str, str],
) -> ComparisonResult:
    any_fit, advice = next(iter(fitted.values())), found.recommendation
    result = {
        "recommendation": asdict(advice) | {"calibration_id": ids.get(advice.model or "")},
        "records": any_fit.records,
        "snapshot_digest": any_fit.snapshot_digest,
        "models": [
            _compared(model, choice, fitted.get(model.name), ids.get(model.name))
            for model, choice in zip(found.models, request.models, strict=True)
        ],
        "pairs": found.pairs,
    }
    return ComparisonResult.model_validate(result, from_attributes=True)


def _compared(
    model: analysis.ComparedModel,
    choice: ModelChoice,
    fitted: CalibrationResult | None,
    calibration_id: str | None,
) -> ComparedModel:
    entry = {
        "name": model.name,
        "model": choice.model,
        "calibration_id": calibration_id,
        "error": model.error and {"code": model.error.code, "message": str(model.error)},
        "population": fitted and fitted.population,
        "fit": fitted and fitted.fit,
        "nominal": choice.estimator != "ml",
        "mcmc": fitted and fitted.mcmc,
        "held_out": model.held_out,
    }
    return ComparedModel.model_validate(entry, from_attributes=True)
