"""Training on two threads beside one, which must give the same model."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from distrolearn import Estimator, Parser, Tagger
from distrolearn.benchmarks.speed.inner_models import models_in
from distrolearn.benchmarks.speed.parsing import read_treebank
from distrolearn.benchmarks.speed.timing import (
    FEWEST_ROUNDS,
    Row,
    Tables,
    Timing,
    are_steady,
    once,
    ratio,
)
from distrolearn.benchmarks.speed.workload import Workload

_THREADS = (1, 2)
_MOST_ROUNDS = 9


def threads(work: Workload) -> Tables:
    """A tagger and the parser, by the wall clock."""
    corpus = work.corpus_for_threads
    rows = _train(
        work, f"tagger, {corpus.name}", Tagger, corpus.train, corpus.train.few_with_every_tag()
    )
    if splits := read_treebank(work):
        train, _ = splits
        rows += _train(work, "parser", Parser, train, train.few())
    return {"training_on_threads": rows}


def have_same_weights(one: Estimator, other: Estimator) -> bool:
    """Whether each `Model` in one equals that in the other, bit for bit."""
    others = models_in(other)
    for name, model in models_in(one).items():
        for key, weights in model.weights_.items():
            if not np.array_equal(weights, others[name].weights_[key]):
                return False
    return True


def _train(
    work: Workload, name: str, kind: type[Tagger | Parser], data: Sequence[Any], few: Sequence[Any]
) -> list[Row]:
    """The thread counts take turns. Training on `few` loads the kernels first."""
    for count in _THREADS:
        kind(epochs=1, n_jobs=count).fit(*few)
    timings = {count: Timing(kind(n_jobs=count), []) for count in _THREADS}
    start = time.perf_counter()
    for rounds in range(1, _MOST_ROUNDS + 1):
        for estimator, samples in timings.values():
            samples.append(once(partial(estimator.fit, *data), wall=True).seconds)
        is_late = time.perf_counter() - start > work.patience
        if rounds >= FEWEST_ROUNDS and (is_late or are_steady(timings.values())):
            break
    one_thread = timings[1]
    return [
        {
            "model": name,
            "threads": count,
            **timing.duration(),
            **ratio("speed_up", one_thread, timing),
            "agrees": have_same_weights(timing.result, one_thread.result),
        }
        for count, timing in timings.items()
    ]
