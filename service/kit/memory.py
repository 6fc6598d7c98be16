"""A ceiling on a helper process's memory, which the helper states and its parent enforces.

The parent watches the resident size, since a library that runs away may hold the helper's GIL.
A limit from `setrlimit` would count address space, of which each thread and allocator reserves
far more than it uses.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from mmap import PAGESIZE
from pathlib import Path

from ogive.service.kit.processes import SPAWN

_FASTEST_BYTES_PER_SECOND = 8e9  # at which a process could fill memory
_SHORTEST_WAIT, _LONGEST_WAIT = 0.002, 0.02

_in_force: "Ceiling | None" = None


class Ceiling:
    """The most memory that a helper may use, in values that it shares with its parent."""

    def __init__(self) -> None:
        self._for_task, self._set_aside = SPAWN.RawValue("q"), SPAWN.RawValue("q")

    @contextmanager
    def raised_by(self, allowance: int) -> Iterator[None]:
        """In the helper, let the work inside add this many bytes to what the process has now."""
        global _in_force
        self._set_aside.value, self._for_task.value = 0, _resident(os.getpid()) + allowance
        _in_force = self
        try:
            yield
        finally:
            self._for_task.value, _in_force = 0, None

    def seconds_clear(self, pid: int) -> float:
        """In the parent, give the seconds until the next check, or 0 if the helper is over."""
        used, for_task = _resident(pid), self._for_task.value
        if not for_task:  # it has not begun, or has finished
            return _LONGEST_WAIT
        room: int = for_task + self._set_aside.value - used
        if room < 0:
            return 0
        return min(max(room / _FASTEST_BYTES_PER_SECOND, _SHORTEST_WAIT), _LONGEST_WAIT)


def set_aside(size: int) -> None:
    """Make room for stored data that the task needs whatever it was sent. Calls do not add up."""
    if _in_force:
        _in_force._set_aside.value = max(_in_force._set_aside.value, size)


def _resident(pid: int) -> int:
    """Read a process's resident bytes: 0 once it has gone, and on any system but Linux."""
    try:
        return int(Path(f"/proc/{pid}/statm").read_bytes().split()[1]) * PAGESIZE
    except OSError:
        return 0
