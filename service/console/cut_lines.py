"""The names of cuts on a plot of totals, where a total alone does not reach one with minimums."""

from ogive.service.domain.versions.reporting import Reporting


def name(label: str, has_minimums: bool) -> str:
    """Name one cut's line."""
    return f"total for {label}" if has_minimums else label


def names(reporting: Reporting | None) -> list[str]:
    """Name the line of each of a version's cuts."""
    own = reporting or Reporting()
    return [name(cut.label, at >= own.cuts_without_minimums) for at, cut in enumerate(own.cuts)]
