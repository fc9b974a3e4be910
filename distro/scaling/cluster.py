"""Work on a Dask cluster. No other module imports Dask.

A cluster may have workers that lack this package, and Dask stops a worker that cannot unpickle a
plugin or a task. So a job's plugin holds only bytes, and its tasks go only to the workers that are
known to have the package.
"""

import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from distrolearn.base.errors import missing_extra
from distrolearn.base.threads import blas_threads
from distrolearn.base.version import __version__
from distrolearn.files.plugin_errors import locating_errors
from distrolearn.files.plugins import Plugins
from distrolearn.scaling import allocator
from distrolearn.scaling.parcel import Parcel

try:
    from distributed import Client, Future, KilledWorker, Worker, WorkerPlugin, get_worker, secede
    from distributed.comm.addressing import get_address_host_port
    from distributed.comm.core import CommClosedError
    from distributed.protocol.pickle import dumps as dumps_with_code
except ImportError as error:
    raise missing_extra("work on a cluster", "cluster") from error

Item = TypeVar("Item")
Result = TypeVar("Result")

RELEASE = __version__

_TASKS_A_THREAD = 3  # Enough that a worker has its next task while the last one's result travels.
_TASK_BYTES = 4 << 20  # A task costs Dask milliseconds, about as much as tagging half a megabyte.
_SECONDS_TO_CONNECT = 10
# Counting the workers costs the scheduler time, so an older job does it less often.
_LEAST_SECONDS_BETWEEN_COUNTS = 1
_MOST_SECONDS_BETWEEN_COUNTS = 5
_SECONDS_TO_FETCH = 10  # At first. A result that is slow to come gets twice as long each time.
_RETRIES = 2


class _Outcome(NamedTuple):
    """Of one task: the results up to the first bad input, and its error."""

    results: list[Any]
    error: BaseException | None = None


