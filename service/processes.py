"""Child processes that never outlive the one that started them."""

import gc
import multiprocessing
import os
import signal
import threading

# Forking would copy open database connections, and locks that other threads hold.
SPAWN = multiprocessing.get_context("spawn")


def calm_the_collector() -> None:
    """Or it would walk the libraries' objects, and those of a large batch, again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


def start_as_child() -> None:
    """Yield the processor to scoring, and stop when the parent does, even by kill -9."""
    os.nice(10)
    calm_the_collector()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent, which stops us
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
