"""The stages of an estimator that has none to call: the time spent in each `Model` within it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from inspect import isfunction, isgenerator
from typing import Any
from unittest.mock import patch

from distrolearn import Estimator, Model
from distrolearn.benchmarks.speed.timing import once

_ALL_ELSE = "all else"
_NO_WORK = ("check_fitted", "vectors", "weights_of")
_PUBLIC_METHODS = [
    name
    for name, member in vars(Model).items()
    if isfunction(member) and not name.startswith("_") and name not in _NO_WORK
]
_END = object()


def models_in(estimator: Estimator) -> dict[str, Model]:
    """The models that it has learned, by names such as "tagger_.model_"."""
    models = {}
    for name, value in vars(estimator).items():
        if isinstance(value, Model):
            models[name] = value
        elif isinstance(value, Estimator):
            models |= {f"{name}.{inner}": model for inner, model in models_in(value).items()}
    return models


def time_inner_models(estimator: Any, X: Any) -> dict[str, float]:
    """The seconds that `predict` spends in each public method of each model, and in all else."""
    watch = _Stopwatch()
    with ExitStack() as patches:
        if getattr(estimator, "n_jobs", None):  # The stopwatch follows one thread.
            patches.enter_context(patch.object(estimator, "n_jobs", None))
        for owner, model in models_in(estimator).items():
            for method in _PUBLIC_METHODS:
                timed = partial(watch.call, f"{owner}.{method}", getattr(model, method))
                patches.enter_context(patch.object(model, method, timed))
        whole = once(partial(estimator.predict, X))
    return {**watch.seconds, _ALL_ELSE: whole.seconds - sum(watch.seconds.values())}


class _Stopwatch:
    """Adds up CPU time by stage. A call within another counts for the outer one."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._is_running = False

    def call(self, stage: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self._is_running:
            return function(*args, **kwargs)
        self._is_running = True
        start = time.process_time()
        try:
            result = function(*args, **kwargs)
        finally:
            self.seconds[stage] += time.process_time() - start
            self._is_running = False
        return self._items(stage, result) if isgenerator(result) else result

    def _items(self, stage: str, items: Iterator[Any]) -> Iterator[Any]:
        """A generator does its work only as it is read."""
        while (item := self.call(stage, next, items, _END)) is not _END:
            yield item
