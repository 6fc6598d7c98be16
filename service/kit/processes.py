"""Child processes that give way to scoring, and never outlive the one that started them."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

# Forking would copy open database connections, and locks that other threads hold.
SPAWN = multiprocessing.get_context("spawn")

_GLANCE_SECONDS = 0.2
_BUSY_CORES = 0.25  # of work at normal priority, which is then taken to be scoring


def defer_garbage_collection(new_objects: int = 50_000) -> None:
    """Exempt the objects that exist now from garbage collection, and collect less often.

    Otherwise it would walk the libraries' objects, and those of a large batch, again and again.
    """
    gc.freeze()
    gc.set_threshold(new_objects)


def start_as_child() -> None:
    """Yield the processor to scoring, and stop when the parent does, even by kill -9."""
    os.nice(10)
    defer_garbage_collection()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent, which stops us
    threading.Thread(target=_follow_parent, daemon=True).start()
    if sys.platform == "linux" and len(cores := os.sched_getaffinity(0)) > 1:
        threading.Thread(target=_spare_a_core, args=(cores,), daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _spare_a_core(cores: set[int]) -> None:
    """While the machine is busy, keep off one core.

    However low our priority, Linux lets us finish a tick of its clock on a core that we share,
    and that is as long as twenty scores take.
    """
    while True:
        before = _seconds_at_normal_priority()
        time.sleep(_GLANCE_SECONDS)
        is_busy = _seconds_at_normal_priority() - before > _BUSY_CORES * _GLANCE_SECONDS
        allowed = cores - {min(cores)} if is_busy else cores
        for thread in Path("/proc/self/task").iterdir():
            with suppress(OSError):  # it has ended, or the core has been taken from us
                os.sched_setaffinity(int(thread.name), allowed)


def _seconds_at_normal_priority() -> float:
    ticks = Path("/proc/stat").read_text().split(maxsplit=2)[1]
    return int(ticks) / os.sysconf("SC_CLK_TCK")
