"""The backward pass of a matrix product, for residuals that are mostly zeros."""

import numpy as np

from distrolearn.base.compiling import kernel, unsigned
from distrolearn.base.simd import LANES, first_lane, load, nonzero_lanes, splat, store
from distrolearn.base.types import FloatArray

# The kernel takes some four times as long for an entry as the matrix library does.
_DENSEST_SHARE = 1 / 4
_FEWEST_PRODUCTS = 1 << 16  # With fewer, the calls are all that takes time.


def product_backward(
    residual: FloatArray, left: FloatArray, right: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """From the gradient of `left @ right.T` to those of `left` (m, d) and `right` (n, d).

    A hinge leaves two entries in a few rows of the residual (m, n), and a tolerance a few rows.
    """
    if residual.size * left.shape[1] >= _FEWEST_PRODUCTS and _suit_kernel(residual, left, right):
        d_left = np.zeros(left.shape, left.dtype)
        d_right = np.zeros(right.shape, right.dtype)
        if _add_products(residual, left, right, d_left, d_right):
            return d_left, d_right
    return residual @ right, residual.T @ left


def _suit_kernel(residual: FloatArray, left: FloatArray, right: FloatArray) -> bool:
    """The kernel trusts shapes and layouts, and a user's learner may have made the residual."""
    return (
        residual.shape == (len(left), len(right))
        and residual.dtype == left.dtype == right.dtype
        and residual.flags.c_contiguous
        and left.flags.c_contiguous
        and right.flags.c_contiguous
    )


@kernel
def _add_products(
    residual: FloatArray,
    left: FloatArray,
    right: FloatArray,
    d_left: FloatArray,
    d_right: FloatArray,
) -> bool:
    """Add what each nonzero entry gives. Returns False, with nothing added, if they are many."""
    size = residual.shape[1]
    width = left.shape[1]

    # List the entries row by row.
    most = int(_DENSEST_SHARE * residual.size)
    columns = np.empty(most + size, np.uint32)
    stops = np.empty(len(residual), np.uint64)
    count = unsigned(0)
    for row in range(len(residual)):
        for block in range(0, size, LANES):
            mask = nonzero_lanes(load(residual, (row, block), size - block, 0))
            while mask:
                columns[count] = block + first_lane(mask)
                count += unsigned(1)
                mask &= mask - 1
        if count > unsigned(most):
            return False
        stops[row] = count

    start = unsigned(0)
    for row in range(len(residual)):
        if stops[row] == start:
            continue
        for block in range(0, width, LANES):
            lanes = width - block
            own = load(left, (row, block), lanes, 0)
            d_own = load(d_left, (row, block), lanes, 0)
            for entry in range(start, stops[row]):
                column = columns[entry]
                value = splat(residual[unsigned(row), column])
                d_own = d_own + value * load(right, (column, block), lanes, 0)
                d_other = load(d_right, (column, block), lanes, 0) + value * own
                store(d_right, (column, block), lanes, d_other)
            store(d_left, (row, block), lanes, d_own)
        start = stops[row]
    return True
