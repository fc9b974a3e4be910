"""Training several models side by side, while one monitor shows their progress as a whole."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Self, TypeVar

from distrolearn.learning.callbacks import Monitor

Result = TypeVar("Result")

_SECONDS_BETWEEN_REPORTS = 0.1


class Preliminaries:
    """A block in which tasks run on `jobs` threads. It ends, even on Ctrl-C, once all have stopped.

    Only the thread that made it calls the monitor.

    Args:
        work: What the shares of the tasks will add up to.
    """

    def __init__(self, monitor: Monitor, jobs: int, work: float = 1.0) -> None:
        self._monitor = monitor
        self._work = work
        self._pool = ThreadPoolExecutor(jobs) if jobs > 1 else None
        self._tasks: list[_Task] = []
        self._is_over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._is_over = True
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def start(self, train: Callable[[Monitor], Result], share: float) -> Callable[[], Result]:
        """Start a task that takes this share of the time, and return what waits for its result.

        With one job, it runs at once.
        """
        task = _Task(share, self._show_progress if self._pool is None else self._stop_if_over)
        self._tasks.append(task)
        if self._pool is None:
            result = train(task)
            return lambda: result
        future = self._pool.submit(copy_context().run, train, task)

        def wait_for_result() -> Result:
            while True:
                finished, _ = wait([future], _SECONDS_BETWEEN_REPORTS)
                self._show_progress()
                if finished:
                    return future.result()

        return wait_for_result

    def _show_progress(self) -> None:
        self._monitor.advance(sum(task.share * task.done for task in self._tasks) / self._work)

    def _stop_if_over(self) -> None:
        """Ctrl-C reaches only the main thread, so the others look for it after each step."""
        if self._is_over:
            raise KeyboardInterrupt


class _Task(Monitor):
    """Notes how much of one task is `done`."""

    def __init__(self, share: float, after_step: Callable[[], None]) -> None:
        super().__init__()
        self.share = share
        self.done = 0.0
        self._after_step = after_step

    def advance(self, done: float) -> None:
        self.done = done
        self._after_step()
