"""Speed on a cluster, and memory on large corpora: `python -m distrolearn.benchmarks.scaling`.

Needs the "cluster" extra, Linux or macOS, 11 GB of temporary disk, and
en_ewt/{train,test}.conllu[.gz] under --data.
"""

import argparse
import hashlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from distrolearn import Tagger
from distrolearn.base.types import Report
from distrolearn.benchmarks.commands import BYTES_IN_MB, command_cost
from distrolearn.benchmarks.corpora import write_corpus
from distrolearn.datasets import read_tagged
from distrolearn.scaling import predict_files, search

if TYPE_CHECKING:
    from distributed import Client

_GRID: dict[str, list[int | str]] = {"dim": [8, 16], "learner": ["svm", "perceptron"]}
_JOBS = ("shared", "through-client", "search")
_LOOPBACK = "127.0.0.1"
_SECONDS_TO_JOIN = 120
_SECONDS_TO_IDLE = 5

# Sizes in tokens, which --scale multiplies.
_TOKENS_TO_SEARCH_ON = 200_000
_TOKENS_TO_PREDICT_SHARED = 50_000_000
_TOKENS_TO_PREDICT_THROUGH_CLIENT = 8_000_000
_MOST_TOKENS_TO_TRAIN_ON = 10_000_000
_TOKENS_FOR_MEMORY = (1_000_000, 50_000_000)

# Enough to load every kernel, in every worker.
_TOKENS_TO_WARM_UP_PREDICTION = 500_000
_TOKENS_TO_WARM_UP_TRAINING = 20_000
_SENTENCES_TO_WARM_UP_SEARCH = 50


class _Run(NamedTuple):
    """The costs of one run of a job.

    Attributes:
        own_cpu_seconds: Of this process, which holds the client and the scheduler.
        idle_cpu_seconds: What it would have used in that time with no job: Dask's own upkeep.
        is_same: Whether the result is that of the first local run.
    """

    seconds: float
    own_cpu_seconds: float
    worker_cpu_seconds: float
    idle_cpu_seconds: float
    is_same: bool


class _Job(NamedTuple):
    """Work for this process or a cluster.

    Attributes:
        take_result: Gives something to compare for the last run, and removes what that run left.
    """

    description: Report
    run: Callable[["Client | None"], object]
    warm_up: Callable[["Client | None"], object]
    take_result: Callable[[], object]

    def timed(self, client: "Client | None", expected: object) -> _Run:
        worker_start = _worker_cpu_seconds(client)
        own_start = time.process_time()
        start = time.perf_counter()
        self.run(client)
        seconds = time.perf_counter() - start
        own_cpu_seconds = time.process_time() - own_start
        worker_cpu_seconds = _worker_cpu_seconds(client) - worker_start
        idle_cpu_seconds = seconds * _idle_load(min(seconds, _SECONDS_TO_IDLE)) if client else 0
        is_same = self.take_result() == expected
        return _Run(seconds, own_cpu_seconds, worker_cpu_seconds, idle_cpu_seconds, is_same)


def cluster_speed(jobs: Iterable[_Job], rounds: int) -> Iterator[Report]:
    """Each job in this process, and on 1 and 2 workers of one thread each, taking turns."""
    for job in jobs:
        job.run(None)
        expected = job.take_result()
        runs: dict[int, list[_Run]] = {0: [], 1: [], 2: []}  # By the number of workers.
        for _, workers in product(range(rounds), runs):
            # One cluster at a time, or an idle scheduler would add to the CPU time of the other.
            with _local_cluster(workers) if workers else nullcontext() as client:
                job.warm_up(client)
                runs[workers].append(job.timed(client, expected))
        for workers in runs:
            yield {**job.description, "workers": workers, **_summary(runs, workers)}


def _summary(runs: dict[int, list[_Run]], workers: int) -> Report:
    """Medians over the rounds. A ratio is taken within each round."""
    own = runs[workers]
    row: Report = {
        "seconds": median(run.seconds for run in own),
        "own_cpu_seconds": median(run.own_cpu_seconds for run in own),
        "same_result": all(run.is_same for run in own),
    }
    if workers:
        shares = [run.own_cpu_seconds / run.worker_cpu_seconds for run in own]
        row["worker_cpu_seconds"] = median(run.worker_cpu_seconds for run in own)
        row["client_and_scheduler_percent"] = 100 * median(shares)
        idle_shares = [run.idle_cpu_seconds / run.worker_cpu_seconds for run in own]
        row["of_which_idle_percent"] = 100 * median(idle_shares)
        row["speed_up_over_local"] = median(_speed_ups(runs[0], own))
    if workers > 1:
        speed_ups = _speed_ups(runs[1], own)
        row["speed_up_over_one_worker"] = median(speed_ups)
        row["least_over_one_worker"] = min(speed_ups)
        row["most_over_one_worker"] = max(speed_ups)
    return row


def _speed_ups(before: list[_Run], after: list[_Run]) -> list[float]:
    return [slow.seconds / fast.seconds for slow, fast in zip(before, after, strict=True)]


def memory(train: Path, test: Path, folder: Path, scale: float) -> Iterator[Report]:
    """Time and peak memory of whole commands, each in a process of its own."""
    model = folder / "model"
    discarded = folder / "other"
    text = folder / "text.conllu"

    # Each command runs once unmeasured, since the compiler's memory is not the command's.
    write_corpus(train, text, _TOKENS_TO_WARM_UP_TRAINING)
    command_cost("train", "tagger", text, "-o", discarded)
    words, _ = read_tagged(train)
    one_copy = sum(map(len, words))
    for size in (one_copy, 3 * one_copy, 10 * one_copy, _MOST_TOKENS_TO_TRAIN_ON):
        tokens = write_corpus(train, text, size * scale)
        cost = command_cost("train", "tagger", text, "-o", model if size == one_copy else discarded)
        yield {"job": "train", "tokens": tokens, **cost._asdict()}

    commands = ("predict", "evaluate")
    for command in commands:
        command_cost(command, model, test)
    for size in _TOKENS_FOR_MEMORY:
        tokens = write_corpus(test, text, size * scale)
        for command in commands:
            yield {"job": command, "tokens": tokens, **command_cost(command, model, text)._asdict()}


