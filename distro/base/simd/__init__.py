"""SIMD vectors of 16 floats, for use inside kernels.

LLVM vectorises a loop of unknown length for long arrays, and runs most of a row of 17 labels
through the scalar remainder. These operations say outright what is meant. A processor with
narrower registers splits each vector, so the code is portable. Vectors also take + - * and /.
"""

from distrolearn.base.simd.arithmetic import (
    above,
    below_infinity,
    exp,
    first_lane,
    largest,
    maximum,
    nonzero_lanes,
    total,
    where_above,
)
from distrolearn.base.simd.keys import KEYS_IN_A_LINE, near_or_zero
from distrolearn.base.simd.limits import epsilon, tiny
from distrolearn.base.simd.memory import (
    AHEAD,
    load,
    load_row,
    load_whole,
    padded_rows,
    padded_width,
    prefetch,
    store,
    store_row,
    store_whole,
    transpose,
)
from distrolearn.base.simd.text import BYTES_AT_ONCE, bytes_equal, copy_bytes, count_bits
from distrolearn.base.simd.vector import (
    ALL_LANES,
    LANES,
    Real,
    Vector,
    full_like,
    keep_scalar,
    splat,
)

__all__ = [
    "AHEAD",
    "ALL_LANES",
    "BYTES_AT_ONCE",
    "KEYS_IN_A_LINE",
    "LANES",
    "Real",
    "Vector",
    "above",
    "below_infinity",
    "bytes_equal",
    "copy_bytes",
    "count_bits",
    "epsilon",
    "exp",
    "first_lane",
    "full_like",
    "keep_scalar",
    "largest",
    "load",
    "load_row",
    "load_whole",
    "maximum",
    "near_or_zero",
    "nonzero_lanes",
    "padded_rows",
    "padded_width",
    "prefetch",
    "splat",
    "store",
    "store_row",
    "store_whole",
    "tiny",
    "total",
    "transpose",
    "where_above",
]
