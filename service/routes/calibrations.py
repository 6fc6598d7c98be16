from ogive.service.calibrations import fitting
from ogive.service.calibrations.schemas import Calibration
from ogive.service.routes.jobs import job_router

router = job_router(Calibration, "calibrations", fitting.prepare)
