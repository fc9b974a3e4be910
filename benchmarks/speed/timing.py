"""Timing several systems so that a change in the machine's load falls on all of them alike."""

import gc
import math
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from distrolearn.base.threads import blas_threads
from distrolearn.base.types import Report

Name = TypeVar("Name")
Result = TypeVar("Result")

Row: TypeAlias = Report
Tables: TypeAlias = dict[str, list[Row]]
Call: TypeAlias = Callable[[], object]

OURS = "distrolearn"
SHORTEST_SAMPLE = 0.02
"""Seconds for which a quick call is repeated. Some systems count CPU time in steps of 0.016."""

WIDEST_ERROR = 0.1
"""A ratio that may be off by a larger share than this wants more rounds."""
FEWEST_ROUNDS = 3
"""Fewer say nothing of how far a median may be off."""

_NOTCH = 1.58  # Times the interquartile range over √n, it bounds a median 19 times in 20.
_TIMES_THE_ROUNDS_IF_NOISY = 3
_LEAST_SECONDS = 1e-9  # Speeds divide by a time, which a coarse clock may give as 0.


class Timing(NamedTuple, Generic[Result]):
    """What a call returned, and its seconds in each sample."""

    result: Result
    samples: list[float]

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)

    @property
    def spread(self) -> float | None:
        """The slowest sample less the fastest, as a share of the median."""
        if len(self.samples) == 1:
            return None
        return (max(self.samples) - min(self.samples)) / self.seconds

    @property
    def error(self) -> float | None:
        """How far the median may be off, as a share of it: the notch of a box plot."""
        if len(self.samples) < FEWEST_ROUNDS:
            return None
        lower, _, upper = statistics.quantiles(self.samples, n=4)
        return _NOTCH * (upper - lower) / math.sqrt(len(self.samples)) / self.seconds

    def duration(self) -> Row:
        return {"seconds": self.seconds, "spread": self.spread}

    def speed(self, tokens: int) -> Row:
        return {"tokens_per_second": tokens / self.seconds, "spread": self.spread}


def once(call: Callable[[], Result], *, wall: bool = False) -> Timing[Result]:
    """Time one call, by CPU time unless `wall`, with matrix products on one thread."""
    clock = time.perf_counter if wall else time.process_time
    with blas_threads(1):
        gc.freeze()  # Or a system that makes many objects pays to scan the corpora.
        try:
            start = clock()
            result = call()
            seconds = clock() - start
        finally:
            gc.unfreeze()
    return Timing(result, [max(seconds, _LEAST_SECONDS)])


def race(
    calls: Mapping[Name, Callable[[], Result]],
    *,
    rounds: int = 7,
    wall: bool = False,
    patience: float = 2,
) -> dict[Name, Timing[Result]]:
    """Run each call once untimed, then time them in turn, round after round.

    While their ratios are too noisy, there are up to three times as many rounds. A call drops out
    once it has two samples that add up to `patience` seconds.
    """
    timings = {name: Timing(once(call).result, []) for name, call in calls.items()}
    for finished in range(rounds * _TIMES_THE_ROUNDS_IF_NOISY):
        if finished >= rounds and are_steady(timings.values()):
            break
        for name, call in calls.items():
            samples = timings[name].samples
            if len(samples) < 2 or sum(samples) < patience:
                samples.append(_sample(call, wall))
    return timings


def are_steady(timings: Iterable[Timing[Any]]) -> bool:
    """Whether the ratio of any two of these is known well enough, as far as the rounds tell."""
    errors = sorted(timing.error or 0 for timing in timings)
    return math.hypot(*errors[-2:]) <= WIDEST_ERROR


def ratio(column: str, slower: Timing[Any], faster: Timing[Any]) -> Row:
    """How many times as long one takes as the other, and by what share that may be off."""
    error = None
    if slower is not faster and slower.error is not None and faster.error is not None:
        error = math.hypot(slower.error, faster.error)
    return {column: slower.seconds / faster.seconds, "ratio_error": error}


def speeds(timings: Mapping[str, Timing[Result]], tokens: int) -> dict[str, Row]:
    """Each system's speed, and how many times as fast as it the one named `OURS` is."""
    ours = timings[OURS]
    return {
        name: {"system": name, **timing.speed(tokens), **ratio("ours_times_faster", timing, ours)}
        for name, timing in timings.items()
    }


def _sample(call: Call, wall: bool) -> float:
    """The mean seconds of as many calls as fill the shortest sample."""

    def repeat() -> int:
        stop = time.perf_counter() + SHORTEST_SAMPLE
        call()
        count = 1
        while time.perf_counter() < stop:
            call()
            count += 1
        return count

    timing = once(repeat, wall=wall)
    return timing.seconds / timing.result
