"""Reporting how much of a long piece of work is done."""

from collections.abc import Callable

Progress = Callable[[float], None]  # called often with the share done; it may raise, to cancel


def unwatched(share: float) -> None:
    """The `Progress` of a caller who is not interested."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """For the part of the work that lies between two shares of the whole."""
    return lambda share: progress(start + (end - start) * share)
