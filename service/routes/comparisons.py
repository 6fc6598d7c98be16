from ogive.service.comparisons import comparing
from ogive.service.comparisons.schemas import Comparison
from ogive.service.routes.jobs import job_router

router = job_router(Comparison, "comparisons", comparing.prepare)
