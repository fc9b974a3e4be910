"""Timing several systems so that a change in the machine's load falls on all of them alike."""

import gc
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from distrolearn.base.threads import blas_threads

Row = dict[str, Any]
Call = Callable[[], Any]

OURS = "distrolearn"

_SHORTEST_SAMPLE = 0.02  # Seconds. Some systems count CPU time in steps of 0.016.


class Timing(NamedTuple):
    """What a call returned, and its seconds in each sample."""

    result: Any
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

    def speed(self, tokens: int) -> Row:
        return {"tokens_per_second": tokens / self.seconds, "spread": self.spread}


def once(call: Call, *, wall: bool = False) -> Timing:
    """Time one call, by CPU time unless `wall`, with matrix products on one thread."""
    clock = time.perf_counter if wall else time.process_time
    with blas_threads(1):
        gc.freeze()  # Or a system that makes many objects pays to scan the corpora.
        try:
            start = clock()
            result = call()
            return Timing(result, [max(clock() - start, 1e-9)])
        finally:
            gc.unfreeze()


def race(
    calls: Mapping[str, Call], *, rounds: int = 7, wall: bool = False, patience: float = 2
) -> dict[str, Timing]:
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


def speeds(timings: Mapping[str, Timing], tokens: int) -> dict[str, Row]:
    """Each system's speed, and how many times as fast the first system is."""
    first = next(iter(timings.values())).seconds
    return {
        name: {"system": name, **timing.speed(tokens), "ours_times_faster": timing.seconds / first}
        for name, timing in timings.items()
    }


def _sample(call: Call, wall: bool) -> float:
    def repeat() -> int:
        count, stop = 0, time.perf_counter() + _SHORTEST_SAMPLE
        while not count or time.perf_counter() < stop:
            call()
            count += 1
        return count

    timing = once(repeat, wall=wall)
    return timing.seconds / int(timing.result)
