"""From a finished calibration to the draft of a version."""

import sqlalchemy as sa

from ogive.service.banks import items
from ogive.service.banks.schemas import Bank
from ogive.service.calibrations.schemas import Calibration
from ogive.service.errors import Conflict
from ogive.service.jobs import jobs
from ogive.service.versions import drafts
from ogive.service.versions.schemas import Source


def draft(connection: sa.Connection, bank: Bank, calibration_id: str) -> drafts.Draft:
    calibration = jobs.get(connection, Calibration, calibration_id, bank=bank)
    result = calibration.result
    if result is None:
        raise Conflict(f"The calibration is {calibration.status}; publish one that has succeeded.")
    return drafts.from_curves(
        Source(kind="calibration", calibration_id=calibration_id),
        result.model,
        result.population,
        result.curves,
        items.catalogue(connection, bank),
    )
