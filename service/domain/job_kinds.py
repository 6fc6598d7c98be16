"""Each kind of job. A line here gives it its routes, its pages and its place in the worker."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from ogive.service.domain.analyses import dif_runs, item_fits, version_comparisons
from ogive.service.domain.analyses.assemblies import assembling
from ogive.service.domain.analyses.assemblies.schemas import Assembly
from ogive.service.domain.analyses.comparisons import comparing
from ogive.service.domain.analyses.comparisons.schemas import Comparison
from ogive.service.domain.analyses.security import checking, own_findings
from ogive.service.domain.analyses.security.schemas import SecurityCheck
from ogive.service.domain.analyses.simulations import simulating
from ogive.service.domain.analyses.simulations.schemas import Simulation
from ogive.service.domain.analyses.technical_reports import compiling
from ogive.service.domain.analyses.technical_reports.schemas import TechnicalReport
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import fitting
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.delivery import tuning_job
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.results import runs
from ogive.service.domain.results.schemas import ScoringRun


class Kind(NamedTuple):
    """A kind of job: its schema, what people call it, and how it is run."""

    shape: type[Job]
    title: str
    run: Callable[[Work, Any], BaseModel]  # may run more than once
    # Refuses a request that cannot succeed, and fills in defaults from the bank.
    prepare: Callable[[sa.Connection, Bank, Any], BaseModel] = lambda _, __, request: request
    # Brings a result up to date as it is stored, with the bank locked.
    finish: Callable[[sa.Connection, Bank, Any, Any], BaseModel] = lambda *given: given[-1]


KINDS = {
    kind.shape.kind: kind
    for kind in (
        Kind(Calibration, "Calibration", fitting.calibrate, fitting.prepare),
        Kind(Comparison, "Comparison of models", comparing.compare, comparing.prepare),
        Kind(ScoringRun, "Scoring run", runs.run, runs.prepare),
        Kind(Assembly, "Assembly of forms", assembling.run, assembling.prepare),
        Kind(Simulation, "Adaptive simulation", simulating.run, simulating.prepare),
        Kind(tuning_job.TuningJob, "Tuning of exposure", tuning_job.run, tuning_job.prepare),
        Kind(item_fits.ItemFitJob, "Check of item fit", item_fits.run, item_fits.prepare),
        Kind(dif_runs.DifRun, "DIF analysis", dif_runs.run, dif_runs.prepare),
        Kind(
            SecurityCheck,
            "Security check",
            checking.run,
            checking.prepare,
            own_findings.without_erased,
        ),
        Kind(TechnicalReport, "Technical report", compiling.run, compiling.prepare),
        Kind(
            version_comparisons.VersionComparison,
            "Comparison of versions",
            version_comparisons.run,
            version_comparisons.prepare,
        ),
    )
}
