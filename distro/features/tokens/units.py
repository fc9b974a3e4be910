"""The units in which a model reads the values of the user's own features."""

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.features.value_ranges import ValueRanges

_ENOUGH_OCCURRENCES = 30  # The range of fewer values says too little of those to come.
_TOO_SMALL = 1e-2  # A feature that stays below this would need more steps than training takes.
_SMALLEST = 1e-30  # A float32 cannot hold the inverse of much less.


def origins_and_scales(
    features: IntArray, values: FloatArray, count: int, tokens: int
) -> tuple[FloatArray, FloatArray]:
    """Both (count,), such that `(value - origin) * scale` suits one learning rate.

    Values that lie within ±1, and are neither all tiny nor all alike, stay as they are.

    Args:
        features, values: (entries,), of all of the training data's `tokens`.
    """
    ranges = ValueRanges.of(features, values, count)
    in_every_token = ranges.occurrences >= tokens
    is_well_known = in_every_token | (ranges.occurrences >= _ENOUGH_OCCURRENCES)

    # If a token may lack the feature, its values must stay clear of the 0 that then stands for it.
    below_the_band = ranges.lowest - (ranges.highest - ranges.lowest) / 2
    is_shifted = ranges.are_offset & is_well_known
    origins = np.where(is_shifted, np.where(in_every_token, ranges.middle, below_the_band), 0)

    largest = np.maximum(ranges.largest(origins), _SMALLEST)
    is_scaled = is_shifted | (largest > 1) | (is_well_known & (largest < _TOO_SMALL))
    return origins, np.where(is_scaled, 1 / largest, 1).astype(np.float32)
