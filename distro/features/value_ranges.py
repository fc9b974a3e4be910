"""The values that each sparse feature takes, and which features need other units."""

from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray, IntArray

# A feature that varies by less than this share of its size, as a year does, is nearly a constant
# to a learner, unless it is measured from somewhere near.
_NARROW = 0.1


class ValueRanges(NamedTuple):
    """Of each feature's values other than 0. All arrays are (features,), and 0 if it has none."""

    occurrences: IntArray
    lowest: FloatArray
    highest: FloatArray

    @classmethod
    def of(cls, features: IntArray, values: FloatArray, count: int) -> Self:
        """From the feature (entries,) and the value (entries,) of each entry."""
        occurrences = np.bincount(features, minlength=count)
        values = values.astype(np.float64, copy=False)
        lowest = np.where(occurrences, np.inf, 0)
        highest = -lowest
        np.minimum.at(lowest, features, values)
        np.maximum.at(highest, features, values)
        return cls(occurrences, lowest, highest)

    def largest(self, origins: FloatArray | float = 0.0) -> FloatArray:
        """How far each feature's values get from its origin."""
        distances: FloatArray = np.maximum(abs(self.lowest - origins), abs(self.highest - origins))
        return distances

    @property
    def middle(self) -> FloatArray:
        return (self.lowest + self.highest) / 2

    @property
    def are_offset(self) -> BoolArray:
        """Whether each feature varies, but only in a narrow band that is far from 0."""
        extent = self.highest - self.lowest
        offset: BoolArray = (extent > 0) & (extent < _NARROW * self.largest())
        return offset
