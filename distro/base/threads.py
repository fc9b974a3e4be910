"""Threads: ours over whole batches, and those of the matrix library under them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from distrolearn.base.validation import Whole

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_AHEAD_PER_JOB = 2  # One at work and one waiting, so that no thread idles.


class _Limit:
    """The library's setting is global, so the first caller sets it and the last restores it."""

    lock = threading.Lock()
    holders = 0
    undo = ExitStack()


@cache
def _libraries() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def blas_threads(count: int | None) -> Iterator[None]:
    """Limit the threads of numpy's matrix products. None leaves them as they are."""
    if count is None:
        yield
        return
    with _Limit.lock:
        if not _Limit.holders:
            _Limit.undo.enter_context(_libraries().limit(limits=count, user_api="blas"))
        _Limit.holders += 1
    try:
        yield
    finally:
        with _Limit.lock:
            _Limit.holders -= 1
            if not _Limit.holders:
                _Limit.undo.close()


if hasattr(os, "register_at_fork"):  # The child lacks the thread that may hold the lock.
    os.register_at_fork(after_in_child=lambda: setattr(_Limit, "lock", threading.Lock()))


def count_cores() -> int:
    """The cores that this process may run on, which `taskset` or a batch scheduler may limit."""
    if hasattr(os, "process_cpu_count"):  # Since Python 3.13. It also obeys PYTHON_CPU_COUNT.
        return os.process_cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def count_jobs(jobs: int | None) -> int:
    """The number of threads that `n_jobs` asks for: None is one, and -1 all cores."""
    if jobs is None:
        return 1
    if jobs == -1:
        return count_cores()
    if not Whole(1).holds(jobs):
        raise ValueError(f"the number of jobs must be at least 1, or -1 for all cores, not {jobs}")
    return int(jobs)


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Generator[Result, None, None]:
    """`map` on several threads, reading only a few items ahead so that memory stays flat."""
    with blas_threads(1):
        if jobs == 1:
            yield from map(work, items)
            return
        from concurrent.futures import Future, ThreadPoolExecutor

        with ThreadPoolExecutor(jobs) as pool:
            pending: deque[Future[Result]] = deque()
            for item in items:
                pending.append(pool.submit(copy_context().run, work, item))
                if len(pending) > _ITEMS_AHEAD_PER_JOB * jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


@dataclass(frozen=True)
class Team:
    """The calling thread, and a `pool` of others that make up its `size`. By default it is alone.

    It suits tasks of a millisecond, for which `in_order` would take too long to start its threads.
    """

    size: int = 1
    pool: "Executor | None" = None

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """`map`, with an item for each thread at a time. Of two errors, the earlier item's wins."""
        if self.pool is None:
            yield from map(work, items)
            return
        for start in range(0, len(items), self.size):
            own, *others = items[start : start + self.size]
            # numpy keeps its `errstate` in the context, which a thread does not inherit.
            futures = [self.pool.submit(copy_context().run, work, item) for item in others]
            yield work(own)
            for future in futures:
                yield future.result()


@contextmanager
def team_of(size: int) -> Iterator[Team]:
    """A team of so many threads. The block ends, even on Ctrl-C, only once all of them rest."""
    if size == 1:
        yield Team()
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(size - 1) as pool:
        yield Team(size, pool)
