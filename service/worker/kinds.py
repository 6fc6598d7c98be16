"""Each kind of job, and the task that does it. A task may run more than once."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from ogive.service.calibrations.fitting import calibrate
from ogive.service.calibrations.schemas import Calibration
from ogive.service.comparisons.comparing import compare
from ogive.service.comparisons.schemas import Comparison
from ogive.service.jobs.schemas import Job
from ogive.service.jobs.work import Work
from ogive.service.maintenance import dif_runs, item_fits, version_comparisons
from ogive.service.scores import runs
from ogive.service.scores.schemas import ScoringRun

TASKS: dict[type[Job], Callable[[Work, Any], BaseModel]] = {
    Calibration: calibrate,
    Comparison: compare,
    ScoringRun: runs.run,
    item_fits.ItemFitJob: item_fits.run,
    dif_runs.DifRun: dif_runs.run,
    version_comparisons.VersionComparison: version_comparisons.run,
}
