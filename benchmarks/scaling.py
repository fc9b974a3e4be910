"""Speed on a cluster, and memory on large corpora: `python -m distrolearn.benchmarks.scaling`.

Needs the "cluster" extra, Linux or macOS, and en_ewt/{train,test}.conllu[.gz] under --data.
"""

import argparse
import filecmp
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from distrolearn import Tagger, load
from distrolearn.datasets import read_tagged
from distrolearn.scaling import predict_files, search

Row = dict[str, Any]

_WORD = re.compile(rb"^(\d+\t[^\t]+)", re.MULTILINE)
_GRID: dict[str, list[Any]] = {"dim": [8, 16], "learner": ["svm", "perceptron"]}


def write_corpus(source: Path, target: Path, tokens: float) -> int:
    """Repeat a CoNLL-U file up to about this many tokens, and return the exact number.

    From the second copy on, every 20th word gets a suffix that no other has, so the vocabulary
    never stops growing.
    """
    text = source.read_bytes()
    sentences = (gzip.decompress(text) if source.suffix == ".gz" else text).strip().split(b"\n\n")
    pieces, written = [_WORD.split(sentence + b"\n\n") for sentence in sentences], 0
    with open(target, "wb") as file:
        for turn in count():
            own = pieces[turn % len(pieces)].copy()  # Its odd items each end in a word.
            if turn >= len(pieces):
                for word in range(-written % 20, len(own) // 2, 20):
                    own[2 * word + 1] += b"%x" % (written + word)
            file.write(b"".join(own))
            if (written := written + len(own) // 2) >= tokens:
                break
    return written


def cluster_speed(train: Path, test: Path, folder: Path, scale: float) -> Iterator[Row]:
    """Prediction and search, in one process and then on 1 and 2 workers of one thread each."""
    from distributed import Client, LocalCluster

    corpus, text, small = folder / "train.conllu", folder / "text.conllu", folder / "small.conllu"
    write_corpus(train, corpus, 200_000 * scale)
    write_corpus(test, small, 100_000)
    tokens, data = write_corpus(test, text, 8_000_000 * scale), read_tagged(corpus)
    _command("train", "tagger", corpus, "-o", folder / "model")
    tagger, unseen = load(folder / "model"), read_tagged(test)

    def predict(client: Any, source: Path = text) -> None:
        output = folder / ("local" if client is None else "remote")
        predict_files(tagger, source, output, client=client)

    def rank(client: Any) -> list[Any]:
        [ranking] = search(Tagger(), _GRID, (data, unseen), client=client, keep_models=False)
        return [trial[:2] for trial in ranking.trials]

    def warm_up(client: Any) -> None:
        predict(client, small)
        few = data[0][:50], data[1][:50]
        search(Tagger(epochs=1), _GRID, (few, few), client=client)

    warm_up(None)
    sizes: dict[Callable[[Any], Any], Row] = {
        predict: {"job": "predict", "tokens": tokens, "mb": text.stat().st_size / 1e6},
        rank: {"job": "search", "trials": 4},
    }
    local = {job: _timed(job, None) for job in sizes}
    for job, (_, costs) in local.items():
        yield {**sizes[job], "workers": 0, **costs}
    for workers in (1, 2):
        with (
            LocalCluster(
                n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            ) as cluster,
            Client(cluster) as client,
        ):
            warm_up(client)
            for job, (expected, alone) in local.items():
                before = sum(client.run(time.process_time).values())
                found, costs = _timed(job, client)
                same = filecmp.cmp(folder / "local", folder / "remote", shallow=False)
                yield {
                    **sizes[job],
                    "workers": workers,
                    **costs,
                    "worker_cpu_seconds": sum(client.run(time.process_time).values()) - before,
                    "speed_up": alone["seconds"] / costs["seconds"],
                    "same_result": same if job is predict else found == expected,
                }


def memory(train: Path, test: Path, folder: Path, scale: float) -> Iterator[Row]:
    """Time and peak memory of whole commands, each in a process of its own."""
    model, other, text = folder / "model", folder / "other", folder / "text.conllu"
    write_corpus(train, text, 20_000)
    _command("train", "tagger", text, "-o", other)  # The compiler's memory is not the command's.
    size = sum(map(len, read_tagged(train)[0]))
    for wanted in (size, 3 * size, 10 * size, 10_000_000):
        tokens = write_corpus(train, text, wanted * scale)
        costs = _command("train", "tagger", text, "-o", model if wanted == size else other)
        yield {"job": "train", "tokens": tokens, **costs}
    for job in ("predict", "evaluate"):
        _command(job, model, test)
    for wanted in (1_000_000, 50_000_000):
        tokens = write_corpus(test, text, wanted * scale)
        for job in ("predict", "evaluate"):
            yield {"job": job, "tokens": tokens, **_command(job, model, text)}


def _timed(job: Callable[[Any], Any], client: Any) -> tuple[Any, Row]:
    """The result and the costs. This process holds the client and the scheduler."""
    start, used = time.perf_counter(), time.process_time()
    result = job(client)
    seconds = time.perf_counter() - start
    return result, {"seconds": seconds, "own_cpu_seconds": time.process_time() - used}


# A child starts from its parent's peak memory, so a small process stands between them.
_WATCHER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(code)
"""


def _command(*arguments: object) -> Row:
    line = [sys.executable, "-c", _WATCHER, sys.executable, "-m", "distrolearn"]
    start = time.perf_counter()
    result = subprocess.run([*line, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        raise ChildProcessError(f"distrolearn {arguments[0]} failed: {result.stderr[-500:]}")
    seconds, (used, peak) = time.perf_counter() - start, map(float, result.stdout.split())
    return {"seconds": seconds, "cpu_seconds": used, "peak_mb": peak / 1e6}


def main() -> None:
    """Print each row as a line of JSON as soon as it is measured."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds en_ewt")
    parser.add_argument("--memory", action="store_true", help="the long run; needs 4 GB of disk")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every corpus's size")
    flags = parser.parse_args()
    files = [sorted(flags.data.glob(f"en_ewt/{name}.conllu*")) for name in ("train", "test")]
    if not all(files):
        parser.error(f"{flags.data} holds no en_ewt/train.conllu and en_ewt/test.conllu")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For the commands and the workers.
    measure = memory if flags.memory else cluster_speed
    with tempfile.TemporaryDirectory() as folder:
        for row in measure(files[0][0], files[1][0], Path(folder), flags.scale):
            rounded = {k: round(v, 2) if isinstance(v, float) else v for k, v in row.items()}
            print(json.dumps(rounded), flush=True)


if __name__ == "__main__":
    main()
