"""An ordered `map` on this machine's processes, for work that holds the GIL."""

import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any, TypeVar

from distrolearn.base.threads import count_jobs
from distrolearn.files.plugins import Plugins
from distrolearn.scaling.parcel import Parcel

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Worker:
    """What a process of the pool keeps between items."""

    work: Callable[[Any], Any]


def on_processes(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    count: int,
    plugins: Plugins,
    *,
    uses_torch: bool = False,
) -> Iterator[Result]:
    """`map`. `work` goes to each process once."""
    parcel = Parcel(plugins, pickle.dumps(work))
    # A forked process cannot use CUDA once its parent has.
    context = multiprocessing.get_context("spawn" if uses_torch and _torch_has_cuda() else None)
    threads = max(count_jobs(-1) // count, 1)
    pool = ProcessPoolExecutor(count, context, initializer=_start, initargs=(parcel, threads))
    try:
        yield from pool.map(_work_on, items)
    except BrokenProcessPool:
        raise ChildProcessError(
            "a process died in training: use fewer jobs if memory ran out, and in a script "
            'search under `if __name__ == "__main__":`'
        ) from None
    except BaseException:
        _kill_workers(pool)
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _kill_workers(pool: ProcessPoolExecutor) -> None:
    """`shutdown` would wait for the items in hand. Before Python 3.14 there is no public way."""
    for process in list(pool._processes.values()):  # noqa: SLF001
        process.kill()
    # Or the pool would wait for ever for the rest of a result that was half sent.
    pool._result_queue._writer.close()  # type: ignore[attr-defined]  # noqa: SLF001


def _torch_has_cuda() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and bool(torch.cuda.is_available())


def _limit_torch(threads: int) -> None:
    """Keep PyTorch, which would take every core in every process, to this one's share."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # After a fork, it would wait for ever for its parent's threads.
    else:
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))


def _start(parcel: Parcel, threads: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # They end it at once, with no traceback.
        signal.signal(number, signal.SIG_DFL)
    _limit_torch(threads)
    _Worker.work = parcel.open()


def _work_on(item: object) -> Any:
    return _Worker.work(item)
