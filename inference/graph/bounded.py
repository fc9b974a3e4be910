"""What a search returns if it may miss the best labelling."""

from typing import NamedTuple

from distrolearn.base.types import FloatArray, LabelIds


class Bounded(NamedTuple):
    """Labellings with their scores, and bounds that no labelling's score passes.

    A bound equals its score where that is proved the best, to within rounding. A score of -inf
    means that no possible labelling was found, and a bound of -inf that there is none.
    """

    labels: LabelIds  # (variables,)
    scores: FloatArray  # (instances,)
    bounds: FloatArray  # (instances,)


class Found(NamedTuple):
    """One instance's `labels` (variables,), their `score`, and a `bound` on the best score."""

    labels: LabelIds
    score: float
    bound: float
