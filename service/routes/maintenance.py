from fastapi import APIRouter

from ogive.service.maintenance import dif_runs, item_fits, version_comparisons
from ogive.service.routes.jobs import job_router

router = APIRouter()
for shape, plural, prepare in (
    (item_fits.ItemFitJob, "item-fits", item_fits.prepare),
    (dif_runs.DifRun, "dif-runs", dif_runs.prepare),
    (version_comparisons.VersionComparison, "version-comparisons", version_comparisons.prepare),
):
    router.include_router(job_router(shape, plural, prepare))
