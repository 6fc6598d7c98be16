"""How a version came to be: the calibration or import, and each link and correction since."""

import sqlalchemy as sa

from ogive.service.domain.analyses.technical_reports.schemas import Step
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.jobs import jobs
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.changes import changes
from ogive.service.domain.versions.schemas import Version


def trace(connection: sa.Connection, bank: Bank, version: Version) -> list[Step]:
    """List the versions that led to this one, oldest first, each with what it changed."""
    steps, later = list[Step](), version
    while True:
        number = later.parent or later.source.from_version
        earlier = versions.get(connection, bank, number) if number else None
        job_id = later.source.calibration_id
        job = jobs.get(connection, Calibration, job_id, bank=bank) if job_id else None
        fit = job.result if job else None
        step = Step(
            version=versions.summary(connection, bank, later.version),
            calibrated_on=fit.records if fit else None,
            estimator=job.request.estimator if job else None,
            link=fit.link if fit else None,
            changes=list(changes(earlier, later)) if earlier else [],
        )
        steps.append(step)
        if earlier is None:
            return steps[::-1]
        later = earlier
