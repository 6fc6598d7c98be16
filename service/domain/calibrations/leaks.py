"""The items that a bank's links found to have leaked."""

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.jobs.tables import jobs


def exposed_items(connection: sa.Connection, bank: Bank) -> list[str]:
    """List the items that any of the bank's links found leaked, whether it was published or not."""
    query = sa.select(jobs.c.result["link", "leak", "items"]).where(
        jobs.c.bank == bank.uuid, jobs.c.kind == Calibration.kind, jobs.c.status == "succeeded"
    )
    return sorted({item_id for found in connection.scalars(query) for item_id in found or ()})