@dataclass(eq=False)
class Task:
    """Some items for one worker.

    Attributes:
        pickles: The items end to end. As objects, Dask would search each for futures and rebuild
            its containers. They are part of the task, and not scattered data, so that it can be
            run again when a worker dies.
        workers: Those that may run it.
        attempts: How often it was submitted.
    """

    pickles: bytes
    workers: frozenset[str] = frozenset()
    attempts: int = 0
    seconds_to_fetch: float = _SECONDS_TO_FETCH
    outcome: _Outcome | None = None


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
) -> Generator[Result, None, None]:
    """`map`, reading only a few tasks ahead for each of the cluster's threads.

    `work` and the plugins go to each worker once. With `bundle`, items share tasks.
    """
    with team_for(work, client, plugins or Plugins()) as team:
        pickles = map(pickle.dumps, items)
        pending: deque[Task] = deque()
        bytes_sent = 0
        while True:
            most_pending = _TASKS_A_THREAD * team.threads
            # Tasks start small, so that a small job reaches every worker too.
            size = min(bytes_sent // most_pending, _TASK_BYTES) if bundle else 0
            if not (taken := _take(pickles, size)):
                break
            bytes_sent += len(taken)
            pending.append(team.submit_pickles(taken))
            while len(pending) > most_pending:
                yield from team.results(pending.popleft())
        while pending:
            yield from team.results(pending.popleft())


def _take(pickles: Iterator[bytes], size: int) -> bytes:
    """The next pickles end to end: enough to pass `size` bytes."""
    taken = []
    for item in pickles:
        taken.append(item)
        size -= len(item)
        if size < 0:
            break
    return b"".join(taken)


@contextmanager
def team_for(work: Callable[[Any], Any], client: Client, plugins: Plugins) -> Iterator["Team"]:
    """The workers that can do some work. It waits for a first worker, if there is none."""
    if not isinstance(client, Client):
        raise ValueError(f"client must be a distributed.Client, not {type(client).__name__}")
    team = Team(work, client, plugins)
    try:
        team.assemble()
        yield team
    except Exception as error:
        if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
            raise ConnectionError("the scheduler was lost, or it cancelled the work") from error
        raise
    finally:
        team.disband()


class Team:
    """One job's workers, which come and go, and its tasks. `team_for` makes one."""

    def __init__(self, work: Callable[[Any], Any], client: Client, plugins: Plugins) -> None:
        self._work = work
        self._client = client
        self._plugins = plugins
        self._name = f"distrolearn-{uuid4().hex}"
        self._is_delivered = False
        self._members: dict[str, int] = {}  # The threads of each, by its address.
        self._unfit: dict[str, str] = {}  # What each other worker lacks.
        self._began_at = time.monotonic()
        self._count_at = self._began_at
        self._running: dict[Future[_Outcome], Task] = {}
        self._ended: SimpleQueue[Future[_Outcome]] = SimpleQueue()

    @property
    def threads(self) -> int:
        """Those of all members, or 1 while there are none."""
        return max(sum(self._members.values()), 1)

    def assemble(self) -> None:
        """Find the first members."""
        self._count()
        while not self._members and not self._unfit:
            # Any worker can run this, and a cluster that grows with its load needs some load.
            self._client.submit(int, pure=False).result()
            self._count()
        if not self._members:
            raise ValueError(
                f"a worker {min(self._unfit.values())}: install distrolearn {RELEASE} on the "
                "workers, as on the client"
            )

    def disband(self) -> None:
        """Cancel the tasks, and take the work back from the workers."""
        if self._is_delivered and self._client.status == "running":
            with suppress(OSError, ValueError):  # The scheduler is gone, or never had the work.
                self._client.cancel(list(self._running))
                self._client.unregister_worker_plugin(self._name)
        self._is_delivered = False

    def ask(self, function: Callable[..., Result], *arguments: object) -> list[Result]:
        """What a quick call gives on each member that answers."""
        members = list(self._members)
        answers = self._client.run(function, *arguments, workers=members, on_error="ignore")
        return list(answers.values())

    def submit(self, items: Iterable[object]) -> Task:
        """Have one worker do the work on these items."""
        return self.submit_pickles(b"".join(map(pickle.dumps, items)))

    def submit_pickles(self, pickles: bytes) -> Task:
        """`submit`, for items that are pickled already."""
        if not self._is_delivered:
            self._is_delivered = True
            parcel = Parcel(self._plugins, dumps_with_code(self._work))
            _register(pickle.dumps(parcel), self._name, self._client)
        self._count_if_due()
        while not self._members:
            self._wait()
        task = Task(pickles)
        self._start(task)
        return task

    def results(self, task: Task) -> Iterator[Any]:
        """Wait for a task. Its results, and then its error if it had one."""
        while task.outcome is None:
            self._wait()
        yield from task.outcome.results
        if task.outcome.error:
            raise task.outcome.error

    def in_order(self, tasks: Iterable[Task], tasks_a_thread: int) -> Iterator[Any]:
        """The results of tasks that are submitted as they are asked for.

        It asks for another whenever any ends, so that a slow one holds up no worker. The results
        that wait for it must therefore be small.
        """
        pending: deque[Task] = deque()
        unfinished: list[Task] = []
        for task in tasks:
            pending.append(task)
            unfinished.append(task)
            while True:
                while pending and pending[0].outcome:
                    yield from self.results(pending.popleft())
                unfinished = [task for task in unfinished if task.outcome is None]
                if len(unfinished) < tasks_a_thread * self.threads:
                    break
                self._wait()
        while pending:
            yield from self.results(pending.popleft())

    def _start(self, task: Task) -> None:
        task.workers = frozenset(self._members)
        task.attempts += 1
        workers = sorted(task.workers)
        future = self._client.submit(
            _work_on, self._name, task.pickles, workers=workers, pure=False
        )
        self._running[future] = task
        future.add_done_callback(self._ended.put)

    def _wait(self) -> None:
        """Until a task ends, or it is time to look at the workers again."""
        with suppress(Empty):
            future = self._ended.get(timeout=_LEAST_SECONDS_BETWEEN_COUNTS)
            if future in self._running:
                self._fetch(future)
        self._count_if_due()

    def _fetch(self, future: "Future[_Outcome]") -> None:
        task = self._running[future]
        try:
            task.outcome = future.result(task.seconds_to_fetch)
        except TimeoutError:  # The worker may have died with the result.
            task.seconds_to_fetch *= 2
            future.add_done_callback(self._ended.put)
            return
        except KilledWorker:
            task.outcome = _died()
        except (CancelledError, CommClosedError):
            raise
        except Exception as error:  # It waits its turn, as that of bad input does.
            task.outcome = _Outcome([], error)
        del self._running[future]
        future.release()

    def _count_if_due(self) -> None:
        if time.monotonic() >= self._count_at:
            self._count()
            self._restart_stranded()

    def _count(self) -> None:
        """Take in the workers that have joined, and forget those that have gone."""
        present: dict[str, int] = self._client.nthreads()
        self._members = {worker: present[worker] for worker in self._members if worker in present}
        joined = sorted(present.keys() - self._members.keys() - self._unfit.keys())
        if joined:
            name = f"{__name__}:RELEASE"
            answers = self._client.run(resolve_name, name, workers=joined, on_error="return")
            unfit = {}
            for worker, answer in answers.items():
                if answer == RELEASE:
                    self._members[worker] = present[worker]
                elif not isinstance(answer, OSError):  # Or it has died, or is asked again.
                    unfit[worker] = _lack(answer)
            self._unfit |= unfit
            if unfit and self._members:
                first = min(unfit)
                others = f", and so are {len(unfit) - 1} more" if len(unfit) > 1 else ""
                message = f"the worker {first} {unfit[first]}, so it is left out{others}"
                warnings.warn(message, stacklevel=2)
        now = time.monotonic()
        age = now - self._began_at if self._members else 0
        pause = min(max(age, _LEAST_SECONDS_BETWEEN_COUNTS), _MOST_SECONDS_BETWEEN_COUNTS)
        self._count_at = now + pause

    def _restart_stranded(self) -> None:
        """Dask moves a task off a dead worker, but not to one that has joined since."""
        if not self._members:
            return
        for future, task in list(self._running.items()):
            if task.workers.isdisjoint(self._members):
                del self._running[future]
                future.cancel()
                if task.attempts > _RETRIES:
                    task.outcome = _died()
                else:
                    self._start(task)


def _lack(answer: object) -> str:
    """What is wrong with a worker that gave this answer when it was asked for its release."""
    if isinstance(answer, str):
        return f"has distrolearn {answer}"
    if isinstance(answer, AttributeError):
        return "has an earlier release of distrolearn"
    return f"cannot import distrolearn ({answer})"


def _died() -> _Outcome:
    cause = "several workers in turn died on the same piece of work"
    return _Outcome([], ChildProcessError(f"{cause}: see their logs, and give them more memory"))


def _register(parcel: bytes, name: str, client: Client) -> None:
    """The scheduler gives a plugin to every worker, even one that joins later."""
    plugin = WorkerPlugin()
    vars(plugin)["parcel"] = parcel
    for _ in range(_RETRIES):
        with suppress(OSError):  # A worker died as the work reached it.
            client.register_plugin(plugin, name=name)
            return
    client.register_plugin(plugin, name=name)


# The rest runs on workers.

_opening = threading.Lock()


def step_aside() -> None:
    """Let the worker start another task beside this one, which mostly waits."""
    secede()


def check_not_cancelled() -> None:
    """End a long task whose client has gone or given up. Dask cannot interrupt one."""
    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    if task is None or task.state == "cancelled" or worker.status.name == "closed":
        raise CancelledError


def _work_on(name: str, pickles: bytes) -> _Outcome:
    """Do a job's work on each item of a task."""
    results = []
    stream = BytesIO(pickles)
    try:
        work = _work_of(get_worker(), name)
        # One thread, as in a local run, so that sums are rounded alike.
        with blas_threads(1), locating_errors():
            while stream.tell() < len(pickles):
                results.append(work(pickle.load(stream)))
    except (ValueError, OSError, CancelledError) as error:
        return _Outcome(results, error)
    return _Outcome(results)


def _work_of(worker: Worker, name: str) -> Callable[[Any], Any]:
    """The first task of a job to reach a worker unpacks the work, for all that follow."""
    if name not in worker.plugins:
        raise CancelledError
    held = vars(worker.plugins[name])
    with _opening:
        if "work" not in held:
            held["work"] = _opened(pickle.loads(held["parcel"]), worker)
            del held["parcel"]
            allocator.keep_freed_memory()
            held["teardown"] = lambda worker: allocator.return_freed_memory()
    work: Callable[[Any], Any] = held["work"]
    return work


def _opened(parcel: Parcel, worker: Worker) -> Callable[[Any], Any]:
    try:
        return parcel.open(worker.local_directory)
    except ModuleNotFoundError as error:
        advice = "install it there, or name its file as a plugin"
        raise ValueError(f"a worker lacks the module {error.name}: {advice}") from None
    except Exception as error:
        raise ValueError(f"on a worker, {error}") from None