def _jobs(
    names: Iterable[str], train: Path, test: Path, folder: Path, scale: float
) -> Iterator[_Job]:
    corpus = folder / "train.conllu"
    write_corpus(train, corpus, _TOKENS_TO_SEARCH_ON * scale)
    for name in names:
        if name == "search":
            yield _search_job(corpus, test)
        else:
            yield _prediction_job(corpus, test, folder, scale, shared=name == "shared")


def _prediction_job(train: Path, test: Path, folder: Path, scale: float, *, shared: bool) -> _Job:
    """One large file to one, by workers that share storage or through the client."""
    tagger = Tagger().fit(*read_tagged(train))
    small = folder / "small.conllu"
    write_corpus(test, small, _TOKENS_TO_WARM_UP_PREDICTION * scale)
    large = folder / "text.conllu"
    size = _TOKENS_TO_PREDICT_SHARED if shared else _TOKENS_TO_PREDICT_THROUGH_CLIENT
    tokens = write_corpus(test, large, size * scale)
    output = folder / "tagged.conllu"

    def predict(source: Path, client: "Client | None") -> None:
        predict_files(tagger, source, output, client=client, shared=shared if client else None)

    def take_checksum() -> str:
        with open(output, "rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        output.unlink()
        return checksum

    name = "shared" if shared else "through-client"
    return _Job(
        description={"job": name, "tokens": tokens, "mb": large.stat().st_size / BYTES_IN_MB},
        run=partial(predict, large),
        warm_up=partial(predict, small),
        take_result=take_checksum,
    )


def _search_job(train: Path, test: Path) -> _Job:
    words, tags = read_tagged(train)
    dev = read_tagged(test)
    few = words[:_SENTENCES_TO_WARM_UP_SEARCH], tags[:_SENTENCES_TO_WARM_UP_SEARCH]
    rankings = []

    def rank(client: "Client | None") -> None:
        (ranking,) = search(Tagger(), _GRID, ((words, tags), dev), client=client, keep_models=False)
        rankings.append([(trial.settings, trial.score) for trial in ranking.trials])

    return _Job(
        description={"job": "search", "trials": math.prod(map(len, _GRID.values()))},
        run=rank,
        warm_up=lambda client: search(Tagger(epochs=1), _GRID, (few, few), client=client),
        take_result=rankings.pop,
    )


@contextmanager
def _local_cluster(workers: int) -> Iterator["Client"]:
    """This process holds only the client and the scheduler.

    Workers join by `dask worker`, as on a real cluster. Those that `LocalCluster` starts would
    have their nannies here, whose CPU time belongs to the workers' machines.
    """
    from distributed import Client, LocalCluster

    # With no dashboard the scheduler still serves HTTP, and would do so on every interface.
    scheduler = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    cluster = LocalCluster(
        n_workers=0, host=_LOOPBACK, dashboard_address=None, scheduler_kwargs=scheduler
    )
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    command += ["--nworkers", str(workers), "--nthreads", "1", "--host", _LOOPBACK]
    command += ["--no-dashboard", "--dashboard-address", f"{_LOOPBACK}:0"]
    quiet = {**os.environ, "DASK_LOGGING__DISTRIBUTED": "critical"}  # Stopping is noisy.
    with cluster, Client(cluster) as client, subprocess.Popen(command, env=quiet) as machine:
        try:
            client.wait_for_workers(workers, timeout=_SECONDS_TO_JOIN)
            yield client
        finally:
            machine.terminate()


def _worker_cpu_seconds(client: "Client | None") -> float:
    by_worker: dict[str, float] = client.run(time.process_time) if client else {}
    return sum(by_worker.values())


def _idle_load(seconds: float) -> float:
    """The share of a core that this process takes while it waits."""
    start = time.process_time()
    time.sleep(seconds)
    return (time.process_time() - start) / seconds


def _rounded(row: Report) -> Report:
    return {name: round(cell, 2) if isinstance(cell, float) else cell for name, cell in row.items()}


def main() -> None:
    """Print each row as a line of JSON as soon as it is measured."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds en_ewt")
    parser.add_argument("--memory", action="store_true", help="measure memory instead")
    parser.add_argument("--jobs", nargs="+", choices=_JOBS, default=_JOBS, help="what to time")
    parser.add_argument("--rounds", type=int, default=3, help="how often each is timed")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every corpus's size")
    flags = parser.parse_args()
    train = min(flags.data.glob("en_ewt/train.conllu*"), default=None)
    test = min(flags.data.glob("en_ewt/test.conllu*"), default=None)
    if train is None or test is None:
        parser.error(f"{flags.data} holds no en_ewt/train.conllu and en_ewt/test.conllu")
    if flags.rounds < 1:
        parser.error("--rounds must be at least 1")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For the commands and the workers.
    with tempfile.TemporaryDirectory() as folder:
        if flags.memory:
            rows = memory(train, test, Path(folder), flags.scale)
        else:
            jobs = _jobs(flags.jobs, train, test, Path(folder), flags.scale)
            rows = cluster_speed(jobs, flags.rounds)
        for row in rows:
            print(json.dumps(_rounded(row)), flush=True)


if __name__ == "__main__":
    main()
