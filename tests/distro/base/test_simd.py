import numpy as np
import pytest
from numba import njit

from distrolearn.base.simd import (
    BYTES_AT_ONCE,
    LANES,
    above,
    below_infinity,
    bytes_equal,
    copy_bytes,
    count_bits,
    epsilon,
    exp,
    first_lane,
    full_like,
    largest,
    load,
    load_row,
    load_whole,
    maximum,
    padded_rows,
    splat,
    store,
    store_row,
    store_whole,
    tiny,
    total,
    transpose,
    where_above,
)


@njit
def scale_and_sum(source, target, factor, width):
    result = 0.0
    for start in range(0, width, LANES):
        vector = load(source, start, width - start, 0)
        store(target, start, width - start, vector * splat(factor) + vector - vector)
        result += total(vector)
    return result


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 15, 16, 17, 40])
def test_vectors_touch_only_the_lanes_asked_for(dtype, width):
    source, target = np.arange(1, 50, dtype=dtype), np.full(49, -1, dtype)
    assert scale_and_sum(source, target, dtype(2), width) == source[:width].sum()
    assert target.tolist() == [*(2 * source[:width]), *[-1] * (49 - width)]


@njit
def exponentiate_and_transpose(values):
    for start in range(0, values.size, LANES):
        store(values, start, LANES, exp(load(values, start, LANES, 0)))
    transpose(values, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_and_transpose_agree_with_numpy(dtype):
    precision = np.finfo(dtype)
    values = np.linspace(np.log(precision.tiny) + 1, 0, LANES**2, dtype=dtype).reshape(LANES, LANES)
    values[0, :3] = -np.inf, np.nan, -1e30
    expected = np.exp(values).T
    exponentiate_and_transpose(values)
    np.testing.assert_allclose(values, expected, rtol=4 * precision.eps)


@njit
def copy_row_end(source, target, row, column):
    vector = load_row(source, (row, column), -1)
    store_row(target, (row, column), vector)
    return total(vector)


def test_row_accesses_stop_at_the_end_of_the_row():
    source = np.arange(1.0, 61).reshape(3, 20)
    target = np.zeros_like(source)
    assert copy_row_end(source, target, 1, 17) == 38 + 39 + 40 - (LANES - 3)
    assert target[target > 0].tolist() == [38, 39, 40]


@njit
def compare_with(values, threshold):
    vector = load_whole(values, 0)
    limit = full_like(values, threshold)
    store_whole(values, 0, where_above(vector, limit, limit, vector))
    mask = above(vector, limit)
    return mask, first_lane(mask), below_infinity(vector), largest(maximum(vector, limit))


def test_comparisons_give_a_bit_a_lane_and_nan_compares_false():
    values = np.zeros(LANES, np.float32)
    values[[0, 2, 15]] = np.nan, 5, np.inf
    assert compare_with(values, 1) == (0b1000_0000_0000_0100, 2, 0b0111_1111_1111_1110, np.inf)
    np.testing.assert_array_equal(values[[0, 1, 2, 15]], [np.nan, 0, 1, 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_limits_are_those_of_the_arrays_precision(dtype):
    limits = njit(lambda array: (epsilon(array), tiny(array)))
    assert limits(np.empty(0, dtype)) == (np.finfo(dtype).eps, np.finfo(dtype).tiny)


def test_padded_rows_hold_whole_vectors_and_begin_on_a_cache_line():
    rows = padded_rows(3, 17, np.float32)
    assert rows.shape == (3, 2 * LANES)
    assert rows.ctypes.data % 64 == 0


def test_bounds_checking_covers_the_last_lane():
    read = njit(boundscheck=True)(lambda array, index: total(load_whole(array, index)))
    assert read(np.ones(LANES + 1), 1) == LANES
    with pytest.raises(IndexError):
        read(np.ones(LANES + 1), 2)


def test_bytes_are_compared_counted_and_copied_as_numpy_does_it():
    @njit
    def compare_and_copy(source, target):
        copy_bytes(source, 5, target, 2, 7)
        bits = bytes_equal(source, 3, 200)
        return bits, count_bits(bits)

    source = np.random.default_rng(0).integers(198, 202, 3 + BYTES_AT_ONCE, np.uint8)
    target = np.zeros(10, np.uint8)
    bits, count = compare_and_copy(source, target)
    places = np.flatnonzero(source[3:] == 200).tolist()
    assert (bits, count) == (sum(1 << place for place in places), len(places))
    assert target.tolist() == [0, 0, *source[5:12], 0]
