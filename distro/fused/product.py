"""The emission's matrix product. A call to BLAS would cost more than these few rows do."""

from distrolearn.base.compiling import phase, unsigned
from distrolearn.base.simd import LANES, load_whole, splat, store_whole
from distrolearn.base.types import FloatArray

TOKENS_AT_ONCE = 6
"""Their sums keep the processor's multipliers busy, and still fit the 16 registers of AVX2."""


@phase
def multiply(
    core: FloatArray, tokens: int, projection: FloatArray, offsets: FloatArray, scores: FloatArray
) -> None:
    """`scores = core @ projection + offsets` for so many tokens, rounded up to TOKENS_AT_ONCE.

    Args:
        core: (rows, dimension)
        projection, offsets, scores: (dimension, width), (width,) and (rows, width), where the width
            is a number of whole vectors.
    """
    for label in range(0, len(offsets), LANES):
        for token in range(0, tokens, TOKENS_AT_ONCE):
            sum_0 = sum_1 = sum_2 = sum_3 = sum_4 = sum_5 = load_whole(offsets, label)
            for column in range(len(projection)):
                weights = load_whole(projection, (column, label))
                sum_0 = sum_0 + splat(core[unsigned(token), column]) * weights
                sum_1 = sum_1 + splat(core[unsigned(token + 1), column]) * weights
                sum_2 = sum_2 + splat(core[unsigned(token + 2), column]) * weights
                sum_3 = sum_3 + splat(core[unsigned(token + 3), column]) * weights
                sum_4 = sum_4 + splat(core[unsigned(token + 4), column]) * weights
                sum_5 = sum_5 + splat(core[unsigned(token + 5), column]) * weights
            sums = sum_0, sum_1, sum_2, sum_3, sum_4, sum_5
            for row in range(TOKENS_AT_ONCE):
                store_whole(scores, (token + row, label), sums[row])
