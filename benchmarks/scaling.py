"""Speed on a cluster, and memory on large corpora: `python -m distrolearn.benchmarks.scaling`.

Needs the "cluster" extra, Linux or macOS, and en_ewt/{train,test}.conllu[.gz] under --data.
"""

import argparse
import filecmp
import json
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from distrolearn import Tagger, load
from distrolearn.base.types import Report
from distrolearn.benchmarks.commands import BYTES_IN_MB, command_cost
from distrolearn.benchmarks.corpora import write_corpus
from distrolearn.datasets import read_tagged
from distrolearn.scaling import predict_files, search

if TYPE_CHECKING:
    from distributed import Client

_GRID: dict[str, list[int | str]] = {"dim": [8, 16], "learner": ["svm", "perceptron"]}
_WORKERS = (1, 2)

# Sizes in tokens, which --scale multiplies.
_TOKENS_TO_SEARCH_ON = 200_000
_TOKENS_TO_PREDICT = 8_000_000
_MOST_TOKENS_TO_TRAIN_ON = 10_000_000
_TOKENS_FOR_MEMORY = (1_000_000, 50_000_000)

# Enough to load every kernel, in every worker.
_TOKENS_TO_WARM_UP_PREDICTION = 100_000
_TOKENS_TO_WARM_UP_TRAINING = 20_000
_SENTENCES_TO_WARM_UP_SEARCH = 50


class _Outcome(NamedTuple):
    """A job's result and costs. The CPU is that of this process: the client and the scheduler."""

    result: object
    seconds: float
    own_cpu_seconds: float

    def costs(self) -> Report:
        return {"seconds": self.seconds, "own_cpu_seconds": self.own_cpu_seconds}


class _Job(NamedTuple):
    """Work for this process or a cluster, and a test of whether two of its results are the same."""

    description: Report
    run: Callable[["Client | None"], object]
    warm_up: Callable[["Client | None"], object]
    same: Callable[[object, object], bool]

    def timed(self, client: "Client | None") -> _Outcome:
        start = time.perf_counter()
        cpu_start = time.process_time()
        result = self.run(client)
        return _Outcome(result, time.perf_counter() - start, time.process_time() - cpu_start)


def cluster_speed(train: Path, test: Path, folder: Path, scale: float) -> Iterator[Report]:
    """Prediction and search, in one process and then on 1 and 2 workers of one thread each."""
    corpus = folder / "train.conllu"
    write_corpus(train, corpus, _TOKENS_TO_SEARCH_ON * scale)
    jobs = [_prediction_job(corpus, test, folder, scale), _search_job(corpus, test)]

    for job in jobs:
        job.warm_up(None)
    local_outcomes = [job.timed(None) for job in jobs]
    for job, local in zip(jobs, local_outcomes, strict=True):
        yield {**job.description, "workers": 0, **local.costs()}

    for workers in _WORKERS:
        with _local_cluster(workers) as client:
            for job in jobs:
                job.warm_up(client)
            for job, local in zip(jobs, local_outcomes, strict=True):
                yield {**job.description, "workers": workers, **_on_cluster(job, client, local)}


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


def _prediction_job(train: Path, test: Path, folder: Path, scale: float) -> _Job:
    command_cost("train", "tagger", train, "-o", folder / "model")
    tagger = load(folder / "model")
    small = folder / "small.conllu"
    write_corpus(test, small, _TOKENS_TO_WARM_UP_PREDICTION)
    large = folder / "text.conllu"
    tokens = write_corpus(test, large, _TOKENS_TO_PREDICT * scale)

    def predict(source: Path, client: "Client | None") -> Path:
        output = folder / ("local" if client is None else "remote")
        predict_files(tagger, source, output, client=client)
        return output

    return _Job(
        description={"job": "predict", "tokens": tokens, "mb": large.stat().st_size / BYTES_IN_MB},
        run=lambda client: predict(large, client),
        warm_up=lambda client: predict(small, client),
        same=lambda first, second: filecmp.cmp(str(first), str(second), shallow=False),
    )


def _search_job(train: Path, test: Path) -> _Job:
    words, tags = read_tagged(train)
    dev = read_tagged(test)
    few = words[:_SENTENCES_TO_WARM_UP_SEARCH], tags[:_SENTENCES_TO_WARM_UP_SEARCH]

    def rank(client: "Client | None") -> object:
        (ranking,) = search(Tagger(), _GRID, ((words, tags), dev), client=client, keep_models=False)
        return [(trial.settings, trial.score) for trial in ranking.trials]

    return _Job(
        description={"job": "search", "trials": math.prod(map(len, _GRID.values()))},
        run=rank,
        warm_up=lambda client: search(Tagger(epochs=1), _GRID, (few, few), client=client),
        same=lambda first, second: first == second,
    )


@contextmanager
def _local_cluster(workers: int) -> Iterator["Client"]:
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        yield client


def _on_cluster(job: _Job, client: "Client", local: _Outcome) -> Report:
    cpu_start = _worker_cpu_seconds(client)
    remote = job.timed(client)
    return {
        **remote.costs(),
        "worker_cpu_seconds": _worker_cpu_seconds(client) - cpu_start,
        "speed_up": local.seconds / remote.seconds,
        "same_result": job.same(local.result, remote.result),
    }


def _worker_cpu_seconds(client: "Client") -> float:
    by_worker: dict[str, float] = client.run(time.process_time)
    return sum(by_worker.values())


def _rounded(row: Report) -> Report:
    return {name: round(cell, 2) if isinstance(cell, float) else cell for name, cell in row.items()}


def main() -> None:
    """Print each row as a line of JSON as soon as it is measured."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds en_ewt")
    parser.add_argument("--memory", action="store_true", help="the long run; needs 4 GB of disk")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every corpus's size")
    flags = parser.parse_args()
    train = min(flags.data.glob("en_ewt/train.conllu*"), default=None)
    test = min(flags.data.glob("en_ewt/test.conllu*"), default=None)
    if train is None or test is None:
        parser.error(f"{flags.data} holds no en_ewt/train.conllu and en_ewt/test.conllu")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For the commands and the workers.
    measure = memory if flags.memory else cluster_speed
    with tempfile.TemporaryDirectory() as folder:
        for row in measure(train, test, Path(folder), flags.scale):
            print(json.dumps(_rounded(row)), flush=True)


if __name__ == "__main__":
    main()
