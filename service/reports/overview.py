"""The index of banks, with their latest versions and jobs."""

from typing import Any

import sqlalchemy as sa

from ogive.service.banks.schemas import Bank
from ogive.service.jobs import jobs
from ogive.service.jobs.schemas import UNFINISHED
from ogive.service.reports.rendering import render
from ogive.service.versions import versions

FEW_ROWS, MOST_ROWS = 8, 500  # among other banks, and on a bank's own page


def page(connection: sa.Connection, banks: list[Bank], rows: int, after: str | None) -> str:
    """`rows` is how many versions, and how many jobs, to show of each bank."""
    sections: list[dict[str, Any]] = [
        {
            "bank": bank,
            "versions": versions.latest(connection, bank, rows),
            "jobs": jobs.latest(connection, bank, rows),
        }
        for bank in banks
    ]
    is_live = any(job.status in UNFINISHED for section in sections for job in section["jobs"])
    return render(
        "index.html",
        sections=sections,
        rows=rows,
        can_show_more=rows < MOST_ROWS,
        is_live=is_live,
        after=after,
    )
