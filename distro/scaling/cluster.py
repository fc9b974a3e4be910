"""An ordered `map` on a Dask cluster. No other module imports Dask."""

import ctypes
import os
import pickle
import platform
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from io import BytesIO
from typing import Any, TypeVar
from uuid import uuid4

from distrolearn.base.errors import missing_extra
from distrolearn.base.threads import blas_threads

try:
    from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker
    from distributed.comm.addressing import get_address_host_port
    from distributed.comm.core import CommClosedError
except ImportError as error:
    raise missing_extra("work on a cluster", "cluster") from error

Item = TypeVar("Item")
Result = TypeVar("Result")

_RELEASE = version("distrolearn")
_TASKS_A_THREAD = 3  # Enough that a worker has its next task while the last one's result travels.
_TASK_BYTES = 4 << 20  # A task costs Dask milliseconds, about as much as tagging half a megabyte.
_SECONDS_TO_CONNECT = 10
_LOST = CancelledError, CommClosedError
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _DASK_TRIM = -1, -3, 65536


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client of the scheduler at an address such as tcp://host:8786."""
    try:
        get_address_host_port(address)  # A client that fails on this cannot even be closed.
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ConnectionError(f"{address}: cannot reach a Dask scheduler: {error}") from None
    with client:
        yield client


def on_cluster(
    work: Callable[[Item], Result], items: Iterable[Item], client: Client, *, bundle: bool = False
) -> Iterator[Result]:
    """`map`, reading only a few tasks ahead for each of the cluster's threads.

    `work` goes to each worker once. An item is part of its task, and not scattered data, so the
    scheduler can run the task again when a worker dies. With `bundle`, items share tasks.
    """
    if not isinstance(client, Client):
        raise ValueError(f"client must be a distributed.Client, not {type(client).__name__}")
    name, pending = f"distrolearn-{uuid4().hex}", deque[Future[Any]]()
    try:
        _install(_Resident(work), name, client)
        # As bytes, or Dask would search each item for futures and rebuild its containers.
        packed, sent, counted = map(pickle.dumps, items), 0, float("-inf")
        while True:
            if time.monotonic() > counted + 1:  # Workers come and go.
                ahead = _TASKS_A_THREAD * max(sum(client.nthreads().values()), 1)
                counted = time.monotonic()
            # Tasks start small, so that a small job reaches every worker too.
            if not (task := _take(packed, min(sent // ahead, _TASK_BYTES) if bundle else 0)):
                break
            sent += len(task)
            pending.append(client.submit(_work_on, name, task, pure=False))
            while len(pending) > ahead:
                yield from _results(pending.popleft())
        while pending:
            yield from _results(pending.popleft())
    except KilledWorker:
        raise ChildProcessError(
            "several workers in turn died on the same piece of work: see their logs, and give "
            "them more memory"
        ) from None
    except Exception as error:
        if isinstance(error, _LOST) or client.status != "running":
            raise ConnectionError("the scheduler was lost, or it cancelled the work") from error
        raise
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):  # The scheduler is gone, or never had the plugin.
                client.cancel(list(pending))
                client.unregister_worker_plugin(name)


def _install(plugin: WorkerPlugin, name: str, client: Client) -> None:
    for _ in range(2):
        with suppress(OSError):  # A worker died as the plugin reached it.
            client.register_plugin(plugin, name=name)
            return
    client.register_plugin(plugin, name=name)


def _take(packed: Iterator[bytes], size: int) -> bytes:
    """The next pickles end to end: enough to pass `size` bytes."""
    taken = []
    while size >= 0 and (item := next(packed, None)):
        taken.append(item)
        size -= len(item)
    return b"".join(taken)


def _results(future: "Future[Any]") -> Iterator[Any]:
    results, error = future.result()
    yield from results
    if error:
        raise error


def _work_on(name: str, task: bytes) -> tuple[list[Any], ValueError | None]:
    """The results up to the first bad input, and its error."""
    resident: Any = get_worker().plugins[name]
    if resident.release != _RELEASE:
        raise ValueError(
            f"a worker has distrolearn {_RELEASE}, and the client {resident.release}: install the "
            "same release on both"
        )
    results, stream = [], BytesIO(task)
    with blas_threads(1):  # As in a local run, so that sums are rounded alike.
        while stream.tell() < len(task):
            try:
                results.append(resident.work(pickle.load(stream)))
            except ValueError as error:
                return results, error
    return results, None


class _Resident(WorkerPlugin):
    """The scheduler keeps a plugin and gives it to every worker, even one that joins later."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.work, self.release = work, _RELEASE

    def setup(self, worker: Any) -> None:
        _keep_freed_memory(True)

    def teardown(self, worker: Any) -> None:
        _keep_freed_memory(False)


def _keep_freed_memory(keep: bool) -> None:
    """Undo, or restore, the way in which Dask sets up glibc's allocator.

    It maps each array of over 128 kB afresh, and the page faults add half to the time of our work.
    """
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    untouched = "MALLOC_MMAP_THRESHOLD_" not in os.environ
    if trim == str(_DASK_TRIM) and untouched and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 64 << 20 if keep else _DASK_TRIM)  # Where glibc's own tuning,
        mallopt(_M_MMAP_THRESHOLD, 32 << 20 if keep else 128 << 10)  # which Dask turns off, ends.
