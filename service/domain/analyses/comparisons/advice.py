"""What a comparison of models says of one calibration."""

from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.analyses.comparisons.schemas import Comparison, ComparisonResult
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs.tables import jobs


class Advice(NamedTuple):
    comparison_id: str
    model: str  # the recommended one, by its name in the comparison
    calibration_id: str  # its fit
    has_fitted: bool  # whether the comparison made the calibration that was asked about
    is_followed: bool
    is_tied: bool  # whether the data could not choose between the two


def on_calibration(connection: sa.Connection, bank: Bank, job_id: str) -> Advice | None:
    """Find the recommendation of the newest comparison on the same records, if there is one."""
    ours = jobs.c.bank == bank.uuid, jobs.c.kind == Comparison.kind, jobs.c.status == "succeeded"
    if connection.execute(sa.select(jobs.c.id).where(*ours).limit(1)).first() is None:
        return None
    digest = jobs.c.result["snapshot_digest"].as_string()
    fitted = sa.select(digest, jobs.c.result["model"].as_string()).where(jobs.c.id == job_id)
    own_digest, model = connection.execute(fitted).one()
    alike = sa.select(jobs.c.id, jobs.c.result).where(*ours, digest == own_digest)
    if (row := connection.execute(alike.order_by(jobs.c.number.desc()).limit(1)).first()) is None:
        return None
    result = ComparisonResult.model_validate(row.result)
    best = result.recommendation
    if not (best.model and best.calibration_id):
        return None
    made = {each.name for each in result.models if each.calibration_id == job_id}
    names = made or {each.name for each in result.models if each.model == model}
    is_tied = not names.isdisjoint(best.tied_with)
    return Advice(row.id, best.model, best.calibration_id, bool(made), best.model in names, is_tied)
