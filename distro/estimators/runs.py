"""Prediction on much text a run at a time, which bounds memory and lets threads share the work."""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise, starmap
from typing import TypeVar

from distrolearn.base.errors import Renumbering
from distrolearn.base.threads import count_jobs, in_order

Instance = TypeVar("Instance")
Output = TypeVar("Output")


def in_runs(
    predict: Callable[[Sequence[Instance]], list[Output]],
    instances: Sequence[Instance],
    bounds: Sequence[int],
    jobs: int | None,
) -> list[Output]:
    """What `predict` gives for all the instances, from a call on each run between two `bounds`."""

    def predict_run(places: range) -> list[Output]:
        with Renumbering(places):
            return predict(instances[places.start : places.stop])

    runs = starmap(range, pairwise(bounds))
    return list(chain.from_iterable(in_order(predict_run, runs, count_jobs(jobs))))
