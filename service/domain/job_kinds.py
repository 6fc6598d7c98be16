"""Each kind of job. A line here gives it its routes, and tells the worker how to run it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from ogive.service.domain.analyses import dif_runs, item_fits, version_comparisons
from ogive.service.domain.analyses.assemblies import assembling
from ogive.service.domain.analyses.assemblies.schemas import Assembly
from ogive.service.domain.analyses.comparisons import comparing
from ogive.service.domain.analyses.comparisons.schemas import Comparison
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
    shape: type[Job]
    # Refuses a request that cannot succeed, and fills in defaults from the bank.
    prepare: Callable[[sa.Connection, Bank, Any], BaseModel]
    run: Callable[[Work, Any], BaseModel]  # may run more than once


KINDS = {
    kind.shape.kind: kind
    for kind in (
        Kind(Calibration, fitting.prepare, fitting.calibrate),
        Kind(Comparison, comparing.prepare, comparing.compare),
        Kind(ScoringRun, runs.prepare, runs.run),
        Kind(Assembly, assembling.prepare, assembling.run),
        Kind(Simulation, simulating.prepare, simulating.run),
        Kind(tuning_job.TuningJob, tuning_job.prepare, tuning_job.run),
        Kind(item_fits.ItemFitJob, item_fits.prepare, item_fits.run),
        Kind(dif_runs.DifRun, dif_runs.prepare, dif_runs.run),
        Kind(TechnicalReport, compiling.prepare, compiling.run),
        Kind(
            version_comparisons.VersionComparison,
            version_comparisons.prepare,
            version_comparisons.run,
        ),
    )
}
