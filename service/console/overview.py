"""The index of banks, with their latest versions and jobs."""

from typing import Any

from ogive.service.console.rendering import render
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs.actions import latest_jobs
from ogive.service.domain.jobs.schemas import UNFINISHED
from ogive.service.domain.services import Services
from ogive.service.domain.versions.actions import latest_versions

FEW_ROWS, MOST_ROWS = 8, 500  # among other banks, and on a bank's own page


def page(services: Services, banks: list[Bank], rows: int, after: str | None) -> str:
    """`rows` is how many versions, and how many jobs, to show of each bank."""
    sections: list[dict[str, Any]] = [
        {
            "bank": bank,
            "versions": latest_versions(services, bank, rows),
            "jobs": latest_jobs(services, bank, rows),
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
