"""An ordered `map` on a Dask cluster. No other module imports Dask."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, TypeVar
from uuid import uuid4

from distrolearn.core.threads import blas_threads
from distrolearn.errors import missing_extra

try:
    from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker
except ImportError as error:
    raise missing_extra("work on a cluster", "cluster") from error

Item = TypeVar("Item")
Result = TypeVar("Result")

_RELEASE = version("distrolearn")
_ITEMS_A_THREAD = 4  # Enough that a worker has its next item while the last one's result travels.
_SECONDS_TO_CONNECT = 10


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client of the scheduler at an address such as tcp://host:8786."""
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ConnectionError(f"{address}: cannot reach a Dask scheduler: {error}") from None
    with client:
        yield client


def on_cluster(
    work: Callable[[Item], Result], items: Iterable[Item], client: Client
) -> Iterator[Result]:
    """`map`, reading only a few items ahead for each of the cluster's threads.

    `work` goes to each worker once. An item is part of its task, and not scattered data, so the
    scheduler can run the task again when a worker dies.
    """
    if not isinstance(client, Client):
        raise ValueError(f"client must be a distributed.Client, not {type(client).__name__}")
    name, pending = f"distrolearn-{uuid4().hex}", deque[Future[Result]]()
    try:
        client.register_plugin(_Resident(work), name=name)
        ahead, counted = 0, float("-inf")
        for item in items:
            if time.monotonic() > counted + 1:  # Workers come and go.
                ahead = _ITEMS_A_THREAD * max(sum(client.nthreads().values()), 1)
                counted = time.monotonic()
            # As bytes, or Dask would search the item for futures and rebuild its containers.
            pending.append(client.submit(_work_on, name, pickle.dumps(item), pure=False))
            while len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except KilledWorker:
        raise ChildProcessError(
            "several workers in turn died on the same piece of work: see their logs, and give "
            "them more memory"
        ) from None
    except (CancelledError, Exception) as error:
        if isinstance(error, CancelledError) or client.status != "running":
            raise ConnectionError("the scheduler was lost, or it cancelled the work") from error
        raise
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):  # The scheduler is gone, or never had the plugin.
                client.cancel(list(pending))
                client.unregister_worker_plugin(name)


class _Resident(WorkerPlugin):
    """The scheduler keeps a plugin and gives it to every worker, even one that joins later."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.work, self.release = work, _RELEASE


def _work_on(name: str, item: bytes) -> Any:
    resident: Any = get_worker().plugins[name]
    if resident.release != _RELEASE:
        raise ValueError(
            f"a worker has distrolearn {_RELEASE}, and the client {resident.release}: install the "
            "same release on both"
        )
    with blas_threads(1):  # As in a local run, so that sums are rounded alike.
        return resident.work(pickle.loads(item))
