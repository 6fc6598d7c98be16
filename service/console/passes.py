"""Asking whether to keep passes, wherever a change would take one away."""

from collections.abc import Iterable
from functools import cache

from ogive.service.console.visits import Visit
from ogive.service.domain.results.decisions import is_lower
from ogive.service.domain.results.schemas import LevelChange
from ogive.service.domain.versions.actions import get_version_summary
from ogive.service.domain.versions.reporting import Reporting


def lost(visit: Visit, changes: Iterable[LevelChange | None]) -> int:
    """Count the changes that would lower a level that someone has reached."""

    @cache
    def levels(number: int) -> list[str]:
        version = get_version_summary(visit.services, visit.bank.id, number)
        return (version.reporting or Reporting()).levels

    return sum(
        not each.kept and is_lower(levels(each.after.version), each.before.level, each.after.level)
        for each in changes
        if each
    )


def are_kept(visit: Visit) -> bool:
    """Whether the reader pressed the button that keeps them."""
    return visit.asked("passes") == "keep"
