"""Timing several systems so that a change in the machine's load falls on all of them alike."""

import gc
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeAlias, TypeVar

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

    A call drops out once it has two samples that add up to `patience` seconds.
    """
    timings = {name: Timing(once(call).result, []) for name, call in calls.items()}
    for _ in range(rounds):
        for name, call in calls.items():
            samples = timings[name].samples
            if len(samples) < 2 or sum(samples) < patience:
                samples.append(_sample(call, wall))
    return timings


def speeds(timings: Mapping[str, Timing[Result]], tokens: int) -> dict[str, Row]:
    """Each system's speed, and how many times as fast as it the one named `OURS` is."""
    ours = timings[OURS].seconds
    return {
        name: {"system": name, **timing.speed(tokens), "ours_times_faster": timing.seconds / ours}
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
