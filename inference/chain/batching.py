"""The order of work for the searches that advance several sentences together."""

import numpy as np

from distrolearn.base.types import IntArray


def longest_first(lengths: IntArray) -> IntArray:
    """The indices of the sentences that are not empty, by falling length.

    Neighbours in this order end at about the same time, and those still running come first.
    """
    return np.argsort(-lengths)[: np.count_nonzero(lengths)]
