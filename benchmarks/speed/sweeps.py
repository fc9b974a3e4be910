"""Speed as one thing grows: labels, sentence length, dimension and threads."""

import copy
from functools import partial

from distrolearn import Tagger
from distrolearn.base.threads import count_cores
from distrolearn.benchmarks.speed import search
from distrolearn.benchmarks.speed.corpus import Corpus
from distrolearn.benchmarks.speed.timing import Row, Tables, race
from distrolearn.benchmarks.speed.workload import Workload

_DIMENSIONS = (4, 8, 16, 32, 64)
_EPOCHS = 3  # More would raise the accuracy, and hardly change the speed.
_THREADS = (1, 2, 4, 8, 16, 32)
_TOKENS_FOR_THREADS = 500_000
_TOKENS_FOR_THREADS_IN_A_QUICK_RUN = 200_000


def sweeps(work: Workload) -> Tables:
    """Labels and length for `viterbi`; dimension and threads for tagging word lists."""
    smallest = min(work.corpora, key=lambda corpus: corpus.test.tokens)
    return {
        "by_labels": search.sweep_labels(work),
        "by_length": search.sweep_lengths(),
        "by_dimension": _sweep_dimensions(smallest),
        "by_threads": _sweep_threads(work),
    }


def _sweep_dimensions(corpus: Corpus) -> list[Row]:
    calls = {}
    for dim in _DIMENSIONS:
        tagger = Tagger(dim=dim, epochs=_EPOCHS).fit(*corpus.train)
        calls[dim] = partial(tagger.predict, corpus.test.words)
    return [
        {
            "corpus": corpus.name,
            "dimension": dim,
            **timing.speed(corpus.test.tokens),
            "accuracy": corpus.accuracy(timing.result),
        }
        for dim, timing in race(calls).items()
    ]


def _sweep_threads(work: Workload) -> list[Row]:
    text = work.text(_TOKENS_FOR_THREADS if work.full else _TOKENS_FOR_THREADS_IN_A_QUICK_RUN)
    words = work.words_of(text)
    most_threads = max(2, count_cores())
    calls = {}
    for threads in _THREADS:
        if threads <= most_threads:
            tagger = copy.copy(work.main_corpus.tagger).set_params(n_jobs=threads)
            calls[threads] = partial(tagger.predict, words)
    timings = race(calls, rounds=5, wall=True)
    one_thread = timings[1]
    return [
        {
            "threads": threads,
            **timing.speed(text.tokens),
            "speed_up": one_thread.seconds / timing.seconds,
            "agrees": timing.result == one_thread.result,
        }
        for threads, timing in timings.items()
    ]
