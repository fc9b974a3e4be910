"""The emission's matrix product. A call to BLAS would cost more than these few rows do."""

from distrolearn.base.compiling import phase, unsigned
from distrolearn.base.simd import LANES, load_whole, splat, store_whole
from distrolearn.base.types import FloatArray

TOKENS_AT_ONCE = 4
"""With two vectors of labels each, their eight sums keep the processor's multipliers busy."""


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
    width = len(offsets)
    for left in range(0, width, 2 * LANES):
        right = min(left + LANES, width - LANES)
        for token in range(0, tokens, TOKENS_AT_ONCE):
            left_0 = left_1 = left_2 = left_3 = load_whole(offsets, left)
            right_0 = right_1 = right_2 = right_3 = load_whole(offsets, right)
            for column in range(len(projection)):
                of_left = load_whole(projection, (column, left))
                of_right = load_whole(projection, (column, right))
                factor = splat(core[unsigned(token), column])
                left_0, right_0 = left_0 + factor * of_left, right_0 + factor * of_right
                factor = splat(core[unsigned(token + 1), column])
                left_1, right_1 = left_1 + factor * of_left, right_1 + factor * of_right
                factor = splat(core[unsigned(token + 2), column])
                left_2, right_2 = left_2 + factor * of_left, right_2 + factor * of_right
                factor = splat(core[unsigned(token + 3), column])
                left_3, right_3 = left_3 + factor * of_left, right_3 + factor * of_right
            lefts = left_0, left_1, left_2, left_3
            rights = right_0, right_1, right_2, right_3
            for row in range(TOKENS_AT_ONCE):
                store_whole(scores, (token + row, left), lefts[row])
                store_whole(scores, (token + row, right), rights[row])
