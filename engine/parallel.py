"""Blocks of records on several cores. BLAS's own threads gain nothing on products this small."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from threading import RLock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 4)  # more would only wait for the GIL
_FEWEST_TASKS = 4

_owner = RLock()
_libraries = cache(ThreadpoolController)


@contextmanager
def own_cores() -> Iterator[bool]:
    """Keep BLAS to one thread, as its idle ones spin. Yields False if another thread does so."""
    if not _owner.acquire(blocking=False):
        yield False
        return
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield True
    finally:
        _owner.release()


def parallel_map(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """Map `work` over the tasks, in threads if there are enough tasks and the cores are free.

    Results come in order, so a sum over them is the same on any number of cores.
    """
    with own_cores() if len(tasks) >= _FEWEST_TASKS else nullcontext(False) as owned:
        yield from _in_threads(work, tasks) if owned else map(work, tasks)


def _in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    pool = _pool(os.getpid())
    started: deque[Future[Result]] = deque()
    for task in tasks:
        started.append(pool.submit(work, task))
        if len(started) > 4 * THREADS:  # results can be large, so few may wait
            yield started.popleft().result()
    while started:
        yield started.popleft().result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork copies a pool but not its threads."""
    return ThreadPoolExecutor(THREADS)
