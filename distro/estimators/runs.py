"""Prediction on much text a run at a time, which bounds memory and lets threads share the work."""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise, starmap
from typing import TypeVar

import numpy as np

from distrolearn.base.arrays import cuts, offsets_of
from distrolearn.base.errors import Renumbering
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import IntArray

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


def in_overlapping_runs(
    predict: Callable[[list[Instance], IntArray], list[Output]],
    instances: Sequence[Instance],
    lengths: IntArray,
    documents: IntArray,
    *,
    tokens: int,
    reach: int,
    jobs: int | None,
) -> list[Output]:
    """`in_runs` of so many tokens, for a model that reads `reach` more on either side.

    Args:
        predict: Takes some instances and their documents.
        lengths, documents: (instances,)
    """
    order = np.argsort(documents, kind="stable")
    starts = offsets_of(lengths[order])

    def predict_run(run: range) -> list[Output]:
        first = max(int(starts.searchsorted(starts[run.start] - reach, "right")) - 1, 0)
        stop = max(int(starts.searchsorted(starts[run.stop] + reach)), run.stop)
        places = order[first:stop]
        with Renumbering(places):
            outputs = predict([instances[place] for place in places.tolist()], documents[places])
        return outputs[run.start - first : run.stop - first]

    runs = starmap(range, pairwise(cuts(lengths[order], tokens)))
    outputs = list(chain.from_iterable(in_order(predict_run, runs, count_jobs(jobs))))
    return [outputs[place] for place in np.argsort(order).tolist()]
