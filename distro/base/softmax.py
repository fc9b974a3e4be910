"""The softmax of each row of a table."""

import numpy as np

from distrolearn.base import simd
from distrolearn.base.compiling import kernel
from distrolearn.base.simd import LANES
from distrolearn.base.types import FloatArray


def softmax(scores: FloatArray, weights: FloatArray | None = None) -> tuple[FloatArray, FloatArray]:
    """The log-partition (rows,) of scores (rows, labels), and their probabilities.

    `weights` (rows,) multiply the probabilities. A row of -inf has none.
    """
    limits = np.finfo(scores.dtype)
    floor = np.sqrt(limits.tiny)  # Denormal numbers would slow every later product a hundredfold.
    scores = np.ascontiguousarray(scores)
    weights = np.ones(len(scores)) if weights is None else np.ascontiguousarray(weights, np.float64)
    probabilities = np.empty(scores.shape, scores.dtype)
    return _softmax(scores, weights, float(limits.min), float(floor), probabilities), probabilities


@kernel
def _softmax(
    scores: FloatArray, weights: FloatArray, lowest: float, floor: float, probabilities: FloatArray
) -> FloatArray:
    """A row stays in the cache for its three passes, which a large table would not."""
    real = scores.dtype.type
    width = scores.shape[1]
    zeros = simd.splat(real(0))
    log_partition = np.empty(len(scores))
    for row in range(len(scores)):
        start = row * width
        end = start + width

        # The largest score is subtracted, so that no power overflows.
        maxima = simd.splat(real(lowest))
        for at in range(start, end, LANES):
            maxima = simd.maximum(simd.load(scores, at, end - at, real(lowest)), maxima)
        largest = simd.largest(maxima)

        sums = zeros
        for at in range(start, end, LANES):
            powers = simd.exp(simd.load(scores, at, end - at, -np.inf) - simd.splat(largest))
            powers = simd.where_above(simd.splat(real(floor)), powers, zeros, powers)
            sums = sums + powers
            simd.store(probabilities, at, end - at, powers)
        total = simd.total(sums)
        log_partition[row] = largest + np.log(np.float64(total))

        # The total is at least 1, unless the whole row is -inf.
        scale = simd.splat(real(weights[row] / max(total, 1)))
        for at in range(start, end, LANES):
            powers = simd.load(probabilities, at, end - at, 0)
            simd.store(probabilities, at, end - at, powers * scale)
    return log_partition
