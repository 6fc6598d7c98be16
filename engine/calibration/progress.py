"""Reporting how much of a long piece of work is done."""

from collections.abc import Callable

Progress = Callable[[float], None]  # called often with the share done; it may raise, to cancel


def unwatched(share: float) -> None:
    """Ignore a report of progress."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Return the `Progress` of the part of the work from the share `start` to `end`."""
    return lambda share: progress(start + (end - start) * share)
