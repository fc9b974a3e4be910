"""An ordered `map` on a Dask cluster. No other module imports Dask."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from io import BytesIO
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from distrolearn.base.errors import missing_extra
from distrolearn.base.threads import blas_threads
from distrolearn.files.plugin_errors import locating_errors
from distrolearn.files.plugins import Plugins
from distrolearn.scaling import allocator
from distrolearn.scaling.parcel import Parcel

try:
    from distributed import Client, Future, KilledWorker, Worker, WorkerPlugin, get_worker
    from distributed.comm.addressing import get_address_host_port
    from distributed.comm.core import CommClosedError
    from distributed.protocol.pickle import dumps as dumps_with_code
except ImportError as error:
    raise missing_extra("work on a cluster", "cluster") from error

Item = TypeVar("Item")
Result = TypeVar("Result")

_RELEASE = version("distrolearn")
_TASKS_A_THREAD = 3  # Enough that a worker has its next task while the last one's result travels.
_TASK_BYTES = 4 << 20  # A task costs Dask milliseconds, about as much as tagging half a megabyte.
_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_COUNTS = 1
_RETRIES = 2


class _Outcome(NamedTuple):
    """Of one task: the results up to the first bad input, and its error."""

    results: list[Any]
    error: ValueError | None = None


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
    work: Callable[[Item], Result],
    items: Iterable[Item],
    client: Client,
    *,
    plugins: Plugins | None = None,
    bundle: bool = False,
) -> Iterator[Result]:
    """`map`, reading only a few tasks ahead for each of the cluster's threads.

    `work` and the plugins go to each worker once. An item is part of its task, and not scattered
    data, so the scheduler can run the task again when a worker dies. With `bundle`, items share
    tasks.
    """
    if not isinstance(client, Client):
        raise ValueError(f"client must be a distributed.Client, not {type(client).__name__}")
    name = f"distrolearn-{uuid4().hex}"
    pending: deque[Future[_Outcome]] = deque()
    try:
        _register(_Resident(Parcel(plugins or Plugins(), dumps_with_code(work))), name, client)
        for task, most_pending in _tasks(items, client, bundle=bundle):
            pending.append(client.submit(_work_on, name, task, pure=False))
            while len(pending) > most_pending:
                yield from _results(pending.popleft())
        while pending:
            yield from _results(pending.popleft())
    except KilledWorker:
        raise ChildProcessError(
            "several workers in turn died on the same piece of work: see their logs, and give "
            "them more memory"
        ) from None
    except Exception as error:
        if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
            raise ConnectionError("the scheduler was lost, or it cancelled the work") from error
        raise
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):  # The scheduler is gone, or never had the work.
                client.cancel(list(pending))
                client.unregister_worker_plugin(name)


def _register(resident: "_Resident", name: str, client: Client) -> None:
    for _ in range(_RETRIES):
        with suppress(OSError):  # A worker died as the work reached it.
            client.register_plugin(resident, name=name)
            return
    client.register_plugin(resident, name=name)


def _tasks(items: Iterable[object], client: Client, *, bundle: bool) -> Iterator[tuple[bytes, int]]:
    """Each task's items, pickled end to end, and how many tasks may now be under way."""
    # As bytes, or Dask would search each item for futures and rebuild its containers.
    pickles = map(pickle.dumps, items)
    bytes_sent = 0
    counted_at = float("-inf")
    while True:
        if time.monotonic() > counted_at + _SECONDS_BETWEEN_COUNTS:  # Workers come and go.
            threads = max(sum(client.nthreads().values()), 1)
            most_pending = _TASKS_A_THREAD * threads
            counted_at = time.monotonic()
        # Tasks start small, so that a small job reaches every worker too.
        size = min(bytes_sent // most_pending, _TASK_BYTES) if bundle else 0
        task = _take(pickles, size)
        if not task:
            return
        bytes_sent += len(task)
        yield task, most_pending


def _take(pickles: Iterator[bytes], size: int) -> bytes:
    """The next pickles end to end: enough to pass `size` bytes."""
    taken = []
    for item in pickles:
        taken.append(item)
        size -= len(item)
        if size < 0:
            break
    return b"".join(taken)


def _results(future: "Future[_Outcome]") -> Iterator[Any]:
    outcome = future.result()
    yield from outcome.results
    if outcome.error:
        raise outcome.error


def _work_on(name: str, task: bytes) -> _Outcome:
    resident = get_worker().plugins[name]
    assert isinstance(resident, _Resident)
    return resident.run(task)


class _Resident(WorkerPlugin):
    """A job's work. The scheduler gives it to every worker, even one that joins later."""

    def __init__(self, parcel: Parcel) -> None:
        self._parcel = parcel
        self._release = _RELEASE  # The client's, since this object is made there.
        self._failure: str | None = None

    def setup(self, worker: Worker) -> None:
        # A failure waits for a task to report it, since a late worker has nobody to tell.
        if self._release != _RELEASE:
            self._failure = (
                f"a worker has distrolearn {_RELEASE}, and the client {self._release}: install "
                "the same release on both"
            )
            return
        try:
            self._work = self._parcel.open(worker.local_directory)
        except ModuleNotFoundError as error:
            self._failure = (
                f"a worker lacks the module {error.name}: install it there, or name its file as "
                "a plugin"
            )
        except Exception as error:
            self._failure = f"on a worker, {error}"
        del self._parcel
        allocator.keep_freed_memory()

    def teardown(self, worker: Worker) -> None:
        allocator.return_freed_memory()

    def run(self, task: bytes) -> _Outcome:
        """Do the work on each item of a task."""
        if self._failure:
            return _Outcome([], ValueError(self._failure))
        results = []
        stream = BytesIO(task)
        try:
            # One thread, as in a local run, so that sums are rounded alike.
            with blas_threads(1), locating_errors():
                while stream.tell() < len(task):
                    results.append(self._work(pickle.load(stream)))
        except ValueError as error:
            return _Outcome(results, error)
        return _Outcome(results)
