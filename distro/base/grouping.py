"""The backward pass of picking rows, some of them more than once."""

import numpy as np

from distrolearn.base.types import FloatArray, IntArray


def sum_by_group(values: FloatArray, groups: IntArray, count: int) -> FloatArray:
    """(count, width): for each group, the sum of those `values` (rows, width) that are in it."""
    from scipy.sparse import csc_array  # It is slow to import, and far faster than `np.add.at`.

    rows = len(groups)
    members = csc_array((np.ones(rows, values.dtype), groups, np.arange(rows + 1)), (count, rows))
    sums: FloatArray = members @ values
    return sums
