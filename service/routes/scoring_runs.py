from ogive.service.routes.jobs import job_router
from ogive.service.scores import runs
from ogive.service.scores.schemas import ScoringRun

router = job_router(ScoringRun, "scoring-runs", runs.prepare)
