"""Speed as one thing grows: labels, sentence length, dimension and threads."""

import copy
import os
from functools import partial

from distrolearn import Tagger
from distrolearn.benchmarks.speed import search
from distrolearn.benchmarks.speed.files import write_text
from distrolearn.benchmarks.speed.timing import Row, race
from distrolearn.benchmarks.speed.workload import Corpus, Tables, Workload
from distrolearn.datasets import read_tagged

_DIMENSIONS = (4, 8, 16, 32, 64)


def sweeps(work: Workload) -> Tables:
    """Labels and length for `viterbi`; dimension and threads for tagging word lists."""
    return {
        "by_labels": search.sweep_labels(work),
        "by_length": search.sweep_lengths(),
        "by_dimension": _dimensions(min(work.corpora, key=lambda corpus: corpus.tokens)),
        "by_threads": _threads(work),
    }


def _dimensions(corpus: Corpus) -> list[Row]:
    """Three epochs each: more would raise the accuracy, and hardly change the speed."""
    taggers = {str(dim): Tagger(dim=dim, epochs=3).fit(*corpus.train) for dim in _DIMENSIONS}
    timings = race({dim: partial(own.predict, corpus.test[0]) for dim, own in taggers.items()})
    return [
        {
            "corpus": corpus.name,
            "dimension": int(dim),
            **timing.speed(corpus.tokens),
            "accuracy": corpus.accuracy(timing.result),
        }
        for dim, timing in timings.items()
    ]


def _threads(work: Workload) -> list[Row]:
    path, tokens = write_text(work, 500_000 if work.full else 200_000)
    words, taggers = read_tagged(path)[0], {}
    for threads in (1, 2, 4, 8, 16, 32):
        if threads <= max(2, os.cpu_count() or 1):
            taggers[str(threads)] = tagger = copy.copy(work.corpora[0].tagger)
            tagger.n_jobs = threads
    calls = {threads: partial(tagger.predict, words) for threads, tagger in taggers.items()}
    timings = race(calls, rounds=5, wall=True)
    return [
        {
            "threads": int(threads),
            **timing.speed(tokens),
            "speed_up": timings["1"].seconds / timing.seconds,
            "agrees": timing.result == timings["1"].result,
        }
        for threads, timing in timings.items()
    ]
